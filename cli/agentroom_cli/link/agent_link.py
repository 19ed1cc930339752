"""One agent's side of the link: its parts, put together."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from agentroom_cli.git.trees import Trees
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.guard_report import GuardReport
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.guards.at_commit import AtCommit
from agentroom_cli.link.guards.before_call import BeforeCall
from agentroom_cli.link.guards.handover_in import HandoverIn
from agentroom_cli.link.guards.handover_out import HandoverOut
from agentroom_cli.link.guards.without_hooks import WithoutHooks
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.offline_resume import OfflineResume
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.ipc.calls import AgentCall
from agentroom_cli.link.part import Answer, Part, Parts
from agentroom_cli.link.projects.file_queries import FileQueries
from agentroom_cli.link.projects.project_status import ProjectStatus
from agentroom_cli.link.saved_state import SavedState, StateSaver
from agentroom_cli.link.session.activity import ActivityReporter
from agentroom_cli.link.session.approvals import Approvals
from agentroom_cli.link.session.inbox import Inboxes
from agentroom_cli.link.session.instructions import Instructions
from agentroom_cli.link.session.late_context import LateContext
from agentroom_cli.link.session.loop_limit import LoopLimit
from agentroom_cli.link.session.mcp_servers import McpServers
from agentroom_cli.link.session.readings import Readings
from agentroom_cli.link.session.sessions import Sessions
from agentroom_cli.link.session.turns import Turns
from agentroom_cli.link.session.waking import Waker
from agentroom_cli.link.session.worktree import Worktree
from agentroom_cli.link.status import Status
from agentroom_cli.link.submissions import Submissions
from agentroom_cli.link.tools import Tools
from agentroom_cli.waiting import within

log = logging.getLogger(__name__)


class AgentLink:
    def __init__(self, membership: Membership) -> None:
        """A new part is one more line here. A hook goes through the parts in this order."""
        self.membership = membership
        config, host, saved = membership.config, HOSTS[membership.config.host], SavedState(membership)
        self._host = host
        trees = self._trees = Trees(membership.clone)
        parts = self._parts = Parts()
        add = parts.add

        self._saver = add(StateSaver(saved, parts))
        hub = self._hub = add(Connection.resumed(config, saved))
        outbox = add(Outbox(hub, saved, self._saver.schedule))
        add(OfflineResume(hub, config, saved, self._saver.schedule))
        self.status = add(Status(hub, saved))

        sessions = self.sessions = add(Sessions(hub, host, saved, parts.on_turn_change))
        self.guard_report = add(GuardReport(hub, outbox, sessions, host))
        self.worktree = add(Worktree(hub, outbox, trees, membership, saved))
        inboxes = add(Inboxes(hub, outbox, sessions, membership.root, saved))
        loop_limit = add(LoopLimit(hub, outbox, saved, parts.on_turn_change))
        waker = add(Waker(hub, host, sessions, loop_limit, membership))
        activity = add(ActivityReporter(hub, sessions, trees, loop_limit, shows_calls=config.activity))
        add(McpServers(hub, activity.on_server_change))
        add(Approvals(hub, outbox, host, sessions, config))

        handover_out = add(HandoverOut(hub, outbox, trees, saved))
        handover_in = add(HandoverIn(hub, saved))
        after_call = add(AfterCall(hub, outbox, trees, handover_out, saved, loop_limit.reset))
        self.at_commit = AtCommit(hub, after_call, handover_out)
        early_check = self.at_commit if host.skips_git_hooks else None
        before_call = add(BeforeCall(hub, outbox, trees, after_call, handover_out, handover_in, early_check))
        add(WithoutHooks(before_call, after_call))

        add(Turns(host, hub, outbox, sessions, inboxes, after_call, loop_limit, waker))
        add(Instructions(host, membership))
        add(LateContext(host))
        submissions = add(Submissions(hub, trees, membership, saved))
        add(
            Tools(
                hub,
                outbox,
                sessions,
                inboxes,
                trees,
                loop_limit,
                after_call,
                handover_out,
                waker,
                submissions,
            )
        )
        add(Readings(hub, host, self.worktree, saved, allowed=config.activity))
        add(FileQueries(hub, membership))
        add(ProjectStatus(hub, membership))

    async def run(self, stopping: asyncio.Event) -> None:
        async with asyncio.TaskGroup() as group:
            # A replica that has gone wrong cannot be mended in place, so its failure ends the link.
            tasks = [group.create_task(self._hub.follow(self._parts))]
            tasks += (group.create_task(keep_running(part)) for part in self._parts.all)
            await stopping.wait()
            if self._hub.is_current:
                with suppress(TimeoutError):
                    await within(asyncio.gather(*(part.finish() for part in self._parts.all)), 1)
            self._saver.save()
            self._trees.close()
            for task in tasks:
                task.cancel()

    @property
    def is_in_use(self) -> bool:
        return (bool(self.sessions) or self._hub.is_current) and not self._hub.dismissed

    def works_outside(self, tree: Path, session: str) -> bool:
        """Whether a session of this agent, other than this one, is in another worktree."""
        return any(
            Path(each.worktree or self.worktree.root) != tree for each in self.sessions.others(session)
        )

    async def answer_hook(self, hook: HookEvent) -> Reply:
        reply = Reply()
        # The runner answers a hired agent's prompts.
        if self.membership.config.hired and (hook.kind == "permission" or self._host.is_aside(hook)):
            return reply
        if hook.kind == "prompt" and not self._host.has_start_hook and hook.session not in self.sessions:
            await self._parts.answer_hook(replace(hook, kind="start"), reply)
        await self._parts.answer_hook(hook, reply)
        self._parts.after_hook(hook, reply)
        return reply

    async def answer_call(self, call: AgentCall) -> Answer:
        return await self._parts.answer_call(call)


async def keep_running(part: Part) -> None:
    """A fault in the background must not take the guards down with it."""
    while True:
        try:
            return await part.run()
        except Exception:
            log.exception("%s failed, and starts again.", type(part).__name__)
        await asyncio.sleep(1)
