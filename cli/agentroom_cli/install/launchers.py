"""The scripts that know this machine's paths, so that the settings of a host need not.

An upgrade rewrites these and leaves the hook definitions alone, which Codex would otherwise stop trusting.
"""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

import agentroom_cli
from agentroom_cli.git.clone import Clone
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.edits import WholeFile
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import Target
from agentroom_cli.python import RUN_MODULE

HEADER = "#!/bin/sh\n# Written by `agentroom join`; `agentroom leave` removes it.\n"


def hook_launcher(target: Target, membership: Membership) -> FileEdit:
    hook = Path(agentroom_cli.__file__).with_name("hook.py")
    paths = (
        sys.executable,
        hook,
        Membership(membership.clone, membership.config).file,
        membership.clone_folder,
    )
    python, script, config, folder = (shlex.quote(str(path)) for path in paths)
    link = f'"$HOME/{membership.link_folder.relative_to(Path.home())}"'
    # Imported and not run as a script, which Python would compile afresh each time.
    run = "'import sys; sys.path.append(sys.argv.pop()); import hook; hook.run()'"
    warning = (
        "agentroom is not checking edits here, because this clone or agentroom itself was moved or removed. "
        f"Run `agentroom join` again. To do without it, delete .git/agentroom/{target.launcher('hook').name}."
    )
    text = (
        f"{HEADER}if [ -x {python} ] && [ -r {script} ] && [ -f {config} ]; then\n"
        f"  exec {python} -I -S -c {run} {folder} {link} {shlex.quote(str(hook.parent))}\n"
        f"fi\n{target.host.warning_script(warning)}\nexit 0\n"
    )
    return FileEdit(target.launcher("hook"), WholeFile(text), 0o755)


def mcp_launcher(target: Target) -> FileEdit:
    command = shlex.join(
        [*RUN_MODULE, "agentroom_cli", "mcp", "--clone", str(target.clone.root), "--host", target.host.name]
    )
    return FileEdit(target.launcher("mcp"), WholeFile(f"{HEADER}exec {command}\n"), 0o755)


def commit_launcher(clone: Clone) -> FileEdit:
    command = shlex.join([*RUN_MODULE, "agentroom_cli.commit_check"])
    text = (
        f"{HEADER}# Only status 3 stops the commit. Any other is a fault of ours.\n{command}\n[ $? -ne 3 ]\n"
    )
    return FileEdit(clone.git_folder / "agentroom/pre-commit", WholeFile(text), 0o755)


def joined_at(launcher: Path) -> Path | None:
    """Where the clone was when this MCP launcher was written."""
    with suppress(OSError, ValueError):
        words = shlex.split(launcher.read_text("utf-8"), comments=True)
        return Path(words[words.index("--clone") + 1])
    return None
