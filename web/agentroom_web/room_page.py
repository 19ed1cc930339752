"""A room's page, the socket that keeps it live, and the route that its forms post to."""

from contextlib import AsyncExitStack

from litestar import Response, get, post, websocket
from litestar.params import FromPath
from markupsafe import Markup

from agentroom_hub.api.request_context import AnyRequest, address_of, check_origin, hub_of
from agentroom_hub.api.socket_lifecycle import Socket
from agentroom_hub.live.send_queue import SendQueue
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.operations import operation_named
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act
from agentroom_web import browsers, forms, page_sockets, page_state, personal
from agentroom_web.broadcasts import broadcasts_of
from agentroom_web.page_state import PageData, PageState
from agentroom_web.rendering import page
from agentroom_web.versions import Shown


@get("/room/{room:str}")
async def show(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    return await whole_page(request, room, Markup())


async def whole_page(request: AnyRequest, room: str, view: Markup) -> Response[str]:
    async with browsers.seated_in(request, room) as act:
        data = await page_state.read(act)
        own = await personal.read(act, [act.me], data)
    before = broadcasts_of(request).state_of(room)
    has_other_rooms = len(browsers.rooms_of(request)) > 1
    response = await threads.run(room, _draw, act, data, own[act.me], before, view, has_other_rooms)
    browsers.show_seat_to_links(request, room, response)
    return response


def _draw(
    act: Act,
    data: PageData,
    own: personal.PersonalPanels,
    before: PageState | None,
    view: Markup,
    has_other_rooms: bool,
) -> Response[str]:
    drawn = PageState.draw(act.room.id, data, before)
    return page(
        "room.html",
        act=act,
        room=act.room.id,
        state=drawn,
        personal=own.draw(drawn),
        view=view,
        has_other_rooms=has_other_rooms,
    )


@post("/room/{room:str}", status_code=200)
async def perform(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    """Any form: its `operation` field names a row of the table, and its other fields are the arguments."""
    check_origin(request)
    hub, bearer = hub_of(request), browsers.bearer_in(request, room)
    # Before the form is read, so that a stranger's costs nothing.
    owner = await hub.rooms.room_of(bearer)
    form = await forms.form_of(request)
    operation = operation_named(form.pop("operation", ""))
    shown = Shown.take_from(form)
    given = await threads.run(owner, forms.arguments_from, form, operation.arguments)
    result = await hub.call(bearer, operation, given, request.headers.get("idempotency-key"), shown.check)
    return page(
        [f"answers/{operation.name}.html", "answers/done.html"], result=result, hub=address_of(request)
    )


@websocket("/room/{room:str}/live")
async def live(socket: Socket, room: FromPath[str]) -> None:
    async def admit(queue: SendQueue, stack: AsyncExitStack) -> None:
        async with browsers.seated_in(socket, room) as seat:
            if socket.query_params.get("as", seat.me) != seat.me:
                raise Refusal(Code.UNAUTHORIZED, "The page shows another person than this browser now is.")
        await page_sockets.follow(socket, seat, queue, stack, in_office=False)

    await page_sockets.serve(socket, admit)


ROUTES = [show, perform, live]
