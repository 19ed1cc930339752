"""The protocol's fixed limits. Past one comes a refusal that names it. An operator's are in quotas.py."""

KIB = 1024

NAME_CHARACTERS = 64
TITLE_CHARACTERS = 200
DECISION_CHARACTERS = 500
MESSAGE_BYTES = 32 * KIB
DOCUMENT_BYTES = 512 * KIB
BODY_BYTES = 1024 * KIB

PATTERN_CHARACTERS = 1024
PATTERN_ALTERNATIVES = 64
PATTERNS_IN_A_CLAIM = 500
# All the patterns of a call, with each alternative of their braces spelled out.
SPELLED_OUT_CHARACTERS = 512 * KIB
MATCHING_SECONDS = 1

# A command that changes more files than this is a formatter or a generator, and leases none of them.
FILES_LEASED_BY_A_COMMAND = 20
MARKS_OF_A_CHANGE = 16
# Wakes, continued turns and answered waits in a row, with no word from a person and no change.
IDLE_ROUNDS = 20

# Every write reads the whole roster, so it stays small.
MEMBERS_IN_A_ROOM = 500
PEOPLE_WAITING = 50
# The most open questions to projects that one asker may have, and likewise open requests for access.
OPEN_WISHES = 50
SHARED_FILE_BYTES = 1024 * KIB
EXCERPTS = 6
EXCERPT_CHARACTERS = 600
ADVISORS = 8
# Of the longest discussion pattern.
PANEL_STAGES = 4
PANEL_TURNS = PANEL_STAGES * ADVISORS
SUGGESTED_TASKS = 20

RUNNERS_IN_A_ROOM = 200
AGENTS_ON_A_RUNNER = 100
MODELS_OF_A_HOST = 50
# Prompts and other orders that a runner has not taken yet.
ORDERS_FOR_AN_AGENT = 50
ORDERS_AT_ONCE = 20
# One entry of a conversation holds this much text, and as much again in diffs.
ENTRY_BYTES = 24 * KIB
ENTRIES_IN_A_PAGE = 50
# As JSON. One more entry may pass it, and the whole still fits a frame.
CONVERSATION_PAGE_BYTES = 256 * KIB
# A machine that is asked for news of a conversation answers after this long, if there is none.
FOLLOW_SECONDS = 4

CONNECTORS = 100
# More are counted, and not named.
TOOLS_OF_A_CONNECTOR = 60
BROWSER_PROFILES = 20
PROFILES_OF_AN_AGENT = 3
# With its server's name and its longest tool's, this fits the 64 characters that a model's API allows.
PROFILE_CHARACTERS = 16
# The pictures of all of an agent's profiles fit one frame.
PICTURE_BYTES = 160 * KIB

OPEN_CHANGES = 200
CHANGES_IN_A_BATCH = 50
# Agents may submit one change this often with no word from a person. The next time, it waits for one.
CHANGE_ROUNDS = 5
CHANGE_NOTE_CHARACTERS = 4000
COMMENTS_IN_A_REVIEW = 100
COMMENTS_BYTES = 24 * KIB
# Of a conflict, and of the files that need a person's review.
FILES_NAMED = 20
CONFLICTS = 50
# In one answer for the page. Each of the two stays within `DIFF_BYTES` as JSON.
DIFF_FILES = 1000
DIFF_LINES = 600
DIFF_BYTES = 320 * KIB
# The end of a test run's output that is kept.
LOG_BYTES = 128 * KIB

CREWS_AT_WORK = 20
CREW_SIZE = 20
CREW_TASKS = 100
# With all that has been added to it.
GOAL_CHARACTERS = 16_000
# How often an agent that stops short of its work is told to go on, before it is given up.
NUDGES = 2
# A lead is told this often in all, between one finished task or word of its person and the next.
LEAD_NUDGES = 4

PLAYBOOKS = 200
PLAYBOOK_BYTES = 16 * KIB
# Of each list on a card.
PLAYBOOK_ITEMS = 50
PLAYBOOK_INPUT_CHARACTERS = 4000
# A run's checks may fail this often in a row. Then its person is asked.
PLAYBOOK_CHECK_ROUNDS = 3

WRITES_PER_MINUTE = 1200
WRONG_GUESSES_PER_MINUTE = 20
SOCKET_QUEUE_BYTES = 1024 * KIB
ACTIVITY_CHARACTERS = 200
ACTIVITY_DAYS = 14

# Platform routers give up on a request after 30 s of silence.
WAIT_SECONDS = 25
PING_SECONDS = 25

# Claude Code and Codex move context past 10,000 bytes into a file, which the model may never open.
CONTEXT_BYTES = 9000
# One page of a tool's result leaves room for the interrupts repeated after it.
PAGE_BYTES = 5600
PAGE_ROWS = 100
REMINDER_BYTES = 2800
# Once quoted. A briefing holds these and the interrupts whole, and must still have space for the rest.
GUIDANCE_BYTES = 4 * KIB
TOOL_LIST_BYTES = 12_000
