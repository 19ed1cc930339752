"""The link's parts, put together."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec import Struct

from agentroom_cli.git.clone import Clone
from agentroom_cli.git.trees import Trees, real
from agentroom_cli.hosts.events import WAKE_FILE, HookOutput
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.guards.before_call import BeforeCall
from agentroom_cli.link.guards.handover_in import HandoverIn
from agentroom_cli.link.guards.handover_out import HandoverOut
from agentroom_cli.link.hooks import Hooks
from agentroom_cli.link.hub.connection import HOOK_WAIT_SECONDS, Connection
from agentroom_cli.link.hub.offline_resume import OfflineResume
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.hub.replica import Replica
from agentroom_cli.link.ipc import calls
from agentroom_cli.link.lifetime import Lifetime
from agentroom_cli.link.projects.file_queries import FileQueries
from agentroom_cli.link.projects.project_status import ProjectStatus
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.link.session.activity import ActivityReporter
from agentroom_cli.link.session.approvals import Approvals
from agentroom_cli.link.session.inbox import Inboxes
from agentroom_cli.link.session.loop_limit import LoopLimit
from agentroom_cli.link.session.sessions import Sessions
from agentroom_cli.link.session.turns import Turns
from agentroom_cli.link.session.waking import Waker
from agentroom_cli.link.tools import Tools
from agentroom_hub.protocol import VERSION
from agentroom_hub.protocol.consults import ReportPanel
from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.frames import Inquiry
from agentroom_hub.protocol.operations import REPORT_PANEL

log = logging.getLogger(__name__)

_SAVE_SECONDS = 0.2

# Called once the asker has passed the answer on.
Delivered = Callable[[], None]


class Link:
    def __init__(self, membership: Membership, folder: Path) -> None:
        config, host = membership.config, HOSTS[membership.config.host]
        saved = SavedState.read(folder, config.room, config.name)
        self._folder = folder
        self._last_hook = saved.last_hook
        self._unsaved = asyncio.Event()

        replica = Replica(saved.snapshot) if saved.snapshot else Replica.blank(config.room, config.name)
        connection = self._connection = Connection(config, replica, dismissed=saved.dismissed)
        outbox = self._outbox = Outbox(connection, saved.letters, self._unsaved.set)
        trees = Trees(Clone.around(membership.root))
        sessions = self._sessions = Sessions(saved.sessions)
        inboxes = self._inboxes = Inboxes(connection, outbox, sessions, membership.root)
        loop_limit = self._loop_limit = LoopLimit(outbox, saved.rounds, self._turn_changed)
        waker = self._waker = Waker(host, sessions, loop_limit, folder / WAKE_FILE, config.wake)
        reporter = self._reporter = ActivityReporter(
            connection, sessions, trees, loop_limit, shows_calls=config.activity
        )
        handover_out = self._handover_out = HandoverOut(connection, outbox, trees, saved.bases)
        after_call = self._after_call = AfterCall(
            connection, outbox, trees, handover_out, saved.excused, loop_limit.reset
        )
        self._handover_in = HandoverIn(connection, saved.checked)
        self._offline_resume = OfflineResume(connection, config, untold=saved.resumed)
        guard = BeforeCall(connection, outbox, trees, after_call, handover_out, self._handover_in)
        turns = Turns(host, connection, outbox, sessions, inboxes, after_call, loop_limit)
        approvals = self._approvals = Approvals(connection, outbox, config)
        self._project_status = ProjectStatus(connection, membership)
        self._hooks = Hooks(
            host,
            connection,
            sessions,
            inboxes,
            trees,
            turns,
            guard,
            after_call,
            reporter,
            loop_limit,
            waker,
            approvals,
            self._project_status,
        )
        self._tools = Tools(connection, outbox, inboxes, trees, loop_limit, after_call, handover_out)
        self._file_queries = FileQueries(connection, membership, folder)
        # These change with a join or a leave, an upgrade of the package, and the loss of the link's folder.
        watched_files = [membership.file, Path(__file__), folder / "pid"]
        self._lifetime = Lifetime(sessions, watched_files, self._turn_changed)

    async def run(self, stopping: asyncio.Event) -> None:
        parts = (
            self._outbox,
            self._reporter,
            self._waker,
            self._handover_out,
            self._after_call,
            self._offline_resume,
            self._file_queries,
            self._project_status,
        )
        async with asyncio.TaskGroup() as group:
            # A replica that has gone wrong cannot be mended in place, so that ends the link.
            tasks = [
                group.create_task(self._connection.run(self)),
                group.create_task(self._lifetime.run(stopping)),
            ]
            tasks += (
                group.create_task(_persist(work))
                for work in (self._keep_saving, *(part.run for part in parts))
            )
            await stopping.wait()
            if self._connection.is_current:
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.gather(self._outbox.sent(), self._reporter.flush()), 1)
            self._save()
            for task in tasks:
                task.cancel()

    async def answer_hook(
        self, payload: bytes, environment: dict[str, str], parent: int
    ) -> tuple[HookOutput, Delivered]:
        self._lifetime.extend()
        self._last_hook = datetime.now(UTC)
        output, shown = await self._hooks.answer(payload, environment, parent)
        self._unsaved.set()
        return output, partial(self._inboxes.shown, shown)

    async def answer_call(self, call: calls.LinkCall) -> tuple[Struct, Delivered]:
        self._lifetime.extend()
        answer: Struct
        match call:
            case calls.UseTool():
                answer, shown = await self._tools.use(call, self._sessions.caller_of(call.call))
                return answer, partial(self._inboxes.shown, shown)
            case calls.Remind():
                answer, shown = self._tools.remind(calls.ToolResult([]), self._sessions.caller_of(call.call))
                return answer, partial(self._inboxes.shown, shown)
            case calls.PanelEnded(folder=folder):
                self._outbox.post(REPORT_PANEL, ReportPanel(folder))
                answer = calls.ToolResult([])
            case calls.GetStatus():
                await self._connection.until(
                    lambda: self._connection.is_current or self._connection.problem, 5
                )
                connected = self._connection.is_current
                answer = calls.LinkStatus(
                    os.getpid(), VERSION, connected, self._connection.problem, self._last_hook
                )
            case calls.Resume():
                answer = calls.Resumed(self._offline_resume.resume())
                self._unsaved.set()
            case calls.CheckCommit(tree=tree, staged=staged):
                current = await self._connection.current(HOOK_WAIT_SECONDS)
                leased = (
                    {}
                    if self._connection.dismissed
                    else await self._after_call.check_commit(real(tree), staged)
                )
                answer = calls.CommitVerdict(leased, current)
        return answer, lambda: None

    def reloaded(self, before: Replica) -> None:
        self._inboxes.reloaded(before)
        self._loop_limit.reloaded(self._connection.replica)
        self._offline_resume.reloaded()
        self._waker.consider()
        self._unsaved.set()

    def applied(self, event: Event) -> None:
        self._inboxes.applied(event)
        self._loop_limit.applied(event)
        self._waker.consider()
        self._unsaved.set()

    def needs_changed(self) -> None:
        self._approvals.look_again()

    def inquired(self, inquiry: Inquiry) -> None:
        self._file_queries.receive(inquiry)

    def reconnected(self) -> None:
        self._project_status.schedule_scan()
        if self._sessions:
            self._reporter.note(alive=False)

    def _turn_changed(self) -> None:
        self._reporter.note(alive=False)
        self._waker.consider()

    async def _keep_saving(self) -> None:
        while await self._unsaved.wait():
            await asyncio.sleep(_SAVE_SECONDS)
            self._unsaved.clear()
            self._save()

    def _save(self) -> None:
        SavedState(
            snapshot=self._connection.replica.snapshot(),
            letters=self._outbox.letters,
            sessions=list(self._sessions),
            last_hook=self._last_hook,
            dismissed=self._connection.dismissed,
            rounds=self._loop_limit.count,
            resumed=self._offline_resume.untold,
            bases=self._handover_out.bases,
            checked=self._handover_in.checked,
            excused=self._after_call.excused,
        ).save(self._folder)


async def _persist(work: Callable[[], Awaitable[None]]) -> None:
    """A fault in the background must not take the guard down with it."""
    while True:
        try:
            await work()
        except Exception:
            log.exception("A part of the link failed, and starts again.")
        await asyncio.sleep(1)
