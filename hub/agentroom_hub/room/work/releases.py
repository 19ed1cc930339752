"""Releasing whole leases or single files of a pattern, and handing them to another agent."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import path_lists, patterns
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import Pattern, fold
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import Lease
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import claims, leases


@dataclass
class _Release:
    # The leases that the caller gives up whole.
    whole: list[Lease]
    # Single files, each with the wider leases that it is taken out of.
    carved: dict[Pattern, list[Lease]] = field(default_factory=dict)

    @cached_property
    def names(self) -> str:
        paths = [*(lease.pattern for lease in self.whole), *(file.text for file in self.carved)]
        return listed(map(code, dict.fromkeys(paths)))


@handles(ops.RELEASE_PATHS)
async def release_paths(act: Act, given: takes.ReleasePaths) -> gives.Done:
    receiver = _receiver(act, given.to) if given.to else None
    if given.paths is None:
        release = _Release(await leases.held_by(act, act.me))
    else:
        release = await _plan(act, await _named(act, given.paths))
    if not release.names:
        held = await leases.held_by(act, act.me)
        return gives.Done(summary="Nothing was released." if held else "You held no leases.")
    _carve(act, release.carved)
    if receiver is None:
        await leases.delete(act, release.whole)
    else:
        await _hand_over(act, receiver, release)
    await leases.notify_waiters(act, {act.me})
    if receiver:
        return gives.Done(summary=f"Handed {release.names} to {receiver}.")
    freed = [*(lease.shape for lease in release.whole), *release.carved]
    still = await leases.describe_remaining(act, act.project, freed)
    return gives.Done(summary=f"Released {release.names}.{still}")


def _receiver(act: Act, name: str) -> str:
    agent = act.roster.writing_agent(name)
    if agent.name == act.me:
        raise Refusal(Code.INVALID, "`to` names you. Name the agent that is to have the files.")
    if agent.project != act.project:
        raise Refusal(
            Code.CONFLICT, f"{agent.name} works in project {agent.project}, which lacks your files."
        )
    return agent.name


async def _named(act: Act, entries: list[str]) -> list[Pattern]:
    """An entry is read as a list, unless it is the very name of something that is held or waited for."""
    unusual = [each for each in entries if not path_lists.is_plain(each)]
    known = unusual and await act.column(
        """SELECT pattern FROM leases WHERE room = %(room)s AND holder = %(me)s AND pattern = ANY(%(names)s)
           UNION SELECT pattern FROM waits WHERE room = %(room)s AND pattern = ANY(%(names)s)""",
        me=act.me,
        names=unusual,
    )
    lists = [each for each in entries if each not in known]
    named = await threads.run(act.room.id, path_lists.read, lists) if unusual else lists
    return list(map(patterns.parse, dict.fromkeys([*known, *named])))


async def _plan(act: Act, paths: list[Pattern]) -> _Release:
    files = [patterns.parse(path.text, literal=True) for path in paths]
    book = await leases.overlap_candidates(act, act.project, paths + files, holder=act.me)
    by_text = {fold(lease.pattern): lease for lease in book}
    whole: dict[int, Lease] = {}
    for path in paths:
        whole |= {lease.id: lease for lease in book.covering(path) if _lies_within(lease, path)}
        # A file with braces in its name does not match that name as a pattern.
        if namesake := by_text.get(fold(path.text)):
            whole[namesake.id] = namesake

    release = _Release(list(whole.values()))
    for path, file in zip(paths, files, strict=True):
        if path.single_path and (around := [each for each in book.covering(file) if each.id not in whole]):
            release.carved[file] = around
        elif fold(path.text) not in by_text and not any(each.id in whole for each in book.covering(path)):
            raise Refusal(
                Code.NOT_FOUND,
                f"{code(path.text)} is neither a lease of yours nor one file within one. "
                f"You hold {leases.describe(await leases.held_by(act, act.me)) or 'nothing'}.",
            )
    return release


def _lies_within(lease: Lease, path: Pattern) -> bool:
    """Whether `path`, which overlaps the lease, plainly names all of it."""
    text = fold(path.text)
    is_folder = text in (path.stem + "**", path.stem.removesuffix("/"))
    return (
        lease.literal or fold(lease.pattern) == text or (is_folder and lease.shape.stem.startswith(path.stem))
    )


def _carve(act: Act, carved: dict[Pattern, list[Lease]]) -> None:
    for file, around in carved.items():
        for lease in around:
            lease.given_away.append(file.text)
    leases.change(act, list({lease.id: lease for around in carved.values() for lease in around}.values()))


async def _hand_over(act: Act, receiver: str, release: _Release) -> None:
    theirs = {lease.id for lease in await leases.held_by(act, receiver)}
    carved = {fold(file.text) for file in release.carved}
    moving: list[Lease] = []
    ending: list[Lease] = []
    for lease in release.whole:
        # A file that goes back to its lender needs no lease of its own, and a carved one gets a new one.
        (ending if lease.lent_from in theirs or fold(lease.pattern) in carved else moving).append(lease)
    await leases.delete(act, ending)
    await _move(act, receiver, moving)
    await claims.check_quotas(act, None, len(release.carved))
    for lender, files in groupby(release.carved, key=lambda file: release.carved[file][0].id):
        leases.grant(act, receiver, files, lent_from=lender)
    update = leases.how_to_update(act, receiver)
    text = f"{act.me} has handed you {release.names}. {update} Release it when you are done."
    messages.notify(act, [receiver], text, wakes=True)


async def _move(act: Act, receiver: str, moving: list[Lease]) -> None:
    # A lease keeps its id as it moves, and with it its age and the files lent out of it.
    for lease in moving:
        lease.holder, lease.task = receiver, None
    leases.change(act, moving)
    book = await leases.overlap_candidates(act, act.project, [lease.shape for lease in moving], holder=act.me)
    for lease in moving:
        if kept := book.covering(lease.shape):
            raise Refusal(
                Code.CONFLICT,
                f"{code(lease.pattern)} overlaps {leases.describe(kept)}, which you would keep. "
                "Hand over both.",
            )
