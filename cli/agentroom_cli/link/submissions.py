"""What the link adds for an agent that submits its work: the git side, and the log of a failed run."""

import asyncio
import itertools
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from agentroom_cli.changes import catching_up, commit_message, submitting, uncommitted
from agentroom_cli.changes.submitting import NothingToSubmit
from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.base import Base
from agentroom_cli.git.trees import TreePath, Trees
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.new_agent import name_from
from agentroom_cli.link.hub.connection import Connection, Disconnected
from agentroom_cli.link.hub.landed import has_landed
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.link.session.turns import bytes_left_by, paragraphs
from agentroom_cli.waiting import within
from agentroom_hub.protocol import change_texts, quoting, telling
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.change_texts import how_to_submit
from agentroom_hub.protocol.crews import SubmitReport
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.landing import ListChanges, SubmitTask
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import LEAD, Task

# A claim or a `done` goes on with the base branch as it was last fetched, after this long.
_FETCH_SECONDS = 15
_LOG_SECONDS = 3


class _State(Struct):
    # The keys of the failed runs whose logs the agent has been given.
    logs_shown: list[str] = []


class Submissions(Part):
    def __init__(
        self, connection: Connection, trees: Trees, membership: Membership, saved: SavedState
    ) -> None:
        self._connection = connection
        self._trees = trees
        self._membership = membership
        self._state = saved.load(_State)
        # A host may call two tools at once, and git's index takes one writer.
        self._busy = asyncio.Lock()
        # The latest run's key, and its log. It may have to wait for a reply that has space for it.
        self._log = "", ""

    def state(self) -> _State:
        return self._state

    @property
    def _git(self) -> Git:
        return Git(self._membership.worktree if self._membership.config.hired else self._trees.latest)

    async def _base(self) -> Base:
        if (base := self._connection.replica.base) is None:
            raise CommandError("Nothing lands in this project.", "Push your work, and set your task to done.")
        found = await asyncio.to_thread(Base.named, self._trees.clone.root, base.branch)
        return found.for_crew(self._connection.replica.agent.crew_branch)

    async def _fresh_base(self) -> Base:
        base = await self._base()
        with suppress(CommandError, TimeoutError):
            await within(base.fetch(self._git), _FETCH_SECONDS)
        return base

    def _is_own(self, tree: Path, path: str) -> bool | None:
        """In a worktree that a person or other agents use too, leases say whose a file is."""
        replica, place = self._connection.replica, TreePath(tree, path)
        if self._membership.config.hired or not place.is_leasable:
            return None
        holders = {lease.holder for lease in replica.leases.covering(place.file)}
        if replica.me in holders:
            return True
        return False if any(replica.shares_tree(replica.agents[each].tree) for each in holders) else None

    async def _uncommitted(self, git: Git) -> tuple[list[str], list[str]]:
        return await uncommitted.split(git, partial(self._is_own, git.folder))

    async def prepare(self, given: SubmitTask) -> str:
        """Commits, pins and pushes, and fills in `given.work`. Gives what the agent should know of that."""
        await self._check_may_submit()
        replica = self._connection.replica
        held = [each for each in replica.tasks.values() if each.holder == replica.me]
        if given.id is None and len(held) == 1:
            given.id = held[0].id
        task = next((each for each in held if each.id == given.id), None)
        if given.id and not task:
            raise Refusal(Code.FORBIDDEN, f"Task #{given.id} is not yours. {self._instead_of(given.id)}")
        if replica.agent.crew and not task:
            raise Refusal(Code.FORBIDDEN, change_texts.ONLY_WORKERS_SUBMIT)
        async with self._busy:
            git, base = self._git, await self._base()
            await submitting.check_at_rest(git)
            own, rest = await self._uncommitted(git)
            said = await self._leave_base_branch(git, base, has_uncommitted=bool(own))
            said += await self._commit(git, own, task, given.note)
            is_hired = self._membership.config.hired
            left = (
                f" Left out, as not your work: {listed(map(code, rest), 6)}." if rest and not is_hired else ""
            )
            try:
                given.work = await submitting.prepare(git, self._trees.clone, base)
            except NothingToSubmit as error:
                raise CommandError(
                    error.problem + left, "If the task needed no change, set it to done."
                ) from None
        return said + left

    async def _check_may_submit(self) -> None:
        """Before anything is committed, although the hub checks again."""
        if not await self._connection.current(5):
            raise Disconnected(self._connection.problem)
        replica = self._connection.replica
        if replica.paused or not replica.may_lease:
            raise Refusal(Code.FORBIDDEN, telling.PAUSED if replica.paused else "You can only read here.")
        if replica.interrupts:
            raise Refusal(Code.UNSEEN, "An interrupt may change what you should submit. Call ack first.")

    async def prepare_report(self, given: SubmitReport) -> str:
        """For the lead of a crew that has a branch: fills in `given.work` with the whole of that."""
        await self._check_may_submit()
        replica, said = self._connection.replica, ""
        if replica.agent.role != LEAD or not replica.agent.crew_branch:
            return said
        async with self._busy:
            git, gathered = self._git, await self._base()
            await submitting.check_at_rest(git)
            await gathered.fetch(git)
            # A lead edits only to mend its change or to end a merge. Anything else of its own is scratch.
            if await git.commit_of("MERGE_HEAD") or any(
                each.delivers_crew and each.crew == replica.agent.crew for each in replica.changes.values()
            ):
                said = await self._commit(
                    git, (await self._uncommitted(git))[0], None, "Mend the crew's change"
                )
            await catching_up.include(git, gathered.label, await gathered.tip())
            try:
                given.work = await submitting.prepare(git, self._trees.clone, gathered.origin or gathered)
            except NothingToSubmit:
                given.is_empty = True
        return said

    def _instead_of(self, id: int) -> str:
        """Tasks and changes are numbered apart, and an agent has just read the number of its change."""
        replica = self._connection.replica
        if (change := replica.changes.get(id)) and change.author == replica.me:
            return f"To submit change {id} again, call {change_texts.how_to_resubmit(change)}."
        return "Claim it first."

    async def _commit(self, git: Git, own: list[str], task: Task | None, note: str) -> str:
        if await git.commit_of("MERGE_HEAD"):
            await uncommitted.commit(git, own, await commit_message.for_merge(git, note))
            # Most of its files are the other branch's, and naming them would alarm the agent.
            return " The merge is concluded."
        is_again = task and any(each.task == task.id for each in self._connection.replica.changes.values())
        subject = task.title if task and not (is_again and note) else ""
        await uncommitted.commit(git, own, commit_message.from_note(note, subject))
        return f" Committed {listed(map(code, own), 6)}." if own else ""

    async def _leave_base_branch(self, git: Git, base: Base, *, has_uncommitted: bool) -> str:
        """A new branch at the same commit changes no file."""
        if await git.branch() not in ("", base.branch):
            return ""
        if not has_uncommitted and await git.is_in("HEAD", await base.tip()):
            raise CommandError(f"You have nothing that {base.label} lacks.", "Set your task to done.")
        stem = (
            f"agentroom/{name_from(self._connection.replica.me)[:50] or 'agent'}-{self._trees.clone.id[:4]}"
        )
        for name in (f"{stem}-{number}" for number in itertools.count(1)):
            if not await git.commit_of(f"refs/heads/{name}"):
                break
        await git.run("switch", "--quiet", "--no-track", "--create", name)
        return f" You are now on the new branch {code(name)}."

    async def check_done(self, task: int) -> None:
        """Refuses if the agent has work that is neither on the base branch nor submitted."""
        replica = self._connection.replica
        holder = replica.tasks[task].holder if task in replica.tasks else None
        # Work in hand for one task does not keep the agent from closing another that nobody holds.
        is_busy = any(each.holder == replica.me for each in replica.tasks.values())
        if not replica.submits or not (holder == replica.me or (holder is None and not is_busy)):
            return
        git, base = self._git, await self._fresh_base()
        head = await git.commit_of("HEAD")
        is_safe = (
            await git.is_in(head, await base.tip())
            or any(each.commit == head for each in replica.changes.values())
            or await has_landed(self._connection, head)
        )
        if (own := (await self._uncommitted(git))[0]) or not is_safe:
            work = f"uncommitted changes to {listed(map(code, own), 4)}" if own else "commits"
            raise Refusal(
                Code.CONFLICT,
                f"You have {work} that {code(base.label)} lacks. Call {how_to_submit(task)} instead: "
                "the task is done when that has landed.",
            )

    async def after_claim(self, task: int) -> str:
        """So that the task starts from a base that has the work on which it depends."""
        if not self._connection.replica.submits:
            return ""
        try:
            async with self._busy:
                start = await self._start_from_base(self._git, await self._fresh_base())
        except (CommandError, Disconnected) as error:
            start = f"Your worktree could not be compared with the base branch. {error}"
        return f"\n{start} When it is finished, call {how_to_submit(task)}.".replace("\n ", "\n")

    async def _start_from_base(self, git: Git, base: Base) -> str:
        tip, label = await base.tip(), code(base.label)
        if self._membership.config.hired:
            landed = partial(has_landed, self._connection)
            if moved := await catching_up.start_afresh(git, base.label, tip, landed):
                return moved
            return "" if await git.is_in(tip, "HEAD") else f"Your branch lacks the latest {label}."
        replica = self._connection.replica
        if sum(each.holder == replica.me for each in replica.tasks.values()) == 1:
            await uncommitted.note_leftovers(git)
        if await git.commit_of("HEAD") == tip:
            return ""
        return f"Unless you have begun, start from {label}: `git switch --no-track -c NAME {base.label}`."

    async def answer_hook(self, hook: HookEvent, reply: Reply) -> None:
        """The hub stores no log, so the message that says a run has failed cannot hold it."""
        if (
            hook.kind not in ("start", "prompt", "before_tool")
            or hook.subagent
            or not self._connection.is_current
        ):
            return
        replica, shown = self._connection.replica, self._state.logs_shown
        for change in list(replica.changes.values()):
            run = change.failed_run
            if (
                run
                and run.key not in shown
                and change.author == replica.me
                and change.stage in ("review", "returned")
            ):
                if self._log[0] != run.key:
                    self._log = run.key, await self._log_of(change.id)
                text = self._log[1]
                if quoting.size(text) <= bytes_left_by(paragraphs(reply.refusal, reply.context)):
                    reply.context = paragraphs(reply.context, text)
                    shown[:] = [*shown[-20:], run.key]
                return

    async def _log_of(self, change: int) -> str:
        """Empty if it cannot be had. The agent has been told how to ask for it."""
        with suppress(Disconnected, Refusal):
            found = await self._connection.call(ops.LIST_CHANGES, ListChanges(change), _LOG_SECONDS)
            return found.log and f"Your change {change} failed its tests. {change_texts.tell_log(found.log)}"
        return ""
