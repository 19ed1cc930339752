"""The pre-commit check: stops a commit of files that another agent holds."""

import os
import sys
from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.git.process import git
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.ipc.calls import CheckCommit, CommitVerdict
from agentroom_cli.link.ipc.client import ask_link
from agentroom_hub.protocol.quoting import code

# Its launcher stops the commit for this status alone, so that no crash of ours can.
STOP = 3
OVERRIDE = "AGENTROOM_OVERRIDE"
_LISTED = 20


def check() -> int:
    if os.environ.get(OVERRIDE, "0") not in ("", "0"):
        return 0
    # Git runs a hook at the root of the worktree, with the index that it is about to commit.
    call = CheckCommit(str(Path.cwd()), _staged())
    primaries = agents.primaries_of(Clone.around(Path())) if call.staged else []
    # Under a placeholder, a worktree without an agent of its own is not in the room.
    primaries = [each for each in primaries if _has_agent_here(each)]
    verdicts = [ask_link(agent, call, CommitVerdict) for agent in primaries]
    committers = _committers(verdicts) or {agent.config.name for agent in primaries}
    for verdict in verdicts:
        leased = {path: holder for path, holder in verdict.leased.items() if holder not in committers}
        lines = [f"  {code(path)} is leased by {holder}" for path, holder in leased.items()]
        lines[_LISTED:] = [f"  and {len(lines) - _LISTED} more"] if lines[_LISTED:] else []
        if lines and not verdict.current:
            _say("agentroom cannot reach its hub, so this commit goes ahead. When last heard:", *lines)
        elif verdict.unchecked:
            _say(f"agentroom did not check this commit, as it has no word from its hub: {verdict.unchecked}")
        elif lines:
            _say(
                "agentroom stopped this commit, which changes another agent's files:",
                *lines,
                "Leave them out (git restore --staged -- FILE), or ask the holder to hand them over.",
                f"A person can commit anyway with: {OVERRIDE}=1 git commit",
            )
            return STOP
    return 0


def _has_agent_here(primary: Membership) -> bool:
    return not primary.config.placeholder or bool(
        agents.own_agent(primary.clone, Path.cwd(), primary.config.host)
    )


def _committers(verdicts: list[CommitVerdict]) -> set[str]:
    """The agents whose files may be committed from this worktree. Each host's link knows only its own."""
    residents = {name for verdict in verdicts for name in verdict.residents}
    return residents or {name for verdict in verdicts for name in verdict.visitors}


def _staged() -> dict[str, str]:
    raw = git(Path(), "diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames").stdout
    fields = raw.decode(errors="replace").split("\0")
    blobs = (change.split()[3] for change in fields[:-1:2])
    return {path: blob if blob.strip("0") else "" for path, blob in zip(fields[1::2], blobs, strict=True)}


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)


if __name__ == "__main__":
    try:
        sys.exit(check())
    except CommandError as error:
        _say(f"agentroom did not check this commit. {error}")
