"""Whether Codex will run the hooks that are installed. Only its user's settings can say."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from agentroom_cli.errors import CommandError, NeedsJoin
from agentroom_cli.hosts.codex.hook_hashes import hook_hashes
from agentroom_cli.hosts.settings_files import read_settings
from agentroom_cli.install.target import Target

T = TypeVar("T")
# What an organisation requires.
REQUIREMENTS = Path("/etc/codex/requirements.toml")


class _Requirements(Struct):
    allow_managed_hooks_only: bool = False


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
    model_provider: str = "openai"


def user_settings() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"


def hooks_folder(target: Target) -> Path:
    """Codex takes the hooks of every worktree from the folder whose `.git` they share."""
    around = target.clone.git_folder.parent
    return around if target.clone.is_bare and (around / ".git").exists() else target.project_folder


def _read(file: Path, kind: type[T]) -> T:
    return read_settings(file, kind, tomllib.loads)


def model_provider() -> str:
    return _read(user_settings(), _CodexSettings).model_provider


def settings_problems(target: Target) -> Iterator[CommandError]:
    if _read(REQUIREMENTS, _Requirements).allow_managed_hooks_only:
        cure = f"Ask whoever manages {REQUIREMENTS} to allow hooks."
        yield CommandError("your organisation's settings keep our hooks from running.", cure)
    if _read(user_settings(), _CodexSettings).features.get("hooks") is False:
        cure = f"Remove `hooks = false` from {target.shown(user_settings())}."
        yield CommandError("all hooks are switched off.", cure)


def trusts_project(target: Target) -> bool:
    projects = _read(user_settings(), _CodexSettings).projects
    trusted = (Path(path).resolve() for path, project in projects.items() if project.trust_level == "trusted")
    return not {target.project_folder, hooks_folder(target)}.isdisjoint(trusted)


def trust_problems(target: Target) -> Iterator[CommandError]:
    file = user_settings()
    settings = _read(file, _CodexSettings)
    if not trusts_project(target):
        cure = "Start `codex` in this clone, and trust it when asked."
        yield CommandError("Codex does not trust this project.", cure)
    hashes = hook_hashes(target.project_folder, hooks_folder(target), target.launcher("hook").name)
    states = {key: settings.hooks.state.get(key, _HookState()) for key in hashes}
    if not hashes:
        yield NeedsJoin("Codex does not list the hooks.", "Put `codex` on your PATH.")
    if untrusted := sum(states[key].trusted_hash != hashes[key] for key in hashes):
        yield NeedsJoin(f"Codex does not trust {untrusted} of the {len(hashes)} hooks.")
    if not all(state.enabled for state in states.values()):
        yield CommandError(
            "a hook is switched off.", f"Remove its `enabled = false` from {target.shown(file)}."
        )
