"""The marketplace's calls. Each is served at /api/market/NAME, and is safe to repeat."""

from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from msgspec import Meta, Struct

from agentroom_hub.protocol import fields
from agentroom_hub.protocol import limits as room_limits
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A, Arguments, Id
from agentroom_market.protocol import limits, records

R = TypeVar("R", bound=Struct)

_Sealed = Annotated[bytes, Meta(max_length=limits.SEALED_BYTES)]
_Secret = Annotated[str, Meta(max_length=200)]


class FinishLogin(Arguments, kw_only=True):
    """With an invitation or a device code. The machine chooses its token, so no lost answer loses it."""

    token: Annotated[str, Meta(pattern=r"^ar_market_[\w-]{32,64}\Z")]
    public_key: Annotated[bytes, Meta(min_length=32, max_length=32)]
    invitation: _Secret = ""
    device_code: _Secret = ""


class PostJob(Arguments, kw_only=True):
    key: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
    title: str
    summary: str
    tags: list[str] = []
    files: Annotated[int, Meta(ge=0, le=limits.FILES)]
    bytes: Annotated[int, Meta(ge=0, le=2 * limits.UNPACKED_BYTES)]
    fingerprint: Annotated[str, Meta(pattern=r"^([0-9a-f]{64})?\Z")] = ""

    def __post_init__(self) -> None:
        self.title = fields.line(self.title, "title", room_limits.TITLE_CHARACTERS)
        self.summary = fields.line(self.summary, "summary", limits.SUMMARY_CHARACTERS)
        if len(self.tags) > limits.TAGS:
            raise Refusal(Code.TOO_LARGE, f"A job can have {limits.TAGS} tags.")
        tags = (fields.line(each, "tags", limits.TAG_CHARACTERS).lower() for each in self.tags)
        self.tags = list(dict.fromkeys(tags))


class OneJob(Arguments):
    job: Id


class MakeOffer(OneJob):
    quote: int
    model: str
    hours: float

    def __post_init__(self) -> None:
        self.model = fields.line(self.model, "model", room_limits.NAME_CHARACTERS)
        if not 0 < self.quote <= limits.QUOTE:
            raise Refusal(Code.INVALID, f"A quote is from 1 to {limits.QUOTE:,} tokens.")
        if not 0 < self.hours <= limits.HOURS:
            raise Refusal(Code.INVALID, f"`hours` must be above 0, and at most {limits.HOURS}.")


class OneOffer(OneJob):
    """Naming the offer keeps a late call from acting on the job's next helper."""

    offer: Id


class Pick(OneOffer):
    brief: _Sealed
    # The hub holds these, and gives them to the helper only on a rejection.
    tests: _Sealed = b""


class Deliver(OneOffer):
    delivery: _Sealed


class Reject(OneOffer):
    reason: str

    def __post_init__(self) -> None:
        self.reason = fields.line(self.reason, "reason", room_limits.DECISION_CHARACTERS)


class Fetch(OneOffer):
    kind: Annotated[str, Meta(max_length=16)]


CALLS: dict[str, "Call[Any, Any]"] = {}


@dataclass(frozen=True, eq=False)
class Call(Generic[A, R]):
    name: str
    arguments: type[A]
    result: type[R]

    def __post_init__(self) -> None:
        CALLS[self.name] = self


# These two need no token.
BEGIN_LOGIN = Call("begin_login", Nothing, records.DeviceCode)
FINISH_LOGIN = Call("finish_login", FinishLogin, records.SignedIn)

LOGOUT = Call("logout", Nothing, records.Done)
PAGE_LINK = Call("page_link", Nothing, records.PageLink)
STANDING = Call("standing", Nothing, records.Standing)
LIST = Call("list", Nothing, records.Jobs)
SHOW = Call("show", OneJob, records.Job)
FETCH = Call("fetch", Fetch, records.Sealed)

POST = Call("post", PostJob, records.Job)
PICK = Call("pick", Pick, records.Job)
ACCEPT = Call("accept", OneOffer, records.Job)
REJECT = Call("reject", Reject, records.Job)
CANCEL = Call("cancel", OneJob, records.Job)

OFFER = Call("offer", MakeOffer, records.Job)
DROP = Call("drop", OneOffer, records.Job)
DELIVER = Call("deliver", Deliver, records.Job)
