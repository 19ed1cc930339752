"""Handing files over: decides when the hub is told where in git this agent has left them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct, field

from agentroom_cli.git import locate
from agentroom_cli.git.checkout import Checkout
from agentroom_cli.git.locate import Base
from agentroom_cli.git.trees import TreePath, Trees, by_tree
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.waiting import is_set_within
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.arguments import HandOver
from agentroom_hub.protocol.leasebook import LeaseBook
from agentroom_hub.protocol.patterns import Pattern, fold
from agentroom_hub.protocol.records import Handover, Lease

# A person's push passes no hook, so it is looked for.
_POLL_SECONDS = 3


class Bases(Struct):
    # By path, from each file's first edit until it is pushed or no longer ours.
    files: dict[str, Base] = {}
    # By id, for the leases on patterns, under which files can also change without our seeing it.
    leases: dict[int, Base] = {}


class _State(Struct):
    bases: Bases = field(default_factory=Bases)


class HandoverOut(Part):
    def __init__(self, connection: Connection, outbox: Outbox, trees: Trees, saved: SavedState) -> None:
        self.bases = saved.load(_State).bases
        self._connection = connection
        self._outbox = outbox
        self._trees = trees
        self._due = asyncio.Event()
        self._busy = asyncio.Lock()
        self._noting: set[asyncio.Task[None]] = set()

    def state(self) -> _State:
        return _State(self.bases)

    @property
    def held(self) -> list[Lease]:
        return [
            lease for lease in self._connection.replica.leases if lease.holder == self._connection.replica.me
        ]

    def editing(self, places: list[TreePath]) -> None:
        """Notes where each file's change starts from. A handover waits for that, and an edit need not."""
        self._noting.add(noting := asyncio.create_task(self._note_bases(places)))
        noting.add_done_callback(self._noting.discard)

    async def _note_bases(self, places: list[TreePath]) -> None:
        new = await self._trees.shared([each for each in places if each.path not in self.bases.files])
        for checkout, paths in by_tree(new).items():
            head = await self._trees.head(checkout)
            for path in paths:
                self.started_from(TreePath(checkout.root, path), head)

    async def noted(self) -> None:
        if self._noting:
            await asyncio.wait(self._noting)

    def started_from(self, place: TreePath, commit: str) -> None:
        # A name that the room has to respell could not be found again in a teammate's history.
        if place.file.text == place.path:
            self.bases.files.setdefault(place.path, Base(str(place.tree), commit, int(time.time())))

    async def note_leases(self) -> None:
        ids = {lease.id for lease in self.held if not lease.literal}
        bases = self.bases.leases
        for ended in bases.keys() - ids:
            del bases[ended]
        if new := ids - bases.keys():
            tree = self._trees.latest
            bases |= dict.fromkeys(new, Base(str(tree), await Checkout(tree).head(), int(time.time())))

    async def hand_over(
        self, leases: list[Lease], task: int | None = None, only: list[Pattern] | None = None
    ) -> bool:
        """Records what changed under leases that are about to end. Says whether all of it is pushed."""
        await self.noted()
        async with self._busy:
            book = LeaseBook(leases)
            files = {
                path: base
                for path, base in (await self._changed_under(leases) | self.bases.files).items()
                if (place := TreePath(Path(base.tree), path)).is_leasable
                and book.covering(place.file)
                and (only is None or any(map(place.file.overlaps, only)))
            }
            reports = await self._describe(files)
            if task and not reports:
                # Its files may all have been pushed, and so handed over, already.
                checkout = Checkout(self._trees.latest)
                reports = [await locate.locate(checkout, await checkout.head(), [])]
            for report in reports:
                report.task = task
                self._post(report, files)
            return all(file.reach == "pushed" for report in reports for file in report.files)

    async def _changed_under(self, leases: list[Lease]) -> dict[str, Base]:
        """Every file that has changed since one of these leases began."""
        files: dict[str, Base] = {}
        for base in {self.bases.leases[lease.id] for lease in leases if lease.id in self.bases.leases}:
            checkout = self._checkout(base)
            files |= dict.fromkeys(await checkout.changed_since(base.commit) | await checkout.dirty(), base)
        return files

    def schedule_scan(self) -> None:
        self._due.set()

    async def run(self) -> None:
        tips = ""
        while True:
            await is_set_within(self._due, _POLL_SECONDS)
            asked = self._due.is_set()
            self._due.clear()
            # Until the outbox is empty, the replica lacks the leases and handovers that wait in it.
            await self._outbox.sent()
            await self.note_leases()
            if self.bases.files:
                tips, earlier = await Checkout(self._trees.clone.root).remote_tips(), tips
                if asked or tips != earlier:
                    async with self._busy:
                        await self._follow_up()

    async def _follow_up(self) -> None:
        """Ends the lease of an edited file once it is pushed, and updates a handover that was not."""
        own = LeaseBook(self.held)
        by_task: defaultdict[int | None, dict[str, Base]] = defaultdict(dict)
        left: dict[str, Handover] = {}
        for path, base in list(self.bases.files.items()):
            leases = own.covering(TreePath(Path(base.tree), path).file)
            if taken_by_edit := next((lease for lease in leases if lease.literal), None):
                by_task[taken_by_edit.task][path] = base
            elif leases:
                continue
            elif handover := self._left_unpushed(path):
                by_task[handover.task][path], left[path] = base, handover
            elif self._connection.is_current and not self._outbox.pending:
                del self.bases.files[path]
        for task, files in by_task.items():
            # If one that was handed over has since been put back as it was, that is news too.
            for report in await self._describe(files, always=left):
                report.files = [
                    file
                    for file in report.files
                    if file.reach == "pushed" or (file.path in left and file.reach != left[file.path].reach)
                ]
                if report.files:
                    report.task, report.release = task, await self._push_ends_leases(report.commit)
                    self._post(report, files)

    async def _push_ends_leases(self, commit: str) -> bool:
        """Those of an agent that submits last until its work is on the base branch."""
        replica = self._connection.replica
        if not (replica.submits and replica.base):
            return True
        return replica.base.branch in await Checkout(self._trees.clone.root).remote_branches_with(commit)

    def _left_unpushed(self, path: str) -> Handover | None:
        replica = self._connection.replica
        handover = replica.handovers.get(fold(path))
        return handover if handover and handover.agent == replica.me and handover.reach != "pushed" else None

    async def _describe(self, files: dict[str, Base], always: Collection[str] = ()) -> list[HandOver]:
        trees: defaultdict[Checkout, dict[str, Base]] = defaultdict(dict)
        for path, base in files.items():
            trees[self._checkout(base)][path] = base
        return [each for tree, bases in trees.items() for each in await locate.describe(tree, bases, always)]

    def _checkout(self, base: Base) -> Checkout:
        """The branches of a linked worktree outlive it."""
        tree = Path(base.tree)
        return Checkout(tree if tree.is_dir() else self._trees.clone.root)

    def _post(self, report: HandOver, bases: dict[str, Base]) -> None:
        self._outbox.post(ops.HAND_OVER, report)
        for file in report.files:
            if file.reach == "pushed":
                self.bases.files.pop(file.path, None)
            elif file.path in bases:
                self.bases.files[file.path] = bases[file.path]
