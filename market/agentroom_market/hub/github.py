"""GitHub's device flow. It asks for no scope, and its token is used once, to learn who the person is."""

from datetime import datetime
from typing import TypeVar

import httpx2
import msgspec
from msgspec import Struct

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import inline
from agentroom_hub.settings import MarketSettings
from agentroom_market.protocol.records import DeviceCode, SignedIn

T = TypeVar("T")

_SECONDS = 10
_ENDINGS = {
    "access_denied": "The sign-in was cancelled at GitHub.",
    "expired_token": "The code ran out before it was entered at GitHub. Run `agentroom login` again.",
}


class User(Struct):
    id: int
    login: str
    created_at: datetime


class _Answer(Struct):
    error: str = ""
    access_token: str = ""


async def begin(settings: MarketSettings) -> DeviceCode:
    data = await _ask(
        "POST", f"{settings.github_url}/login/device/code", {"client_id": settings.github_client_id}
    )
    if error := _read(data, _Answer).error:
        raise _refused(error)
    return _read(data, DeviceCode)


async def finish(settings: MarketSettings, device_code: str) -> User | SignedIn:
    """Gives a `SignedIn` with no name while the person has yet to enter the code."""
    form = {
        "client_id": settings.github_client_id,
        "device_code": device_code,
        "grant_type": "urn:ietf:params:oauth:grant-type:device_code",
    }
    answer = _read(await _ask("POST", f"{settings.github_url}/login/oauth/access_token", form), _Answer)
    if answer.error in ("authorization_pending", "slow_down"):
        return SignedIn(slow_down=answer.error == "slow_down")
    if not answer.access_token:
        raise _refused(answer.error)
    return _read(await _ask("GET", f"{settings.github_api_url}/user", token=answer.access_token), User)


def _refused(error: str) -> Refusal:
    setup = (
        f"GitHub answered {inline(error, 60)}. The operator should check the OAuth app and its device flow."
    )
    return Refusal(Code.FORBIDDEN, _ENDINGS.get(error, setup))


async def _ask(method: str, url: str, form: dict[str, str] | None = None, *, token: str = "") -> bytes:
    headers = {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        async with httpx2.AsyncClient(timeout=_SECONDS) as client:
            return (await client.request(method, url, data=form, headers=headers)).content
    except httpx2.HTTPError:
        raise Refusal(Code.UNAVAILABLE, "The hub cannot reach GitHub. Try again shortly.") from None


def _read(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError:
        raise Refusal(Code.UNAVAILABLE, "GitHub's answer could not be read. Try again shortly.") from None
