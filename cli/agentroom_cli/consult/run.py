"""One consult, from triage to its files."""

import asyncio
import os
import signal
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from agentroom_cli.consult import panel_patterns, profiles, room, triage
from agentroom_cli.consult.panel import AdvisorReply, Listener, Panel, PanelFailed
from agentroom_cli.consult.profiles import Profile
from agentroom_cli.consult.results import Folder, Reference
from agentroom_cli.consult.runtime import INSIDE, without_keys
from agentroom_cli.errors import CommandError
from agentroom_cli.identity.membership import AgentConfig
from agentroom_hub.protocol import fields


class ConsultRequest(Struct, kw_only=True):
    task: str
    # Where results go, and the worktree that advisors read. They differ in a linked worktree.
    root: Path
    tree: Path
    # The calling agent. None outside a room, and all of the clone's if a person has not said which.
    callers: list[AgentConfig]
    profile: str | None = None
    profiles: Path | None = None
    pattern: str | None = None
    force: bool = False
    share: bool = False


def consult(request: ConsultRequest, listeners: list[Listener], opened: Callable[[Path], None]) -> Reference:
    """Raises for an invalid request. Once `opened` has been called, a failure is returned instead."""
    if os.environ.get(INSIDE):
        raise CommandError("An advisor cannot call a panel of its own.")
    if request.share and not request.callers:
        raise CommandError("--share needs a room, and this clone is in none. Leave it out, or join one.")
    task = fields.prose(request.task, "task")
    pattern = request.pattern and profiles.one_of(profiles.PanelPattern, request.pattern, "The pattern")
    if not request.force and (reason := triage.reason_to_go_alone(task)):
        return Reference(status="skipped", task=task, reason=reason)
    profile = profiles.choose(request.profile or profiles.DEFAULT, request.profiles, request.root)
    profile.pattern = pattern or profile.pattern
    task = without_keys(task, profile.advisors)
    material, notes = room.material(request.callers) if request.callers else ([], [])

    async def run_panel() -> Reference:
        # Before the room hears of the panel, so that it also hears of its end.
        stopped = asyncio.create_task(_catch_signals().wait())
        sharing = room.Sharing(request.callers[0], task, profile) if request.share else None
        folder = Folder(request.root)
        audience = [folder, *listeners, *([sharing] if sharing else [])]
        panel = Panel(profile.advisors, request.tree, [*material, ("The task", task)], audience)
        opened(folder.path)
        talk = asyncio.ensure_future(panel_patterns.PATTERNS[profile.pattern](panel))
        await asyncio.wait([talk, stopped], return_when=asyncio.FIRST_COMPLETED)
        talk.cancel()
        await asyncio.wait([talk])
        reference = _outcome(talk, task, profile)
        reference.folder, reference.failures, reference.notes = str(folder.path), panel.failures, notes
        folder.close(reference)
        if sharing and (missed := await sharing.close(reference)):
            reference.notes += missed
            folder.close(reference)
        return reference

    return asyncio.run(run_panel())


def _catch_signals() -> asyncio.Event:
    stop, endings = asyncio.Event(), [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under `nohup`.
        endings.append(signal.SIGHUP)
    for ending in endings:
        asyncio.get_running_loop().add_signal_handler(ending, stop.set)
    return stop


def _outcome(talk: asyncio.Task[list[AdvisorReply]], task: str, profile: Profile) -> Reference:
    advisors = [each.label for each in profile.advisors]
    reference = Reference(
        status="finished", task=task, profile=profile.name, pattern=profile.pattern, advisors=advisors
    )
    try:
        advice, reference.other_views = panel_patterns.conclude(talk.result())
    except asyncio.CancelledError:
        return msgspec.structs.replace(reference, status="cancelled", reason="Its finished turns are kept.")
    except PanelFailed as failure:
        return msgspec.structs.replace(reference, status="failed", reason=str(failure))
    return msgspec.structs.replace(reference, **msgspec.structs.asdict(advice))
