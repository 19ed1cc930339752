"""Where a crew can hire, hiring an agent there, and letting one go."""

from typing import NamedTuple

from agentroom_hub.protocol.hiring import RUNNING, Hire, HostOffer, Runner
from agentroom_hub.protocol.records import WORKER, Task, at_least
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.crews.state import CrewState, Member
from agentroom_hub.room.hiring import hires, runners
from agentroom_hub.room.work import leases, task_updates


class Place(NamedTuple):
    runner: Runner
    host: HostOffer


def is_open(act: Act, state: CrewState, runner: Runner) -> bool:
    people, person = act.roster.people, state.crew.person
    are_members = all(
        name in people and at_least(people[name].tier, "member") for name in (person, runner.person)
    )
    return are_members and runners.is_open_to(act, runner, person)


def is_held_up(hire: Hire) -> bool:
    """Its login or its machine is at fault, so a further agent there would fare no better."""
    status = hire.status
    return status.state in ("limit reached", "signed out") or (
        status.state == "failed" and not status.started
    )


def places(act: Act, state: CrewState) -> list[Place]:
    """In the order in which the crew's person named them."""
    own = {member.key for member in state.members}
    closed = {
        (hire.runner, hire.host)
        for hire in state.hires.values()
        if is_held_up(hire) and not hire.retired_by and (hire.key in own or hire.status.state != "failed")
    }
    return [
        Place(runner, offer)
        for runner in state.machines
        if runner.online and is_open(act, state, runner)
        for host in state.crew.hosts
        for offer in runner.hosts
        if offer.name == host and not offer.problem and (runner.id, host) not in closed
    ]


def place_for_worker(act: Act, state: CrewState, task: Task) -> Place | None:
    """A machine with room, a host that has not failed at this task, and then the least used of each."""
    failed = {each.host for each in state.workers_of(task)}
    at_work = [member for member, _ in state.in_role(WORKER)]

    def load(place: Place) -> tuple[int, ...]:
        runner, host = place.runner, place.host.name
        running = sum(
            each.runner == runner.id and each.status.state in RUNNING for each in state.hires.values()
        )
        return (
            running >= runner.max_agents,
            host in failed,
            sum(each.runner == runner.id for each in at_work),
            sum(each.role == WORKER and each.host == host for each in state.members),
        )

    return min(places(act, state), key=load, default=None)


async def hire(
    act: Act, state: CrewState, place: Place, role: str, prompt: str, task: int | None = None
) -> Hire:
    """It may go past the machine's limit on agents, since the runner starts it only when there is room."""
    crew, host = state.crew, place.host.name
    model = place.host.cheap_model if crew.thrifty and role == WORKER else ""
    name = hires.next_name(act, role)
    hired = await hires.add(act, place.runner, name, host, crew.person, model=model, role=role, crew=crew)
    member = Member(
        key=hired.key,
        crew=crew.id,
        name=name,
        role=role,
        host=host,
        runner=hired.runner,
        task=task,
        hired_at=act.now,
    )
    act.put("crew_members", member)
    state.members.append(member)
    state.hires[hired.key] = hired
    await instruct(act, state, hired, prompt)
    return hired


async def instruct(act: Act, state: CrewState, hired: Hire, text: str) -> None:
    await hires.order(act, hired, "instruct", f"[agentroom] {text}", by=state.crew.person)


async def let_go(act: Act, state: CrewState, hired: Hire) -> None:
    """Its task and files are free at once. Its runner saves any work that has not landed."""
    if not hired.retired_by:
        hires.retire(act, hired, state.crew.person)
    act.write("DELETE FROM waits WHERE room = %(room)s AND agent = %(agent)s", agent=hired.name)
    await task_updates.give_up_all(act, hired.name)
    await leases.end(act, await leases.held_by(act, hired.name))


def record_spending(act: Act, runner: Runner) -> None:
    act.write(
        """UPDATE crew_members m
           SET tokens = (h.status ->> 'tokens')::bigint, cost = (h.status ->> 'cost')::double precision
           FROM hires h WHERE h.room = %(room)s AND h.runner = %(runner)s
             AND (m.room, m.key) = (h.room, h.key)
             AND (m.tokens < (h.status ->> 'tokens')::bigint
                  OR coalesce(m.cost, 0) < (h.status ->> 'cost')::double precision)""",
        runner=runner.id,
    )
