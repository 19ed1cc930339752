"""The first guard: before a tool call, a verdict on the files that it plainly changes."""

import asyncio
import logging
from collections.abc import Iterator
from pathlib import Path

from agentroom_cli import clock
from agentroom_cli.git.process import GitFailed
from agentroom_cli.git.trees import TreePath, Trees, by_tree, real
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.guards import uncommitted_work, verdicts
from agentroom_cli.link.guards.after_call import AfterCall
from agentroom_cli.link.guards.at_commit import AtCommit
from agentroom_cli.link.guards.handover_in import HandoverIn
from agentroom_cli.link.guards.handover_out import HandoverOut
from agentroom_cli.link.guards.write_targets import WriteTargets, find_targets, touch_our_files, tracked_files
from agentroom_cli.link.hub.connection import HOOK_WAIT_SECONDS, Connection, Disconnected
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.part import Part
from agentroom_cli.shell import Effects, Write, read_command
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import Pattern

log = logging.getLogger(__name__)

# Hosts give up on a hook after 10 s, and say nothing of it. A slow hub may have taken half of that already.
_GIVE_UP_SECONDS = 4


class BeforeCall(Part):
    def __init__(
        self,
        connection: Connection,
        outbox: Outbox,
        trees: Trees,
        after_call: AfterCall,
        handover_out: HandoverOut,
        handover_in: HandoverIn,
        at_commit: AtCommit | None,
    ) -> None:
        """`at_commit` is for a host under which git runs no hook."""
        self._at_commit = at_commit
        self._connection = connection
        self._outbox = outbox
        self._trees = trees
        self._after_call = after_call
        self._handover_out = handover_out
        self._handover_in = handover_in

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        if hook.kind != "before_tool":
            return
        started = clock.now()
        await self._connection.current(HOOK_WAIT_SECONDS)
        verdict = await self._judge(hook, HOOK_WAIT_SECONDS - (clock.now() - started))
        reply.refusal, reply.context, reply.warning = verdict.refusal, verdict.context, verdict.warning

    async def _judge(self, hook: HookEvent, seconds: float) -> Reply:
        replica = self._connection.replica
        if self._connection.dismissed:
            return Reply(warning=f"agentroom: {self._connection.problem}" if hook.edits else "")
        if replica.paused and (hook.edits or hook.may_write or hook.command is not None):
            return Reply(refusal=verdicts.PAUSED)
        effects = await effects_of(hook)
        if refusal := forbidden_to_any_agent(self._trees, effects):
            return Reply(refusal=refusal)
        if verdicts.waits_for_interrupt(replica, effects):
            return Reply(refusal=verdicts.describe_held(replica))
        targets = find_targets(self._trees, effects.writes)
        try:
            async with asyncio.timeout(_GIVE_UP_SECONDS):
                reply = await self._judge_targets(hook, effects, targets, seconds)
        except (TimeoutError, GitFailed) as error:
            problem = error.problem if isinstance(error, GitFailed) else "git is not answering."
            log.warning("A call is judged without git: %s", problem)
            reply = verdicts.without_git(self._connection.replica, targets, problem)
        if hook.command is not None and not reply.refusal:
            self._after_call.expect(hook, effects)
        return reply

    async def _judge_targets(
        self, hook: HookEvent, effects: Effects, targets: WriteTargets, seconds: float
    ) -> Reply:
        replica, reply = self._connection.replica, Reply()
        places = targets.written
        if targets.removed:
            others = [lease for lease in replica.leases if lease.holder != replica.me]
            places = [*places, *await tracked_files(targets.removed, others)]
        places = list(dict.fromkeys(places))
        discarded = [*filter(None, (self._trees.place(real(path)) for path in effects.discards))]
        # Whether git ignores a file changes nothing when it is ours, so the agent need not wait for git.
        shared = [] if all(map(self._is_plainly_ours, places)) else await self._trees.shared(places)
        if not verdicts.clashes(replica, _files(shared)):
            reply.refusal = await uncommitted_work.refusal(replica, [*discarded, *targets.removed])
        if effects.commits and self._at_commit and not reply.refusal:
            reply = await self._at_commit.check_before(self._trees.around([hook.cwd, *effects.folders][-1]))
        if shared and not reply.refusal:
            reply = await self._judge_files(hook, shared, seconds)
        if places and not reply.refusal:
            self._handover_out.editing(places)
        if hook.command is not None and not reply.refusal:
            # A command may commit, so the commit from which each earlier edit started must be noted first.
            await self._handover_out.noted()
        return reply

    def _is_plainly_ours(self, place: TreePath) -> bool:
        replica = self._connection.replica
        covering = replica.leases.covering(place.file)
        if not covering or covering[0].holder != replica.me:
            return False
        # The hub must hear of each edit of a file that is never leased, to warn those who share it.
        if replica.room.never_leases(place.file):
            return False
        return (
            self._connection.is_current and not replica.interrupts and not self._handover_in.unchecked(place)
        )

    async def _judge_files(self, hook: HookEvent, places: list[TreePath], seconds: float) -> Reply:
        replica = self._connection.replica
        if replica.interrupts:
            return Reply(refusal=verdicts.describe_held(replica))
        if not self._connection.is_current:
            return self._let_through(hook, places, self._connection.problem)
        if verdicts.clashes(replica, _files(places)):
            places = await self._without_conflicts(places)
        if clashes := verdicts.clashes(replica, _files(places)):
            refused = [clash.file.text for clash in clashes[: limits.PATTERNS_IN_A_CLAIM]]
            self._outbox.post(ops.REPORT_REFUSAL, takes.Files(refused))
            return Reply(refusal=verdicts.describe_clashes(replica, clashes))
        if (reply := await self._handover_in.check(places)).refusal:
            return reply
        if not replica.may_lease:
            return Reply(context="Your person can only watch this agentroom, so this edit leases nothing.")
        if hook.command is not None and len(places) > limits.FILES_LEASED_BY_A_COMMAND:
            return reply
        return await self._lease(hook, places, seconds) or reply

    async def _lease(self, hook: HookEvent, places: list[TreePath], seconds: float) -> Reply | None:
        """None if the edit can go ahead with nothing more said."""
        try:
            for batch in _batches(verdicts.unheld(self._connection.replica, _files(places))):
                # A hub that has only just answered gets a fair chance to answer again.
                await self._connection.call(
                    ops.CLAIM_EDIT,
                    takes.Files(batch),
                    self._connection.hook_wait(max(seconds, HOOK_WAIT_SECONDS / 2)),
                )
        except Disconnected as away:
            return self._let_through(hook, places, str(away))
        except Refusal as refusal:
            if refusal.code != Code.LEASED:
                return self._let_through(hook, places, refusal.message)
            if len(await self._without_conflicts(places)) == len(places):
                return Reply(refusal=f"Nothing was changed. {refusal.message}")
        return None

    async def _without_conflicts(self, places: list[TreePath]) -> list[TreePath]:
        """Anyone may edit a path that git lists as unmerged, or a pull could trap them."""
        unmerged = {
            TreePath(tree.root, path) for tree in by_tree(places) for path in await self._trees.unmerged(tree)
        }
        self._after_call.excuse_conflicts(unmerged)
        return [place for place in places if place not in unmerged]

    def _let_through(self, hook: HookEvent, places: list[TreePath], problem: str) -> Reply:
        # What a command really changed is reported after it.
        if hook.command is None:
            for batch in _batches(_files(places)):
                self._outbox.post(ops.REPORT_EDITED, takes.ReportEdited(batch))
        warning = verdicts.describe_unchecked(
            self._connection.replica, _files(places), problem or "it did not answer"
        )
        return Reply(context=warning, warning=warning)


async def effects_of(hook: HookEvent) -> Effects:
    if hook.command is not None:
        return await asyncio.to_thread(read_command, hook.command, hook.cwd)
    writes = [Write(str(Path(hook.cwd, edit)), removes=False) for edit in hook.edits]
    only_reads = not (writes or hook.may_write)
    return Effects(writes, only_reads, opaque=hook.may_write, brings_in=False, speaks_as_person=False)


def forbidden_to_any_agent(trees: Trees, effects: Effects) -> str:
    """The refusal, if there is one. It needs no hub."""
    if effects.speaks_as_person:
        return verdicts.PERSON_ONLY
    return verdicts.OUR_FILES if touch_our_files(trees, effects.writes) else ""


def _files(places: list[TreePath]) -> list[Pattern]:
    return [place.file for place in places]


def _batches(files: list[Pattern]) -> Iterator[list[str]]:
    for start in range(0, len(files), limits.PATTERNS_IN_A_CLAIM):
        yield [file.text for file in files[start : start + limits.PATTERNS_IN_A_CLAIM]]
