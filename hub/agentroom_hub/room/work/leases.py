"""The leases that stand, how they begin and end, and who is waiting on them."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, patterns
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.leasebook import LeaseBook
from agentroom_hub.protocol.patterns import Pattern, fold
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import Agent, Lease
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import matching

_REMARKED_ON = 20


class Wait(Struct):
    id: int
    agent: str
    pattern: str
    literal: bool
    holder: str

    @property
    def shape(self) -> Pattern:
        return patterns.parse(self.pattern, literal=self.literal)


def describe(leases: Iterable[Lease | Wait]) -> str:
    return listed(code(lease.pattern) for lease in leases)


async def describe_remaining(act: Act, project: str, released: list[Pattern]) -> str:
    """Names the leases that still cover some of what was just released, which is therefore not free."""
    # A remark need not be complete, so it costs the same for any release.
    released = released[:_REMARKED_ON]
    book = await overlap_candidates(act, project, released, matching.A_FEW)
    remaining = {lease.id: lease for each in released for lease in book.covering(each)}
    names = listed((f"{code(lease.pattern)} ({lease.holder})" for lease in remaining.values()), 4)
    return f" Files there are still leased under {names}." if names else ""


def how_to_update(act: Act, agent: str) -> str:
    """For an agent that gets a file from another. Only its link can tell which git command will work."""
    if act.roster.agents[agent].host_name == "other":
        return "Get its latest version through git before you edit it."
    return "Go ahead: if your copy is out of date, your first edit says what to run."


async def by_id(act: Act, id: int) -> Lease:
    lease = await act.row(Lease, "SELECT * FROM leases WHERE room = %(room)s AND id = %(id)s", id=id)
    if lease is None:
        raise Refusal(Code.NOT_FOUND, f"There is no lease {id}. It may have ended already.")
    return lease


async def all_of(
    act: Act, project: str | None = None, offset: int = 0, most: int | None = None, *, crew: int | None = None
) -> list[Lease]:
    """Those that bind an agent of `crew`."""
    query = """SELECT * FROM leases WHERE room = %(room)s AND project = coalesce(%(project)s, project)
               AND (crew = %(crew)s) IS NOT TRUE ORDER BY id LIMIT %(limit)s OFFSET %(offset)s"""
    return await act.rows(Lease, query, project=project, crew=crew, limit=most, offset=offset)


async def held_by(act: Act, agent: str) -> list[Lease]:
    """Less those that a lead only keeps for its crew."""
    query = "SELECT * FROM leases WHERE room = %(room)s AND holder = %(agent)s AND crew IS NULL ORDER BY id"
    return await act.rows(Lease, query, agent=agent)


async def kept_for(act: Act, crew: int) -> list[Lease]:
    query = "SELECT * FROM leases WHERE room = %(room)s AND crew = %(crew)s ORDER BY id"
    return await act.rows(Lease, query, crew=crew)


async def keep_for_crew(act: Act, lead: Agent, ending: list[Lease]) -> None:
    """Until the crew's branch lands, anyone outside would edit an old copy of these files."""
    kept = {fold(each.pattern) for each in await kept_for(act, lead.crew or 0)}
    new = {fold(each.pattern): each.shape for each in ending if fold(each.pattern) not in kept}
    grant(act, lead.name, new.values(), crew=lead.crew)


async def overlap_candidates(
    act: Act,
    project: str | None,
    wanted: list[Pattern],
    most: int | None = None,
    *,
    holder: str | None = None,
    for_agent: str | None = None,
) -> LeaseBook:
    """Every lease in the project, or in any, that could overlap one of these. The rest are not read.

    It has only those that bind `for_agent`, or else the caller.
    """
    crew = act.roster.agents[for_agent].crew if for_agent else act.crew
    found = (lease for lease in await matching.read_near(act, wanted) if lease.binds(crew))
    ours = [lease for lease in found if project in (None, lease.project) and holder in (None, lease.holder)]
    return await matching.book_for(act, ours, wanted, most)


@handles(ops.LIST_LEASES)
async def list_leases(act: Act, given: takes.ListLeases) -> gives.Leases:
    if not given.path:
        return gives.Leases(await all_of(act, act.default_project, given.offset, given.limit, crew=act.crew))
    wanted = patterns.parse(given.path)
    book = await overlap_candidates(act, act.default_project, [wanted])
    return gives.Leases(book.covering(wanted)[given.offset :][: given.limit])


def grant(
    act: Act,
    holder: str,
    wanted: Iterable[Pattern],
    *,
    task: int | None = None,
    lent_from: int | None = None,
    crew: int | None = None,
) -> list[Lease]:
    leases = [
        Lease(
            id=act.next_id("lease"),
            pattern=each.text,
            literal=each.literal,
            holder=holder,
            task=task,
            lent_from=lent_from,
            project=act.roster.agents[holder].project,
            crew=crew,
        )
        for each in wanted
    ]
    _store(act, events.LeasesTaken(leases))
    return leases


def change(act: Act, leases: list[Lease]) -> None:
    _store(act, events.LeasesChanged(leases))


def _store(act: Act, event: events.LeaseEvent) -> None:
    if event.leases:
        act.put_all("leases", event.leases, stem=[lease.shape.stem for lease in event.leases])
        act.emit(event)


async def end(act: Act, leases: list[Lease]) -> None:
    await delete(act, leases)
    await notify_waiters(act, {lease.holder for lease in leases})


async def delete(act: Act, leases: list[Lease]) -> None:
    """As `end`, but leaves `notify_waiters` to the caller, which may grant the paths again first."""
    if not leases:
        return
    act.write(
        "DELETE FROM leases WHERE room = %(room)s AND id = ANY(%(ids)s)", ids=[lease.id for lease in leases]
    )
    act.emit(events.LeasesEnded(leases))
    if lent := [lease for lease in leases if lease.lent_from]:
        await _give_back(act, lent)


async def _give_back(act: Act, lent: list[Lease]) -> None:
    query = "SELECT * FROM leases WHERE room = %(room)s AND id = ANY(%(ids)s) ORDER BY id"
    lenders = await act.rows(Lease, query, ids=[lease.lent_from for lease in lent])
    book = await overlap_candidates(act, lent[0].project, [lease.shape for lease in lent])
    for lender in lenders:
        # A file that another agent has come to hold stays out, or the older lease would shut that agent out.
        back = {
            fold(lease.pattern): lease
            for lease in lent
            if lease.lent_from == lender.id and not book.against(lender.holder, lease.shape)
        }
        if back:
            lender.given_away = [file for file in lender.given_away if fold(file) not in back]
            change(act, [lender])
            text = f"{describe(back.values())} is yours again. {how_to_update(act, lender.holder)}"
            messages.notify(act, [lender.holder], text)


async def wait_for(act: Act, wanted: list[Pattern], *, by_edit: bool) -> None:
    """Remembers that the caller was refused these, and tells two agents that are waiting on each other."""
    book = await overlap_candidates(act, act.project, wanted, matching.A_FEW)
    waits = await act.rows(
        Wait, "SELECT * FROM waits WHERE room = %(room)s AND %(me)s IN (agent, holder)", me=act.me
    )
    known = {(wait.pattern, wait.holder) for wait in waits if wait.agent == act.me}
    refused = [(each, against[0].holder) for each in wanted if (against := book.against(act.me, each))]
    if not refused:
        free = listed(code(each.text) for each in wanted)
        messages.notify(act, [act.me], f"{free} is free now. {how_to_update(act, act.me)}", wakes=True)
    new = [(each, holder) for each, holder in refused if (each.text, holder) not in known]
    if new:
        act.put_all(
            "waits", [Wait(act.next_id("wait"), act.me, each.text, each.literal, by) for each, by in new]
        )
    if by_edit and new:
        act.emit(events.EditRefused(new[0][0].text, new[0][1]))
    for holder in {holder for _, holder in new} - {holder for _, holder in known}:
        if theirs := [wait for wait in waits if wait.agent == holder]:
            ours = listed(code(each.text) for each, held_by in new if held_by == holder)
            standoff = (
                f"{act.me} and {holder} are waiting on each other: {act.me} for {ours}, and {holder} for "
                f"{describe(theirs)}. One of you should hand a file over, with release_paths(paths, to)."
            )
            messages.notify(act, [act.me, holder], standoff, wakes=True)


async def notify_waiters(act: Act, holders: set[str]) -> None:
    """Tells each agent that was waiting on these holders which of its paths are now free."""
    if not holders:
        return
    waits = await act.rows(
        Wait, "SELECT * FROM waits WHERE room = %(room)s AND holder = ANY(%(holders)s)", holders=list(holders)
    )
    by_crew: defaultdict[int | None, list[Wait]] = defaultdict(list)
    for wait in waits:
        by_crew[act.roster.agents[wait.agent].crew].append(wait)
    for alike in by_crew.values():
        await _settle_waits(act, alike)


async def _settle_waits(act: Act, waits: list[Wait]) -> None:
    """Of agents whom the same leases bind."""
    # One act ends the leases of one project, and an agent waits only on its own.
    first, shapes = act.roster.agents[waits[0].agent], [wait.shape for wait in waits]
    book = await overlap_candidates(act, first.project, shapes, matching.A_FEW, for_agent=first.name)
    freed: defaultdict[str, list[Wait]] = defaultdict(list)
    moved: defaultdict[tuple[str, str], list[Wait]] = defaultdict(list)
    ended = []
    for wait in waits:
        if against := book.against(wait.agent, wait.shape):
            if against[0].holder != wait.holder:
                moved[wait.agent, against[0].holder].append(wait)
            continue
        ended.append(wait.id)
        # If the waiter now holds the path itself, it knows already.
        if not book.covering(wait.shape):
            freed[wait.agent].append(wait)
    act.write("DELETE FROM waits WHERE room = %(room)s AND id = ANY(%(ids)s)", ids=ended)
    for (agent, holder), theirs in moved.items():
        # The choice to let it wait was made for the earlier holder.
        act.write(
            """UPDATE waits SET holder = %(holder)s, dismissed = false
               WHERE room = %(room)s AND id = ANY(%(ids)s)""",
            holder=holder,
            ids=[wait.id for wait in theirs],
        )
        messages.notify(act, [holder], f"{agent} waits for {describe(theirs)}, which you hold.")
    for agent, theirs in freed.items():
        text = f"{describe(theirs)} is free now. {how_to_update(act, agent)}"
        messages.notify(act, [agent], text, wakes=True)
