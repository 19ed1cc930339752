"""Runners: opening one, finding one, and who may use it."""

import itertools

import msgspec

from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import HiresChanged, RunnerHasWork
from agentroom_hub.protocol.hiring import EVERYONE, OpenRunner, Runner, RunnerOpened
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.protocol.records import RUNNER_PREFIX, at_least
from agentroom_hub.room.core import presence, tokens
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import bases

START_ONE = "Run `agentroom up` in a clone of the project."


async def all_of(act: Act) -> list[Runner]:
    return await act.rows(
        Runner,
        """SELECT r.*, s.connected_until > now() AS online FROM runners r
           JOIN signs_of_life s ON (s.room, s.name) = (r.room, %(prefix)s || r.id)
           WHERE r.room = %(room)s ORDER BY r.name""",
        prefix=RUNNER_PREFIX,
    )


async def in_project(act: Act, project: str) -> list[Runner]:
    return [each for each in await all_of(act) if each.project == project]


async def by_id(act: Act, id: str) -> Runner:
    return next(each for each in await all_of(act) if each.id == id)


def is_open_to(act: Act, runner: Runner, person: str) -> bool:
    """Whether the person may hire, prompt and read conversations there. Owning the room is not enough."""
    return person == runner.person or (
        person in runner.open_to and at_least(act.roster.people[person].tier, "member")
    )


def check_open(act: Act, runner: Runner) -> None:
    if not is_open_to(act, runner, act.me):
        raise Refusal(
            Code.FORBIDDEN,
            f"{runner.name} is {runner.person}'s machine, and is not open to you. "
            "Its person can open it with `agentroom up --for`.",
        )


def ask_to_sync(act: Act, runner: str) -> None:
    act.announce(RunnerHasWork(runner))


async def choose(act: Act, named: str | None, *, project: str | None = None) -> Runner:
    """The machine for a hire: the one that is named, or else the caller's own, or else one open to them."""
    every = await (in_project(act, project) if project else all_of(act))
    if named:
        wanted = fold(" ".join(named.split()))
        every = [each for each in every if wanted in (each.id, fold(each.name), fold(each.person))]
        if not every:
            where = f"in project {project}" if project and act.roster.spans_projects else "here"
            raise Refusal(
                Code.NOT_FOUND, f"No machine {where} is called {inline(named, 64)}.", field="machine"
            )
    usable = [each for each in every if is_open_to(act, each, act.me)]
    if not usable and (closed := [each for each in every if named or each.online]):
        check_open(act, closed[0])
    if not (online := [each for each in usable if each.online]):
        raise Refusal(Code.OFFLINE, f"No runner that you can use is online. {START_ONE}")
    chosen = [each for each in online if each.person == act.me] or online
    if len(chosen) > 1:
        raise Refusal(Code.INVALID, f"`machine` must be one of {listed(each.name for each in chosen)}.")
    return chosen[0]


@handles(ops.OPEN_RUNNER)
async def open_runner(act: Act, given: OpenRunner) -> RunnerOpened:
    if act.caller.kind != "seat":
        raise Refusal(Code.FORBIDDEN, "Only a terminal can open a runner.", START_ONE)
    _forget_unused(act)
    others = {each.id: each for each in await all_of(act)}
    if earlier := others.pop(given.id, None):
        _check_same(act, earlier, given)
    elif len(others) >= limits.RUNNERS_IN_A_ROOM:
        raise Refusal(Code.TOO_LARGE, f"A room holds at most {limits.RUNNERS_IN_A_ROOM} runners.")
    open_to = [act.roster.person(each).name for each in given.open_to]
    test_for = [each if each == EVERYONE else act.roster.person(each).name for each in given.test_for]
    taken = {fold(each.name) for each in others.values()}
    names = itertools.chain([given.name], (f"{given.name}-{number}" for number in itertools.count(2)))
    name = next(each for each in names if fold(each) not in taken)
    act.write(
        """INSERT INTO runners (room, id, name, person, seat, project, allow, max_agents, open_to, test_for,
                                hosts)
           VALUES (%(room)s, %(id)s, %(name)s, %(me)s, %(seat)s, %(project)s, %(allow)s, %(max_agents)s,
                   %(open_to)s, %(test_for)s, %(hosts)s)
           ON CONFLICT (room, id) DO UPDATE
           SET (name, seat, project, allow, max_agents, open_to, test_for, hosts) = (
               excluded.name, excluded.seat, excluded.project, excluded.allow, excluded.max_agents,
               excluded.open_to, excluded.test_for, excluded.hosts)""",
        id=given.id,
        name=name,
        me=act.me,
        seat=act.caller.digest,
        project=given.project,
        allow=given.allow,
        max_agents=given.max_agents,
        open_to=open_to,
        test_for=test_for,
        hosts=msgspec.json.encode(given.hosts).decode(),
    )
    act.write("DELETE FROM secrets WHERE room = %(room)s AND runner = %(id)s", id=given.id)
    terminal = tokens.device_id(act.caller.digest)
    # Its agents leave with the terminal that ends the runner, which may be a later one than hired them.
    act.write(
        """UPDATE secrets SET terminal = %(terminal)s WHERE room = %(room)s
           AND agent IN (SELECT name FROM hires WHERE room = %(room)s AND runner = %(id)s)""",
        terminal=terminal,
        id=given.id,
    )
    token = tokens.issue(act, "runner", terminal=terminal, runner=given.id)
    presence.reset(act, RUNNER_PREFIX + given.id)
    act.announce(HiresChanged())
    base = await bases.fix(act, given.project, given.base, replaces=given.sets_base)
    return RunnerOpened(token, name, base, open_to, test_for)


def _check_same(act: Act, earlier: Runner, given: OpenRunner) -> None:
    if earlier.person != act.me:
        raise Refusal(Code.FORBIDDEN, f"This clone's runner is {earlier.person}'s.")
    if earlier.project != given.project and any(a.runner == given.id for a in act.roster.agents.values()):
        raise Refusal(
            Code.CONFLICT, f"This runner has agents in project {earlier.project}. Retire them first."
        )


def _forget_unused(act: Act) -> None:
    act.write(
        """WITH unused AS (
               DELETE FROM runners r USING signs_of_life s
               WHERE r.room = %(room)s AND (s.room, s.name) = (r.room, %(prefix)s || r.id)
                 AND s.active_at < now() - interval '30 days'
                 AND NOT EXISTS (SELECT FROM hires WHERE room = r.room AND runner = r.id)
               RETURNING s.name)
           DELETE FROM signs_of_life WHERE room = %(room)s AND name IN (SELECT name FROM unused)""",
        prefix=RUNNER_PREFIX,
    )
