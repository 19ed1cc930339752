"""The first guard: before a tool call, a verdict on the files that it plainly changes."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from agentroom_cli import clock
from agentroom_cli.git.trees import Place, Trees, by_tree
from agentroom_cli.hosts.events import Moment, Reply
from agentroom_cli.link.guards import verdicts
from agentroom_cli.link.guards.after_call import Aftermath
from agentroom_cli.link.guards.handover_in import Receiving
from agentroom_cli.link.guards.handover_out import Giving
from agentroom_cli.link.guards.write_targets import find_targets
from agentroom_cli.link.hub.connection import PATIENCE_SECONDS, HubAway, Uplink
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.shell import Write, read_command
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import Pattern

# Hosts give up on a hook after 10 s, and say nothing of it.
_GIVE_UP_SECONDS = 6


class Guard:
    def __init__(
        self,
        uplink: Uplink,
        outbox: Outbox,
        trees: Trees,
        aftermath: Aftermath,
        giving: Giving,
        receiving: Receiving,
    ) -> None:
        self._uplink = uplink
        self._outbox = outbox
        self._trees = trees
        self._aftermath = aftermath
        self._giving = giving
        self._receiving = receiving

    async def judge(self, moment: Moment) -> Reply:
        try:
            return await asyncio.wait_for(self._judge(moment), _GIVE_UP_SECONDS)
        except TimeoutError:
            return Reply(warning="agentroom: git is not answering, so this call goes ahead unchecked.")

    async def _judge(self, moment: Moment) -> Reply:
        started = clock.now()
        await self._uplink.current(PATIENCE_SECONDS)
        patience = PATIENCE_SECONDS - (clock.now() - started)
        if self._uplink.dismissed:
            return Reply(warning=f"agentroom: {self._uplink.trouble}" if moment.edits else "")
        if self._uplink.replica.paused and (moment.edits or moment.command is not None):
            return Reply(refusal=verdicts.PAUSED)
        if moment.command is None:
            writes = [Write(str(Path(moment.cwd, edit)), removes=False) for edit in moment.edits]
            return await self._judge_writes(moment, writes, patience)
        effects = await asyncio.to_thread(read_command, moment.command, moment.cwd)
        if effects.speaks_as_person:
            return Reply(refusal=verdicts.NOT_YOURS_TO_SAY)
        reply = await self._judge_writes(moment, effects.writes, patience)
        if not reply.refusal:
            self._aftermath.expect(moment, effects)
            # Unlike an edit, it may commit, and so move the point from which a file's change counts.
            await self._giving.noted()
        return reply

    async def _judge_writes(self, moment: Moment, writes: list[Write], patience: float) -> Reply:
        places, touches_our_files = await find_targets(self._trees, writes)
        if touches_our_files:
            return Reply(refusal=verdicts.OUR_FILES)
        if not places:
            return Reply()
        reply = Reply()
        # Whether git ignores a file changes nothing when it is ours, so the agent need not wait for git.
        if not all(map(self._is_plainly_ours, places)) and (shared := await self._trees.shared(places)):
            reply = await self._judge_files(moment, shared, patience)
        if not reply.refusal:
            self._giving.editing(places)
        return reply

    def _is_plainly_ours(self, place: Place) -> bool:
        replica = self._uplink.replica
        covering = replica.leases.covering(place.file)
        if not covering or covering[0].holder != replica.me:
            return False
        # The hub must hear of each edit of a file that is never leased, to warn those who share it.
        if replica.room.never_leases(place.file):
            return False
        return self._uplink.is_current and not replica.interrupts and not self._receiving.unchecked(place)

    async def _judge_files(self, moment: Moment, places: list[Place], patience: float) -> Reply:
        replica = self._uplink.replica
        if replica.interrupts:
            return Reply(refusal=verdicts.tell_held(replica))
        if not self._uplink.is_current:
            return self._let_through(moment, places, self._uplink.trouble)
        if verdicts.clashes(replica, _files(places)):
            places = await self._without_conflicts(places)
        if clashes := verdicts.clashes(replica, _files(places)):
            refused = [clash.file.text for clash in clashes[: limits.PATTERNS_IN_A_CLAIM]]
            self._outbox.post(ops.REPORT_REFUSAL, takes.Files(refused))
            return Reply(refusal=verdicts.tell_clashes(replica, clashes))
        if (reply := await self._receiving.check(places)).refusal:
            return reply
        if not replica.may_lease:
            return Reply(context="Your person can only watch this agentroom, so this edit leases nothing.")
        if moment.command is not None and len(places) > limits.FILES_LEASED_BY_A_COMMAND:
            return reply
        return await self._lease(moment, places, patience) or reply

    async def _lease(self, moment: Moment, places: list[Place], patience: float) -> Reply | None:
        """None if the edit can go ahead with nothing more said."""
        try:
            for batch in _batches(verdicts.unheld(self._uplink.replica, _files(places))):
                # A hub that has only just answered gets a fair chance to answer again.
                await self._uplink.call(
                    ops.CLAIM_EDIT, takes.Files(batch), max(patience, PATIENCE_SECONDS / 2)
                )
        except HubAway as away:
            return self._let_through(moment, places, str(away))
        except Refusal as refusal:
            if refusal.code != Code.LEASED:
                return self._let_through(moment, places, refusal.message)
            if len(await self._without_conflicts(places)) == len(places):
                return Reply(refusal=f"Nothing was changed. {refusal.message}")
        return None

    async def _without_conflicts(self, places: list[Place]) -> list[Place]:
        """Anyone may edit a path that git lists as unmerged, or a pull could trap them."""
        unmerged = {
            Place(tree.root, path) for tree in by_tree(places) for path in await self._trees.unmerged(tree)
        }
        self._aftermath.excuse_conflicts(unmerged)
        return [place for place in places if place not in unmerged]

    def _let_through(self, moment: Moment, places: list[Place], trouble: str) -> Reply:
        # What a command really changed is reported after it.
        if moment.command is None:
            for batch in _batches(_files(places)):
                self._outbox.post(ops.REPORT_EDITED, takes.ReportEdited(batch))
        warning = verdicts.tell_unchecked(
            self._uplink.replica, _files(places), trouble or "it did not answer"
        )
        return Reply(context=warning, warning=warning)


def _files(places: list[Place]) -> list[Pattern]:
    return [place.file for place in places]


def _batches(files: list[Pattern]) -> Iterator[list[str]]:
    for start in range(0, len(files), limits.PATTERNS_IN_A_CLAIM):
        yield [file.text for file in files[start : start + limits.PATTERNS_IN_A_CLAIM]]
