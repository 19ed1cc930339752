"""Named profiles: the sign-ins that a person has made for a clone's agents, in Playwright's format."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from agentroom_cli.errors import CommandError
from agentroom_cli.network import is_loopback
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_hub.protocol import limits


class _State(msgspec.Struct):
    cookies: list[dict[str, Any]]
    origins: list[dict[str, Any]]


def file_of(folder: RunnerFolder, name: str) -> Path:
    return folder.profiles / f"{name}.json"


def names(folder: RunnerFolder) -> list[str]:
    found = (each.stem for each in folder.profiles.glob("[a-z0-9]*.json"))
    return sorted(each for each in found if len(each) <= limits.PROFILE_CHARACTERS)[: limits.BROWSER_PROFILES]


def check(folder: RunnerFolder, name: str) -> None:
    if not file_of(folder, name).exists():
        raise CommandError(
            f"This clone has no browser profile {name}.",
            f"Make it with `agentroom browser sign-in {name} URL`.",
        )


def is_empty(saved: bytes) -> bool:
    return msgspec.json.decode(saved, type=_State) == _State([], [])


def delete_copies(folder: RunnerFolder, name: str = "*") -> None:
    """Those of agents, which a runner that is killed leaves behind."""
    for file in folder.agents.glob(f"*/browser/{name}.json"):
        file.unlink(missing_ok=True)


def for_port(folder: RunnerFolder, name: str, port: int) -> bytes:
    """Unlike a cookie, an app's storage belongs to one port, so it is copied to the agent's."""
    check(folder, name)
    try:
        state = msgspec.json.decode(file_of(folder, name).read_bytes(), type=_State)
    except msgspec.DecodeError:
        raise CommandError(
            f"The browser profile {name} is damaged.", "Forget it, and sign in again."
        ) from None
    moved = {}
    for each in state.origins:
        if is_loopback(origin := str(each.get("origin"))):
            parts = urlsplit(origin)
            moved[f"{parts.scheme}://{parts.netloc.removesuffix(f':{parts.port}')}:{port}"] = each
    known = [each.get("origin") for each in state.origins]
    state.origins += [each | {"origin": origin} for origin, each in moved.items() if origin not in known]
    return msgspec.json.encode(state)
