"""The front page, a browser's list of rooms, and creating or joining one."""

import re
import secrets
from typing import Any

from litestar import Response, get, post

from agentroom_hub.api.request_context import AnyRequest, hub_of, peer_of
from agentroom_hub.protocol import PROTOCOL, VERSION
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol.codes import read_code
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.results import Waiting
from agentroom_web import browsers, forms, refusals, signing_in, waiting_room
from agentroom_web.rendering import page

# The idempotency key of every form here. It is never replaced, so the same form from the same browser is a
# retry, whether it comes from a second click, a reload, Back or another tab.
_RETRY_KEY = "retry_key"
_SIGN_IN_LINK = re.compile(r"ar_link_[\w-]+", re.ASCII)


@get("/", response_headers={"Vary": "Accept"})
async def front(request: AnyRequest) -> Response[Any]:
    if browsers.wants_a_page(request):
        return await _lobby(request, "front.html")
    return Response({"service": "agentroom hub", "version": VERSION, "protocol": PROTOCOL})


@get("/room")
async def rooms(request: AnyRequest) -> Response[str]:
    return await _lobby(request, "lobby.html")


@post("/room")
async def enter(request: AnyRequest) -> Response[str]:
    form = await forms.form_of(request)
    try:
        return await (_join(request, form) if "code" in form else _create(request, form))
    except Refusal as refusal:
        return await _lobby(request, "lobby.html", form, refusal)


async def _join(request: AnyRequest, form: dict[str, str]) -> Response[str]:
    if link := _SIGN_IN_LINK.search(form["code"]):
        return browsers.redirect(f"/link/{link[0]}")
    if not (code := read_code(form["code"])):
        raise Refusal(Code.INVALID, "Give a code such as K7QX-M3PA-9TRW, or an invitation.", field="code")
    # A second seat or ticket would replace the cookie, which may be this person's only key to the first.
    for seat in await browsers.seats_of(request):
        if seat.code == code:
            return browsers.go_to(seat.room.id)
    for knock in await waiting_room.knocks_of(request):
        if code in knock.codes:
            return waiting_room.go_to(knock.room)
    named = form.get("you", "").strip()
    given = forms.arguments_from({"code": code, "you": named} if named else {"pair": code}, takes.Join)
    outcome = await hub_of(request).join(
        given, browsers.newcomer(request), peer=peer_of(request), retry_key=_retry_key(request)
    )
    if isinstance(outcome, Waiting):
        return waiting_room.begin(request, outcome)
    return await signing_in.take_seat(request, outcome)


async def _create(request: AnyRequest, form: dict[str, str]) -> Response[str]:
    key = form.pop("key", "")
    given = forms.arguments_from(form, takes.CreateRoom)
    founded = await hub_of(request).create_room(
        given, browsers.newcomer(request), key=key, peer=peer_of(request), retry_key=_retry_key(request)
    )
    return await signing_in.take_seat(request, founded)


def _retry_key(request: AnyRequest) -> str | None:
    key = request.cookies.get(_RETRY_KEY, "")
    return key if re.fullmatch("[0-9a-f]{48}", key) else None


async def _lobby(
    request: AnyRequest, template: str, typed: dict[str, str] | None = None, refusal: Refusal | None = None
) -> Response[str]:
    seats, knocks = await browsers.seats_of(request), await waiting_room.knocks_of(request)
    taken = {(seat.room.id, seat.me) for seat in seats}
    response = page(
        template,
        Code(refusal.code).status if refusal else 200,
        seats=seats,
        knocks=[
            each for each in knocks if not (each.applicant and (each.room, each.applicant.name) in taken)
        ],
        typed=typed or {},
        problem=refusal and _problem(refusal),
        needs_key=hub_of(request).settings.admin_key is not None,
    )
    if _retry_key(request) is None:
        response.set_cookie(browsers.cookie(request, _RETRY_KEY, secrets.token_hex(24), "/"))
    return response


def _problem(refusal: Refusal) -> refusals.Problem:
    if refusal.field == "pair":
        # With no name, the code was tried as a pairing code, but may be a mistyped join code.
        return refusals.Problem("code", "That code is wrong, used or too old. Check it, or get a new one.")
    return refusals.explain(refusal)


ROUTES = [front, rooms, enter, *signing_in.ROUTES, *waiting_room.ROUTES]
