"""The waiting room, as a newcomer's browser sees it. It holds one ticket for each room."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from litestar import Response, get, post
from litestar.params import FromPath

from agentroom_hub.api.request_context import AnyRequest, check_origin, hub_of, peer_of
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.results import Seated, Waiting
from agentroom_hub.room.members import joining, waiting_room
from agentroom_hub.room.members.tickets import BROWSER_LAPSE, TicketEnded
from agentroom_hub.room.members.waiting_room import Applicant
from agentroom_web import browsers, forms, signing_in
from agentroom_web.rendering import page

_TICKET = "ticket_"
_PATH = "/room"
# Once a person has read why their wait ended, the ticket is kept only so that a reload says the same.
_ENDED_SECONDS = 600


@dataclass
class Knock:
    room: str
    room_name: str | None = None
    # While the ticket is good: who holds it, and the join codes that have led to its room.
    applicant: Applicant | None = None
    codes: list[str] = field(default_factory=list)
    ended: TicketEnded | None = None


async def knocks_of(request: AnyRequest) -> list[Knock]:
    rooms = [name.removeprefix(_TICKET) for name in request.cookies if name.startswith(_TICKET)]
    return [await _knock_at(request, room) for room in rooms]


async def _knock_at(request: AnyRequest, room: str) -> Knock:
    knock = Knock(room)
    try:
        async with hub_of(request).rooms.as_hub(room, repeatable_read=True) as act:
            knock.room_name = act.room.name
            knock.applicant = await waiting_room.holder_of(act, request.cookies[_TICKET + room])
            knock.codes = await joining.codes_of(act)
    except TicketEnded as ended:
        knock.ended = ended
    except Refusal as refusal:
        if refusal.code != Code.NOT_FOUND:
            raise
        knock.ended = TicketEnded("room_deleted")
    return knock


def go_to(room: str) -> Response[str]:
    return browsers.redirect(f"/room/{room}/waiting")


def begin(request: AnyRequest, waiting: Waiting) -> Response[str]:
    response = go_to(waiting.room_id)
    response.set_cookie(browsers.cookie(request, _TICKET + waiting.room_id, waiting.ticket, _PATH))
    return response


@get("/room/{room:str}/waiting")
async def wait(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    """The page polls this route for as long as it answers 202."""
    if not (ticket := request.cookies.get(_TICKET + room)):
        # Another tab may have taken the seat.
        return browsers.go_to(room) if await browsers.seat_in(request, room) else browsers.redirect("/room")
    try:
        outcome = await _ask(request, {"ticket": ticket})
    except TicketEnded as ended:
        response = page("wait_ended.html", 403, ended=ended)
        kept = browsers.cookie(request, _TICKET + room, ticket, _PATH)
        response.set_cookie(replace(kept, max_age=_ENDED_SECONDS))
        return response
    if isinstance(outcome, Seated):
        return await _take_seat(request, outcome)
    return page(
        "waiting.html", 202, room=room, room_name=outcome.room_name, you=outcome.you, days=BROWSER_LAPSE.days
    )


@post("/room/{room:str}/waiting")
async def stop_waiting(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    check_origin(request)
    if ticket := request.cookies.get(_TICKET + room):
        with suppress(TicketEnded):
            # Someone who has just been let in has a seat already, and must not lose its only key.
            if isinstance(outcome := await _ask(request, {"ticket": ticket, "give_up": "true"}), Seated):
                return await _take_seat(request, outcome)
    response = browsers.redirect("/room")
    response.delete_cookie(_TICKET + room, path=_PATH)
    return response


@get("/waiting")
async def wait_with_single_ticket(request: AnyRequest) -> Response[str]:
    """An earlier hub gave a browser one ticket for all rooms, and had it poll here."""
    if not (ticket := request.cookies.get("ticket")):
        return browsers.redirect("/room")
    outcome = await _ask(request, {"ticket": ticket})
    response = begin(request, outcome) if isinstance(outcome, Waiting) else await _take_seat(request, outcome)
    response.delete_cookie("ticket", path="/waiting")
    return response


async def _ask(request: AnyRequest, form: dict[str, str]) -> Seated | Waiting:
    given = forms.arguments_from(form, takes.Join)
    return await hub_of(request).join(given, browsers.newcomer(request), peer=peer_of(request))


async def _take_seat(request: AnyRequest, seated: Seated) -> Response[str]:
    response = await signing_in.take_seat(request, seated)
    # Without a redirect, the person is being asked whether to replace another seat, and may say no.
    if response.status_code == 303:
        response.delete_cookie(_TICKET + seated.room.id, path=_PATH)
    return response


ROUTES = [wait, stop_waiting, wait_with_single_ticket]
