"""Every limit of the marketplace. Past one comes a refusal that names it."""

from datetime import timedelta

MIB = 1024 * 1024

# In tokens.
CREDIT = 500_000
QUOTE = 10_000_000
# A GitHub account has no credit until it is this old.
ACCOUNT_AGE = timedelta(days=90)

HOURS = 7 * 24
# A delivery that has had no answer by then is accepted.
TIME_TO_ANSWER = timedelta(days=7)
# For which an ended job's delivery and revealed tests can still be fetched.
TIME_KEPT = timedelta(days=30)
INVITATION_LIFETIME = timedelta(days=7)
PAGE_LIFETIME = timedelta(days=30)

UNFINISHED_JOBS = 20
OFFERS_ON_A_JOB = 100
OFFERS_BY_ONE_HELPER = 5
JOBS_LISTED = 200
SUMMARY_CHARACTERS = 1000
TAGS = 8
TAG_CHARACTERS = 32

# Each holds for a job's files, for its tests and for a delivery.
FILES = 2000
UNPACKED_BYTES = 20 * MIB
SEALED_BYTES = 4 * MIB
BRIEF_BYTES = 128 * 1024
# Two parcels in base64, and a little more.
BODY_BYTES = 3 * SEALED_BYTES

# Of the commit on which hidden tests run.
TREE_BYTES = 256 * MIB
TEST_MINUTES = 120
TEST_MIB = 64 * 1024
TEST_PROCESSES = 512
