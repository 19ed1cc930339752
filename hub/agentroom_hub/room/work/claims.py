"""Claiming paths: by name, through a task, or by editing a file."""

import shlex
from collections import defaultdict
from functools import partial

from agentroom_hub import quotas
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import patterns, telling
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.leasebook import LeaseBook
from agentroom_hub.protocol.patterns import Pattern
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import HUB, Lease, Task
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act, Waitlisted
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import changes, leases, matching


@handles(ops.CLAIM_PATHS)
async def claim_paths(act: Act, given: takes.ClaimPaths) -> gives.Granted:
    held = await claim(act, act.me, given.paths, take_over=given.take_over)
    end = "They end with your task." if all(each.task for each in held) else "Release them when you are done."
    return gives.Granted(held, summary=f"You hold {leases.describe(held)}. {end}")


async def claim(
    act: Act, agent: str, paths: list[str], *, task: int | None = None, take_over: bool = False
) -> list[Lease]:
    """Leases all of the paths or none. Returns the leases on them, new or already held."""
    wanted = {patterns.fold(path): patterns.parse(path) for path in paths}
    project, most = act.roster.agents[agent].project, None if take_over else matching.A_FEW
    book = await leases.overlap_candidates(act, project, list(wanted.values()), most, for_agent=agent)
    held = {
        patterns.fold(lease.pattern): lease
        for lease in book
        if patterns.fold(lease.pattern) in wanted and _serves(lease, agent, task)
    }
    new = [pattern for text, pattern in wanted.items() if text not in held]
    abandoned = await _check_clashes(act, agent, new, book, take_over=take_over)
    await check_quotas(act, agent, len(new), ending=len(abandoned))
    adopted = [lease for lease in held.values() if task is not None and lease.task is None]
    for lease in adopted:
        lease.task = task
    leases.change(act, adopted)
    granted = leases.grant(act, agent, new, task=task)
    await _take_over(act, agent, abandoned)
    return [*held.values(), *granted]


async def check_quotas(act: Act, agent: str | None, more: int, *, ending: int = 0) -> None:
    """With no agent, only the room's limit counts."""
    for_agent, for_room = act.sql.quotas.max_agent_leases, act.sql.quotas.max_room_leases
    # A room that has never granted that many needs no count, which saves an edit a round trip.
    ever = act.counters.get("lease", 0) + more
    if not (more and (ever > for_agent > 0 or ever > for_room > 0)):
        return
    (held,) = await act.fetch(
        """SELECT count(*) FILTER (WHERE holder = %(agent)s) AS agent, count(*) AS room
           FROM leases WHERE room = %(room)s""",
        agent=agent,
    )
    cure = "Release some, or claim a folder in place of its files."
    if agent and held["agent"] + more > for_agent > 0:
        raise quotas.exceeded("max_agent_leases", f"An agent can hold {for_agent:,} leases. {cure}")
    if held["room"] - ending + more > for_room > 0:
        raise quotas.exceeded("max_room_leases", f"A room can have {for_room:,} leases. {cure}")


def _serves(lease: Lease, agent: str, task: int | None) -> bool:
    """Whether this lease, which has the claimed pattern, already gives the agent what it claims."""
    whole = not (lease.literal or lease.given_away)
    return whole and lease.holder == agent and (task is None or lease.task in (None, task))


async def _check_clashes(
    act: Act, agent: str, wanted: list[Pattern], book: LeaseBook, *, take_over: bool = False
) -> list[Lease]:
    """Refuses if another agent's lease overlaps, unless it can be taken over. Returns those to take over."""
    clashes = [(each, lease) for each in wanted for lease in book.against(agent, each)]
    if not clashes:
        return []
    away, submitted = await presence.away(act), await changes.waiting(act)
    # One submitted lease is enough to refuse the claim, so its holder is not offered as away.
    keeping = {lease.holder for _, lease in clashes if lease.crew or any(map(lease.lasts_for, submitted))}
    away = [agent for agent in away if agent not in keeping]
    if standing := [(each, lease) for each, lease in clashes if not (take_over and lease.holder in away)]:
        raise await _refusal(act, standing, away, submitted, take_over=take_over)
    return list({lease.id: lease for _, lease in clashes}.values())


async def _take_over(act: Act, agent: str, abandoned: list[Lease]) -> None:
    await leases.end(act, abandoned)
    for holder in sorted({lease.holder for lease in abandoned}):
        lost = leases.describe(lease for lease in abandoned if lease.holder == holder)
        text = f"While you were away, {agent} took over your lease on {lost}. Ask before you edit there."
        messages.notify(act, [holder], text, urgent=True)


async def _refusal(
    act: Act,
    clashes: list[tuple[Pattern, Lease]],
    away: list[str],
    submitted: list[Change],
    *,
    take_over: bool,
) -> Refusal:
    path, lease = min(clashes, key=lambda clash: clash[1].holder in away)
    if act.caller.agent is None:
        # A person who edits a claimed task's paths has no inbox to be told in.
        return Refusal(
            Code.LEASED,
            f"{code(path.text)} overlaps {code(lease.pattern)}, which {lease.holder} holds. "
            "Release that lease first, or choose other paths.",
            field="paths",
        )
    task = await act.row(Task, "SELECT * FROM tasks WHERE room = %(room)s AND id = %(id)s", id=lease.task)
    change = next(filter(lease.lasts_for, submitted), None)
    reason = telling.tell_leased(path.text, lease, task, away=lease.holder in away, change=change)
    if take_over and not (change or lease.crew):
        reason += f" take_over needs {act.room.away_minutes} minutes with no sign of life from the holder."
    if others := {other.id: other for _, other in clashes if other is not lease}:
        names = (f"{code(other.pattern)} ({other.holder})" for other in others.values())
        reason += f" Also in the way: {listed(names, 4)}."
    refused = list(dict.fromkeys(each for each, _ in clashes))
    return Waitlisted(Code.LEASED, reason, partial(leases.wait_for, wanted=refused, by_edit=path.literal))


def _exact(given: takes.Files) -> list[Pattern]:
    return [patterns.parse(file, literal=True) for file in given.files]


async def _leasable(act: Act, edited: list[Pattern]) -> list[Pattern]:
    """Leaves out the files that are never leased, and tells the caller who edited those before it."""
    rules = [Lease(id=id, pattern=each, holder=HUB) for id, each in enumerate(act.room.unleased)]
    book = await matching.book_for(act, rules, edited, 1)
    unleased = {patterns.fold(file.text): file for file in edited if book.covering(file)}
    if not unleased:
        return edited
    earlier = await act.fetch(
        """SELECT path, agent FROM unnest(%(paths)s::text[]) AS path
           JOIN last_editors ON file = md5(%(project)s || '/' || path)
           WHERE room = %(room)s AND agent <> %(me)s""",
        paths=list(unleased),
        project=act.project,
        me=act.me,
    )
    act.write(
        """INSERT INTO last_editors (room, file, agent)
           SELECT %(room)s, md5(%(project)s || '/' || unnest(%(paths)s::text[])), %(me)s
           ON CONFLICT (room, file) DO UPDATE SET agent = excluded.agent""",
        project=act.project,
        paths=list(unleased),
        me=act.me,
    )
    if earlier:
        shared = listed(f"{code(unleased[row['path']].text)} ({row['agent']})" for row in earlier)
        text = f"Another agent has also edited {shared}. Keep your change small, and pull before you push."
        messages.notify(act, [act.me], text)
    return [file for file in edited if patterns.fold(file.text) not in unleased]


@handles(ops.CLAIM_EDIT)
async def claim_edit(act: Act, given: takes.Files) -> gives.Granted:
    files = await _leasable(act, _exact(given))
    book = await leases.overlap_candidates(act, act.project, files)
    await _check_clashes(act, act.me, files, book)
    return gives.Granted(await _lease_free_files(act, files, book))


@handles(ops.REPORT_REFUSAL)
async def report_refusal(act: Act, given: takes.Files) -> gives.Done:
    await leases.wait_for(act, _exact(given), by_edit=True)
    return gives.Done()


@handles(ops.REPORT_EDITED)
async def report_edited(act: Act, given: takes.ReportEdited) -> gives.Granted:
    files = await _leasable(act, _exact(given))
    book = await leases.overlap_candidates(act, act.project, files)
    agents = act.roster.agents
    clashes: defaultdict[str, list[str]] = defaultdict(list)
    for file in files:
        against = book.against(act.me, file)
        # In a shared working tree, the change is most likely the holder's own.
        if against and not agents[act.me].shares_tree(agents[against[0].holder].tree):
            clashes[against[0].holder].append(file.text)
    for holder, theirs in clashes.items():
        _notify_of_clash(act, holder, theirs)
    return gives.Granted(await _lease_free_files(act, files, book) if given.lease else [])


def _notify_of_clash(act: Act, holder: str, files: list[str]) -> None:
    names = listed(map(code, files))
    first = shlex.quote(files[0])
    restore = code(f"git restore --staged --worktree -- {first}")
    # Codex's sandbox keeps `.git` read-only, and `git restore` writes there.
    in_a_sandbox = code(f"git show HEAD:{first} > {first}")
    messages.notify(
        act,
        [act.me],
        f"{names}, which {holder} holds, changed in your clone, and cannot be committed from there. If that "
        f"was you, ask {holder} to hand it over, or undo it: from the repository's root, {restore} (in a "
        f"sandbox, {in_a_sandbox}), or `rm` for a new file.{' Likewise for the rest.' if files[1:] else ''} "
        "If it was your user, leave it and tell them.",
    )
    messages.notify(
        act,
        [holder],
        f"{names}, which you hold, changed in {act.me}'s clone. A person may have saved it there. "
        f"Your copy is untouched, and {act.me} has been told.",
    )


async def _lease_free_files(act: Act, files: list[Pattern], book: LeaseBook) -> list[Lease]:
    free = {file.alternatives: file for file in files if not book.covering(file)}
    if not free:
        return []
    await check_quotas(act, act.me, len(free))
    # The files were presumably edited for the agent's current task, so their leases end with it.
    latest = await act.column(
        "SELECT max(id) FROM tasks WHERE room = %(room)s AND holder = %(me)s AND status = 'claimed'",
        me=act.me,
    )
    return leases.grant(act, act.me, free.values(), task=latest[0])
