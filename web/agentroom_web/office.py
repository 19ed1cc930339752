"""The office: every room of this browser on one page, kept live by one socket."""

import hashlib
from contextlib import AsyncExitStack

from litestar import Response, get, post, websocket
from litestar.response import Redirect

from agentroom_hub.api.request_context import AnyRequest, Connection
from agentroom_hub.api.socket_lifecycle import Socket
from agentroom_hub.live.send_queue import SendQueue
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.views import crews, landing, needs_you, overview
from agentroom_web import browsers, forms, page_sockets
from agentroom_web.office_state import Drawn, OfficeRoom
from agentroom_web.rendering import HEADERS, STATIC, page

# A browser sends its seats only under /room. No room's id can be this word.
_PATH = "/room/office"
_HIDDEN = "hidden_"


@get("/office", sync_to_thread=False)
def enter() -> Redirect:
    return browsers.redirect(_PATH)


@get(_PATH)
async def show(request: AnyRequest) -> Response[str]:
    shown, hidden = await _seats(request)
    drawn = [await _draw(request, seat.room.id) for seat in shown]
    return page(
        "office.html",
        shown=drawn,
        hidden=hidden,
        fingerprint=_fingerprint(shown),
        has_namesakes=len({each.room.name for each in shown}) < len(shown),
    )


async def _draw(request: AnyRequest, room: str) -> Drawn:
    async with browsers.seated_in(request, room) as act:
        state = await landing.read(act)
        queues = await needs_you.queues(act, [act.me], state, await crews.at_work(act))
        found = OfficeRoom.of(act, act.me, await overview.people(act), state, queues[act.me])
    return await threads.run(room, found.draw)


async def _seats(connection: Connection) -> tuple[list[Act], list[Act]]:
    """Those that are shown, and those that are hidden."""
    every = sorted(await browsers.seats_of(connection), key=lambda each: (fold(each.room.name), each.room.id))
    hidden = {name.removeprefix(_HIDDEN) for name in connection.cookies if name.startswith(_HIDDEN)}
    return (
        [each for each in every if each.room.id not in hidden],
        [each for each in every if each.room.id in hidden],
    )


def _fingerprint(shown: list[Act]) -> str:
    seats = sorted((each.room.id, each.me) for each in shown)
    return hashlib.blake2s(repr(seats).encode(), digest_size=8).hexdigest()


@post(_PATH)
async def hide_or_show(request: AnyRequest) -> Redirect:
    form, response = await forms.form_of(request), browsers.redirect(_PATH)
    rooms = browsers.rooms_of(request)
    if (room := form.get("hide")) in rooms:
        response.set_cookie(browsers.cookie(request, f"{_HIDDEN}{room}", "1", _PATH))
    elif (room := form.get("show")) in rooms:
        response.delete_cookie(f"{_HIDDEN}{room}", _PATH)
    return response


@websocket(f"{_PATH}/live")
async def live(socket: Socket) -> None:
    async def admit(queue: SendQueue, stack: AsyncExitStack) -> None:
        shown, _ = await _seats(socket)
        if socket.query_params.get("seats") != _fingerprint(shown):
            raise Refusal(Code.UNAUTHORIZED, "The page shows other seats than this browser now has.")
        # With no room, nothing else would tell the page that it is live.
        queue.push("{}")
        for seat in shown:
            await page_sockets.follow(socket, seat, queue, stack, in_office=True)

    await page_sockets.serve(socket, admit)


@get("/service-worker.js", media_type="text/javascript", sync_to_thread=False)
def service_worker() -> Response[bytes]:
    """It is not under /static, since a worker serves only the pages below its own address."""
    return Response((STATIC / "service_worker.js").read_bytes(), headers=HEADERS)


ROUTES = [enter, show, hide_or_show, live, service_worker]
