"""Whether a host will run the hooks that are installed. Only its user's settings can say."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.codex.hook_hashes import hook_hashes
from agentroom_cli.install.target import Target


class _ClaudeSettings(Struct, rename="camel"):
    disable_all_hooks: bool | None = None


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


def objections(target: Target) -> list[tuple[str, str]]:
    """Each reason why hooks would be skipped, with its cure."""
    return list(_codex(target) if target.host == "codex" else _claude_code(target))


def _claude_code(target: Target) -> Iterator[tuple[str, str]]:
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    project = target.clone.root / ".claude"
    # The first that speaks decides.
    for file in filter(
        Path.exists, (project / "settings.local.json", project / "settings.json", user / "settings.json")
    ):
        try:
            disabled = msgspec.json.decode(
                file.read_text("utf-8-sig") or "{}", type=_ClaudeSettings
            ).disable_all_hooks
        except (ValueError, msgspec.DecodeError) as error:
            raise CommandError(f"{file} cannot be parsed: {error}. Mend it.") from None
        if disabled:
            yield "all hooks are switched off", f"Remove `disableAllHooks` from {target.shown(file)}."
        if disabled is not None:
            return


def _codex(target: Target) -> Iterator[tuple[str, str]]:
    file = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    try:
        text = file.read_text("utf-8-sig") if file.exists() else ""
        settings = msgspec.convert(tomllib.loads(text), _CodexSettings)
    except (ValueError, msgspec.ValidationError) as error:
        raise CommandError(f"{file} cannot be parsed: {error}. Mend it.") from None
    if settings.features.get("hooks") is False:
        yield "all hooks are switched off", f"Remove `hooks = false` from {target.shown(file)}."
    trusted = (Path(path) for path, project in settings.projects.items() if project.trust_level == "trusted")
    if target.clone.root not in map(Path.resolve, trusted):
        yield "Codex does not trust this project", "Start `codex` in this clone, and trust it when asked."
    hashes = hook_hashes(target.clone.root, target.launcher("hook").name)
    states = {key: settings.hooks.state.get(key, _HookState()) for key in hashes}
    if not hashes:
        yield "Codex does not list the hooks", "Put `codex` on your PATH, then run `agentroom join` again."
    if untrusted := sum(states[key].trusted_hash != hashes[key] for key in hashes):
        yield f"Codex does not trust {untrusted} of the {len(hashes)} hooks", "Run `agentroom join` again."
    if not all(state.enabled for state in states.values()):
        yield "a hook is switched off", f"Remove its `enabled = false` from {target.shown(file)}."
