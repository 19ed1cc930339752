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
from agentroom_cli.hosts.events import BELL, HookOutput
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.guards.after_call import Aftermath
from agentroom_cli.link.guards.before_call import Guard
from agentroom_cli.link.guards.handover_in import Receiving
from agentroom_cli.link.guards.handover_out import Giving
from agentroom_cli.link.hooks import Hooks
from agentroom_cli.link.hub.connection import PATIENCE_SECONDS, Uplink
from agentroom_cli.link.hub.offline_resume import LocalResume
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.hub.replica import Replica
from agentroom_cli.link.ipc import calls
from agentroom_cli.link.lifetime import Lifetime
from agentroom_cli.link.projects.file_queries import Inquiries
from agentroom_cli.link.projects.project_status import Whereabouts
from agentroom_cli.link.saved_state import Memory
from agentroom_cli.link.session.activity import Reporter
from agentroom_cli.link.session.approvals import Approvals
from agentroom_cli.link.session.inbox import Mail
from agentroom_cli.link.session.loop_limit import Rounds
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
        card, host = membership.card, HOSTS[membership.card.host]
        memory = Memory.read(folder, card.room, card.name)
        self._folder = folder
        self._last_hook = memory.last_hook
        self._unsaved = asyncio.Event()

        replica = Replica(memory.snapshot) if memory.snapshot else Replica.blank(card.room, card.name)
        uplink = self._uplink = Uplink(card, replica, dismissed=memory.dismissed)
        outbox = self._outbox = Outbox(uplink, memory.letters, self._unsaved.set)
        trees = Trees(Clone.around(membership.root))
        sessions = self._sessions = Sessions(memory.sessions)
        mail = self._mail = Mail(uplink, outbox, sessions, membership.root)
        rounds = self._rounds = Rounds(outbox, memory.rounds, self._turn_changed)
        waker = self._waker = Waker(host, sessions, rounds, folder / BELL, card.wake)
        reporter = self._reporter = Reporter(uplink, sessions, trees, rounds, shows_calls=card.activity)
        giving = self._giving = Giving(uplink, outbox, trees, memory.bases)
        aftermath = self._aftermath = Aftermath(uplink, outbox, trees, giving, memory.excused, rounds.reset)
        self._receiving = Receiving(uplink, memory.checked)
        self._local_resume = LocalResume(uplink, card, untold=memory.resumed)
        guard = Guard(uplink, outbox, trees, aftermath, giving, self._receiving)
        turns = Turns(host, uplink, outbox, sessions, mail, aftermath, rounds)
        approvals = self._approvals = Approvals(uplink, outbox, card)
        self._whereabouts = Whereabouts(uplink, membership)
        self._hooks = Hooks(
            host,
            uplink,
            sessions,
            mail,
            trees,
            turns,
            guard,
            aftermath,
            reporter,
            rounds,
            waker,
            approvals,
            self._whereabouts,
        )
        self._tools = Tools(uplink, outbox, mail, trees, rounds, aftermath, giving)
        self._inquiries = Inquiries(uplink, membership, folder)
        # These change with a join or a leave, an upgrade of the package, and the loss of the link's folder.
        foundations = [membership.file, Path(__file__), folder / "pid"]
        self._lifetime = Lifetime(sessions, foundations, self._turn_changed)

    async def run(self, stopping: asyncio.Event) -> None:
        parts = (
            self._outbox,
            self._reporter,
            self._waker,
            self._giving,
            self._aftermath,
            self._local_resume,
            self._inquiries,
            self._whereabouts,
        )
        async with asyncio.TaskGroup() as group:
            # A replica that has gone wrong cannot be mended in place, so that ends the link.
            tasks = [
                group.create_task(self._uplink.run(self)),
                group.create_task(self._lifetime.run(stopping)),
            ]
            tasks += (
                group.create_task(_persist(work))
                for work in (self._keep_saving, *(part.run for part in parts))
            )
            await stopping.wait()
            if self._uplink.is_current:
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
        output, showing = await self._hooks.answer(payload, environment, parent)
        self._unsaved.set()
        return output, partial(self._mail.shown, showing)

    async def run_errand(self, errand: calls.Errand) -> tuple[Struct, Delivered]:
        self._lifetime.extend()
        answer: Struct
        match errand:
            case calls.UseTool():
                answer, showing = await self._tools.use(errand, self._sessions.caller_of(errand.call))
                return answer, partial(self._mail.shown, showing)
            case calls.Remind(call=call):
                answer, showing = self._tools.remind(calls.ToolResult([]), self._sessions.caller_of(call))
                return answer, partial(self._mail.shown, showing)
            case calls.PanelEnded(folder=folder):
                self._outbox.post(REPORT_PANEL, ReportPanel(folder))
                answer = calls.ToolResult([])
            case calls.Report():
                await self._uplink.until(lambda: self._uplink.is_current or self._uplink.trouble, 5)
                connected = self._uplink.is_current
                answer = calls.LinkStatus(
                    os.getpid(), VERSION, connected, self._uplink.trouble, self._last_hook
                )
            case calls.Resume():
                answer = calls.Resumed(self._local_resume.resume())
                self._unsaved.set()
            case calls.CheckCommit(tree=tree, staged=staged):
                current = await self._uplink.current(PATIENCE_SECONDS)
                leased = (
                    {} if self._uplink.dismissed else await self._aftermath.check_commit(real(tree), staged)
                )
                answer = calls.CommitVerdict(leased, current)
        return answer, lambda: None

    def reloaded(self, before: Replica) -> None:
        self._mail.reloaded(before)
        self._rounds.reloaded(self._uplink.replica)
        self._local_resume.reloaded()
        self._waker.consider()
        self._unsaved.set()

    def applied(self, event: Event) -> None:
        self._mail.applied(event)
        self._rounds.applied(event)
        self._waker.consider()
        self._unsaved.set()

    def needs_changed(self) -> None:
        self._approvals.look_again()

    def inquired(self, inquiry: Inquiry) -> None:
        self._inquiries.receive(inquiry)

    def reconnected(self) -> None:
        self._whereabouts.look_soon()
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
        Memory(
            snapshot=self._uplink.replica.snapshot(),
            letters=self._outbox.letters,
            sessions=list(self._sessions),
            last_hook=self._last_hook,
            dismissed=self._uplink.dismissed,
            rounds=self._rounds.count,
            resumed=self._local_resume.untold,
            bases=self._giving.bases,
            checked=self._receiving.checked,
            excused=self._aftermath.excused,
        ).save(self._folder)


async def _persist(work: Callable[[], Awaitable[None]]) -> None:
    """A fault in the background must not take the guard down with it."""
    while True:
        try:
            await work()
        except Exception:
            log.exception("A part of the link failed, and starts again.")
        await asyncio.sleep(1)
