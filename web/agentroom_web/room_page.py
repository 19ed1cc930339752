"""A room's page, the socket that keeps it live, and the route that its forms post to."""

from contextlib import AsyncExitStack

from litestar import Response, get, post, websocket
from litestar.params import FromPath
from markupsafe import Markup

from agentroom_hub.api.request_context import AnyRequest, Connection, address_of, check_origin, hub_of
from agentroom_hub.api.socket_lifecycle import Socket, accept, refuse_handshake, run_until_closed
from agentroom_hub.live.channels import EncodedFrame
from agentroom_hub.live.closing import close_reason_for
from agentroom_hub.live.send_queue import SendQueue
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.operations import operation_named
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act
from agentroom_web import browsers, forms, page_state, personal
from agentroom_web.broadcasts import Broadcasts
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
    before = _broadcasts(request).state_of(room)
    response = await threads.run(room, _draw, act, data, own[act.me], before, view)
    browsers.show_seat_to_links(request, room, response)
    return response


def _draw(
    act: Act, data: PageData, own: personal.PersonalPanels, before: PageState | None, view: Markup
) -> Response[str]:
    drawn = PageState.draw(act.room.id, data, before)
    return page("room.html", act=act, room=act.room.id, state=drawn, personal=own.draw(drawn), view=view)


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
    try:
        check_origin(socket)
    except Refusal as refusal:
        await refuse_handshake(socket, refusal)
        return
    # A page cannot read why a handshake failed, so other refusals come as the reason for closing.
    if not await accept(socket):
        return
    queue = SendQueue(socket.send_text, hub_of(socket).senders)
    async with AsyncExitStack() as stack:
        try:
            await _admit(socket, room, queue, stack)
        except Refusal as refusal:
            lost = refusal.code == Code.UNAUTHORIZED
            await socket.close(*((1008, "You no longer have a seat here.") if lost else (1013, "")))
            return
        queue.open()
        await run_until_closed(socket, queue, _until_closed(socket))


async def _admit(socket: Socket, room: str, queue: SendQueue, stack: AsyncExitStack) -> None:
    hub = hub_of(socket)
    async with browsers.seated_in(socket, room) as act:
        caller, admitted = act.caller, act.head
    if socket.query_params.get("as", caller.person) != caller.person:
        raise Refusal(Code.UNAUTHORIZED, "The page shows another person than this browser now is.")

    def guard(encoded: EncodedFrame) -> None:
        # The channel may lag, and an earlier sign-out does not concern this browser.
        news = not isinstance(encoded.frame, Event) or encoded.frame.seq > admitted
        if news and (reason := close_reason_for(encoded.frame, caller)):
            queue.end(reason)

    stack.enter_context(hub.channels.listen(room, admitted, guard))
    head = await stack.enter_async_context(hub.connections.track(browsers.bearer_in(socket, room), caller))
    stack.enter_context(_broadcasts(socket).watch(room, head, queue, caller.person))


def _broadcasts(connection: Connection) -> Broadcasts:
    broadcasts: Broadcasts = connection.app.state.broadcasts
    return broadcasts


async def _until_closed(socket: Socket) -> None:
    while (await socket.receive())["type"] == "websocket.receive":
        pass


ROUTES = [show, perform, live]
