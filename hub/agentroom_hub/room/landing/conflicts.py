"""The conflicts that runners see ahead. Both sides are told of each file once."""

import hashlib

import msgspec
from msgspec import Struct

from agentroom_hub.protocol import limits
from agentroom_hub.protocol.change_texts import how_to_submit
from agentroom_hub.protocol.changes import BaseBranch, Conflict
from agentroom_hub.protocol.frames import HiresChanged
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import RUNNER_PREFIX
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import changes


class Outlook(Struct):
    conflicts: list[Conflict]
    # For each runner that is online and cannot look: its name, and why.
    blind: list[str]


class _Found(Struct):
    name: str
    conflicts: list[Conflict]
    blind: str


async def ahead(act: Act) -> Outlook:
    """What the runners that are online have found. Two may well have found the same."""
    found = await act.rows(
        _Found,
        """SELECT r.name, r.conflicts, r.blind FROM runners r
           JOIN signs_of_life s ON (s.room, s.name) = (r.room, %(prefix)s || r.id)
           WHERE r.room = %(room)s AND s.connected_until > now() ORDER BY r.name""",
        prefix=RUNNER_PREFIX,
    )
    by_sides = {(each.one, each.other): each for runner in found for each in runner.conflicts}
    blind = [f"{each.name}: {each.blind}" for each in found if each.blind]
    return Outlook(list(by_sides.values())[: limits.CONFLICTS], blind)


async def record(act: Act, runner: Runner, base: BaseBranch, found: list[Conflict], blind: str) -> None:
    act.write(
        "UPDATE runners SET conflicts = %(found)s, blind = %(blind)s WHERE room = %(room)s AND id = %(id)s",
        found=msgspec.json.encode(found).decode(),
        blind=blind,
        id=runner.id,
    )
    act.announce(HiresChanged())
    for conflict in found:
        if files := await _untold(act, conflict):
            await _notify(act, base, conflict, listed(map(code, files), 4))


async def _untold(act: Act, conflict: Conflict) -> list[str]:
    paths = {hashlib.sha256(path.encode()).hexdigest(): path for path in conflict.files}
    new = await act.column(
        """INSERT INTO told_conflicts SELECT %(room)s, %(one)s, %(other)s, unnest(%(files)s::text[])
           ON CONFLICT DO NOTHING RETURNING file""",
        one=conflict.one,
        other=conflict.other,
        files=list(paths),
    )
    return [paths[each] for each in new]


async def _notify(act: Act, base: BaseBranch, conflict: Conflict, files: str) -> None:
    if conflict.other:
        for agent, other in ((conflict.one, conflict.other), (conflict.other, conflict.one)):
            text = (
                f"Your work and {other}'s conflict in {files}. Whichever lands second comes back to be "
                "merged. To avoid that, move or shrink your edit there."
            )
            messages.notify(act, [agent], text)
        return
    if (worker := act.roster.agents.get(conflict.one)) and worker.crew_branch:
        # Its crew's branch meets the base branch only at the end, and then the lead is told.
        return
    in_review = (each for each in await changes.open_ones(act, base.project) if each.stage == "review")
    change = next((each for each in in_review if each.author == conflict.one), None)
    cure = f"then call {how_to_submit(change.task)} again" if change else "before you submit"
    text = (
        f"Your work conflicts with the base branch {code(base.branch)} in {files}. Unless your worktree has "
        f"its latest commit already, fetch and merge that. Resolve the conflict, {cure}."
    )
    messages.notify(act, [conflict.one], text, wakes=change is not None)


def forget(act: Act, name: str) -> None:
    """Its next work is another matter."""
    act.write("DELETE FROM told_conflicts WHERE room = %(room)s AND %(name)s IN (one, other)", name=name)
