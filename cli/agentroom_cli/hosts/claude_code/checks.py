"""Whether Claude Code will run the hooks that are installed. Only its user's settings can say."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.install.target import Target


class _Settings(Struct, rename="camel"):
    disable_all_hooks: bool | None = None


def problems(target: Target) -> Iterator[CommandError]:
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    project = target.clone.root / ".claude"
    files = (project / "settings.local.json", project / "settings.json", user / "settings.json")
    # The first file that has the setting decides.
    for file in filter(Path.exists, files):
        try:
            settings = msgspec.json.decode(file.read_text("utf-8-sig") or "{}", type=_Settings)
        except (ValueError, msgspec.DecodeError) as error:
            raise CommandError(f"{file} cannot be parsed: {error}.", "Mend it.") from None
        if settings.disable_all_hooks:
            cure = f"Remove `disableAllHooks` from {target.shown(file)}."
            yield CommandError("all hooks are switched off.", cure)
        if settings.disable_all_hooks is not None:
            return
