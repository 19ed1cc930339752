"""Whether Codex will run the hooks that are installed. Only its user's settings can say."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agentroom_cli.errors import CommandError, NeedsJoin
from agentroom_cli.hosts.codex.hook_hashes import hook_hashes
from agentroom_cli.install.target import Target


class _Project(Struct):
    trust_level: str = ""


class _HookState(Struct):
    trusted_hash: str = ""
    enabled: bool = True


class _Hooks(Struct):
    state: dict[str, _HookState] = {}


class _CodexSettings(Struct):
    projects: dict[str, _Project] = {}
    hooks: _Hooks = msgspec.field(default_factory=_Hooks)
    features: dict[str, Any] = {}


def user_settings() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"


def problems(target: Target) -> Iterator[CommandError]:
    file = user_settings()
    try:
        text = file.read_text("utf-8-sig") if file.exists() else ""
        settings = msgspec.convert(tomllib.loads(text), _CodexSettings)
    except (ValueError, msgspec.ValidationError) as error:
        raise CommandError(f"{file} cannot be parsed: {error}.", "Mend it.") from None
    if settings.features.get("hooks") is False:
        yield CommandError(
            "all hooks are switched off.", f"Remove `hooks = false` from {target.shown(file)}."
        )
    trusted = (Path(path) for path, project in settings.projects.items() if project.trust_level == "trusted")
    if target.clone.root not in map(Path.resolve, trusted):
        cure = "Start `codex` in this clone, and trust it when asked."
        yield CommandError("Codex does not trust this project.", cure)
    hashes = hook_hashes(target.clone.root, target.launcher("hook").name)
    states = {key: settings.hooks.state.get(key, _HookState()) for key in hashes}
    if not hashes:
        yield NeedsJoin("Codex does not list the hooks.", "Put `codex` on your PATH.")
    if untrusted := sum(states[key].trusted_hash != hashes[key] for key in hashes):
        yield NeedsJoin(f"Codex does not trust {untrusted} of the {len(hashes)} hooks.")
    if not all(state.enabled for state in states.values()):
        yield CommandError(
            "a hook is switched off.", f"Remove its `enabled = false` from {target.shown(file)}."
        )
