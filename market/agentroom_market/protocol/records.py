"""What the hub says of accounts, jobs and offers."""

from datetime import datetime

from msgspec import Struct

OPEN, PICKED, DELIVERED = "open", "picked", "delivered"
ACCEPTED, REJECTED, CANCELLED = "accepted", "rejected", "cancelled"
# Only an offer is ever one of these.
WITHDRAWN, DROPPED, MISSED = "withdrawn", "dropped", "missed"

BRIEF, TESTS, DELIVERY = "brief", "tests", "delivery"


class Record(Struct):
    """How someone's jobs have ended, as a helper or as a poster."""

    accepted: int = 0
    rejected: int = 0
    dropped: int = 0
    missed: int = 0

    def __str__(self) -> str:
        counts = ((getattr(self, name), name) for name in self.__struct_fields__)
        return ", ".join(f"{count} {name}" for count, name in counts if count) or "no job yet"


class Offer(Struct, kw_only=True):
    number: int
    helper: str
    helper_key: bytes
    quote: int
    model: str
    # From the picking to the deadline.
    hours: float
    state: str
    record: Record


class Listing(Struct, kw_only=True):
    """All that someone sees of a job in which they have no part."""

    id: int
    title: str
    summary: str
    tags: list[str]
    files: int
    bytes: int
    poster: str
    state: str
    # The SHA-256 of its hidden tests. Empty if it has none.
    fingerprint: str
    # What the caller owes its poster.
    owed: int

    @property
    def size(self) -> str:
        return f"{self.files:,} file{'s' * (self.files != 1)}, {max(round(self.bytes / 1024), 1):,} KiB"


class Job(Listing, kw_only=True):
    poster_key: bytes
    poster_record: Record
    # All of them for its poster, and otherwise the caller's own.
    offers: list[Offer]
    # The rest is only for its poster and its helper, and `key` only for its poster.
    picked: int | None = None
    due: datetime | None = None
    reason: str = ""
    key: str = ""

    def offer(self, number: int | None) -> Offer | None:
        return next((each for each in self.offers if each.number == number), None)


class Jobs(Struct):
    jobs: list[Listing]
    # How many more are open.
    more: int


class Standing(Struct, kw_only=True):
    name: str
    # Negative for a debt.
    balance: int
    # The quotes that they have picked, and that are not yet paid or freed.
    reserved: int
    # How far they may go into debt.
    credit: int
    # By name: what that person owes them or, if negative, what they owe that person.
    with_others: dict[str, int] = {}
    # Those that they have posted, offered on or done, until 30 days after each has ended.
    jobs: list[Job] = []

    @property
    def available(self) -> int:
        return max(self.credit + self.balance - self.reserved, 0)


class Sealed(Struct):
    sealed: bytes


class DeviceCode(Struct):
    """As GitHub gives it."""

    device_code: str
    user_code: str
    verification_uri: str
    expires_in: int
    interval: int


class SignedIn(Struct):
    # Empty while GitHub still waits for the person.
    name: str = ""
    slow_down: bool = False


class PageLink(Struct):
    link: str


class Done(Struct): ...
