"""What a page fetches for its own reader: other parts of the feed's history, and what is new to them."""

from litestar import Response, get, post
from litestar.params import FromPath

from agentroom_hub.api.request_context import AnyRequest, hub_of
from agentroom_hub.protocol.fields import Arguments, Count, Id
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.views import catch_up, feed
from agentroom_web import browsers, forms, page_state
from agentroom_web.rendering import HEADERS, page, render


class Earlier(Arguments):
    before: Id
    topic: feed.Topic | None = None


class Place(Arguments):
    at: Id


class Since(Arguments):
    # Without it, the person's reading mark.
    since: Count | None = None


@get("/room/{room:str}/earlier")
async def earlier(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    given = forms.arguments_from(dict(request.query_params), Earlier)
    async with browsers.seated_in(request, room) as act:
        entries = await feed.latest(act, given.before, given.topic)
    colours = page_state.colours_of(act)
    return await threads.run(room, page, "room/entries.html", entries=entries, room=room, colours=colours)


@get("/room/{room:str}/later")
async def later(request: AnyRequest, room: FromPath[str]) -> Response[dict[str, object]]:
    given = forms.arguments_from(dict(request.query_params), Place)
    async with browsers.seated_in(request, room) as act:
        excerpt = await feed.starting_at(act, given.at)
    return await _send(act, excerpt)


@get("/room/{room:str}/around")
async def around(request: AnyRequest, room: FromPath[str]) -> Response[dict[str, object]]:
    given = forms.arguments_from(dict(request.query_params), Place)
    async with browsers.seated_in(request, room) as act:
        excerpt = await feed.around(act, given.at)
    return await _send(act, excerpt)


async def _send(act: Act, excerpt: feed.Excerpt) -> Response[dict[str, object]]:
    room, colours = act.room.id, page_state.colours_of(act)
    html = await threads.run(
        room, render, "room/entries.html", entries=excerpt.entries, room=room, colours=colours
    )
    return Response({"html": str(html), "end": excerpt.end, "sought": excerpt.sought}, headers=HEADERS)


@get("/room/{room:str}/unread")
async def unread(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    given = forms.arguments_from(dict(request.query_params), Since)
    async with browsers.seated_in(request, room) as act:
        mark = await catch_up.mark_of(act, act.me) if given.since is None else given.since
        summary = await catch_up.since(act, mark)
    colours = page_state.colours_of(act)
    return await threads.run(room, page, "room/catch_up.html", it=summary, room=room, colours=colours)


@post("/room/{room:str}/read", status_code=204)
async def mark_read(request: AnyRequest, room: FromPath[str]) -> None:
    given = forms.arguments_from(await forms.form_of(request), Place)
    async with browsers.seated_in(request, room) as reader:
        person = reader.me
    # Under the repeatable read above, two of a person's tabs could not both write.
    async with hub_of(request).rooms.as_hub(room) as act:
        catch_up.move_mark(act, person, given.at)


ROUTES = [earlier, later, around, unread, mark_read]
