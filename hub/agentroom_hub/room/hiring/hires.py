"""Hiring an agent, and what its people can then ask of it."""

import itertools
import secrets
from collections.abc import Sequence

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import (
    RUNNING,
    Allow,
    Hire,
    HireAgent,
    Hired,
    HireStatus,
    OneAgent,
    Order,
    PromptAgent,
    Runner,
    stricter,
)
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.protocol.records import Agent, at_least, split_host
from agentroom_hub.room.core import tokens
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import runners
from agentroom_hub.room.members import seats
from agentroom_hub.room.work import crews, task_projects, task_updates, tasks


async def all_of(act: Act) -> dict[str, Hire]:
    if not any(agent.runner for agent in act.roster.agents.values()):
        return {}
    return {each.name: each for each in await act.rows(Hire, "SELECT * FROM hires WHERE room = %(room)s")}


async def find(act: Act, agent: Agent) -> tuple[Hire, Runner] | None:
    query = "SELECT * FROM hires WHERE room = %(room)s AND name = %(name)s"
    hire = await act.row(Hire, query, name=agent.name) if agent.runner else None
    return None if hire is None else (hire, await runners.by_id(act, hire.runner))


async def issue_token(act: Act, hire: Hire) -> str:
    """In place of any earlier one. It is listed under the terminal that opened the runner."""
    query = "SELECT seat, person FROM runners WHERE room = %(room)s AND id = %(id)s"
    (runner,) = await act.fetch(query, id=hire.runner)
    act.write("DELETE FROM secrets WHERE room = %(room)s AND agent = %(agent)s", agent=hire.name)
    terminal = tokens.device_id(runner["seat"])
    return tokens.issue(act, "agent", hire.name, person=runner["person"], terminal=terminal)


@handles(ops.HIRE)
async def hire_agent(act: Act, given: HireAgent) -> Hired:
    runner = await runners.choose(act, given.machine)
    await check_room_for_one_more(act, runner)
    host, allow = choose_host(runner, given.agent), given.allow or runner.allow
    if stricter(allow, runner.allow) != allow:
        raise Refusal(Code.FORBIDDEN, f"`allow` is at most {runner.allow} on {runner.name}.")
    if given.task:
        await _check_task(act, given.task, runner)
    if given.browser:
        _check_browser(act, runner, given.profiles)
    name = given.name or next_name(act, host.partition("-")[0])
    hire = await add(
        act,
        runner,
        name,
        host,
        act.me,
        model=given.model,
        allow=allow,
        task=given.task,
        browser=given.browser,
        profiles=given.profiles,
    )
    if given.task:
        await task_updates.update_task(act, takes.UpdateTask(given.task, assignee=name))
    if given.text:
        await order(act, hire, "prompt", given.text)
    return Hired(name, summary=f"Hired {name} on {runner.name}.")


async def add(
    act: Act,
    runner: Runner,
    name: str,
    host: str,
    by: str,
    *,
    model: str = "",
    allow: Allow | None = None,
    task: int | None = None,
    role: str = "",
    crew: Crew | None = None,
    browser: bool = False,
    profiles: Sequence[str] = (),
) -> Hire:
    seats.check_agent(act, name)
    released_host, other_host = split_host(host)
    agent = Agent(
        name=name,
        person=runner.person,
        host=released_host,
        other_host=other_host,
        project=runner.project,
        runner=runner.id,
        crew=crew.id if crew else None,
        role=role,
        crew_branch=crew.branch if crew else "",
    )
    await seats.seat_new_agent(act, agent)
    hire = Hire(
        name=name,
        key=secrets.token_hex(8),
        runner=runner.id,
        hired_by=by,
        host=host,
        model=model,
        allow=allow or runner.allow,
        task=task,
        status=HireStatus(allow=allow or runner.allow),
        role=role,
        crew_branch=agent.crew_branch,
        browser=browser,
        profiles=list(profiles),
    )
    act.put("hires", hire)
    # Nobody gets this one. It makes the agent leave with its terminal, even before the runner has seated it.
    await issue_token(act, hire)
    runners.ask_to_sync(act, runner.id)
    return hire


async def check_room_for_one_more(act: Act, runner: Runner) -> None:
    if not at_least(act.roster.people[runner.person].tier, "member"):
        raise Refusal(Code.FORBIDDEN, f"{runner.person} is no longer a member, and cannot have agents.")
    hires = (await all_of(act)).values()
    if sum(each.runner == runner.id and each.status.state in RUNNING for each in hires) >= runner.max_agents:
        raise Refusal(
            Code.CONFLICT,
            f"{runner.name} runs at most {runner.max_agents} at once. Park or retire an agent, "
            "or raise `agentroom up --max-agents` there.",
        )


def choose_host(runner: Runner, named: str | None) -> str:
    wanted = "-".join((named or "").lower().split())
    offers = [each for each in runner.hosts if wanted in ("", each.name, each.name.partition("-")[0])]
    if not offers:
        known = listed(each.name for each in runner.hosts) or "none"
        raise Refusal(
            Code.INVALID, f"{runner.name} has no host {inline(wanted, 64)}. It has {known}.", field="agent"
        )
    offer = min(offers, key=lambda each: (each.name != wanted, bool(each.problem)))
    if offer.problem:
        raise Refusal(Code.CONFLICT, f"On {runner.name}, {offer.problem}", field="agent")
    return offer.name


def _check_browser(act: Act, runner: Runner, profiles: list[str]) -> None:
    """Whether each profile exists is left to the runner, since one may have been made a moment ago."""
    problem = runner.browser.problem if runner.browser else "Its agentroom is too old."
    if problem:
        raise Refusal(
            Code.CONFLICT, f"No agent can have a browser on {runner.name}. {problem}", field="browser"
        )
    if profiles and runner.person != act.me:
        raise Refusal(
            Code.FORBIDDEN, f"Only {runner.person} can give an agent their sign-ins.", field="profiles"
        )


async def _check_task(act: Act, id: int, runner: Runner) -> None:
    task = await tasks.by_id(act, id)
    if task.status != "open":
        raise Refusal(Code.CONFLICT, f"Task #{id} is {task.status}, and not open.", field="task")
    if task.crew:
        raise Refusal(Code.CONFLICT, f"Crew {task.crew} hires its own worker for task #{id}.", field="task")
    if task.assignee:
        raise Refusal(Code.CONFLICT, f"Task #{id} is assigned to {task.assignee}.", field="task")
    if not task_projects.fits(task, runner.project):
        raise Refusal(
            Code.CONFLICT,
            f"Task #{id} is in project {task.project}, which {runner.name} lacks.",
            field="task",
        )


def next_name(act: Act, stem: str) -> str:
    names = (f"{stem}-{act.next_id('hire')}" for _ in itertools.count())
    return next(name for name in names if not act.roster.find(name))


async def order(act: Act, hire: Hire, action: str, text: str = "", *, by: str = "") -> None:
    """`by` is the person in whose name the hub gives it."""
    query = "SELECT count(*) FROM orders WHERE room = %(room)s AND agent = %(agent)s"
    if (await act.column(query, agent=hire.name))[0] >= limits.ORDERS_FOR_AN_AGENT:
        raise Refusal(Code.TOO_LARGE, f"{limits.ORDERS_FOR_AN_AGENT} calls already wait for {hire.name}.")
    given = Order(secrets.token_hex(8), hire.name, action, by or act.me, text)
    act.put("orders", given, id=act.next_id("order"))
    hire.stopped_by = given.by if action in ("stop", "park") else None
    act.write(
        "UPDATE hires SET stopped_by = %(by)s WHERE room = %(room)s AND key = %(key)s",
        by=hire.stopped_by,
        key=hire.key,
    )
    runners.ask_to_sync(act, hire.runner)


async def has_orders(act: Act, hire: Hire) -> bool:
    query = "SELECT FROM orders WHERE room = %(room)s AND agent = %(agent)s LIMIT 1"
    return bool(await act.fetch(query, agent=hire.name))


def retire(act: Act, hire: Hire, by: str) -> None:
    hire.retired_by = by
    act.write(
        "UPDATE hires SET retired_by = %(by)s WHERE room = %(room)s AND key = %(key)s", by=by, key=hire.key
    )
    runners.ask_to_sync(act, hire.runner)


async def steerable(act: Act, name: str, *, by_owner_too: bool = False) -> tuple[Hire, Runner]:
    agent = act.roster.agent(name)
    if (found := await find(act, agent)) is None:
        raise Refusal(Code.CONFLICT, f"{agent.name} was not hired. It runs in {agent.person}'s own terminal.")
    if not (by_owner_too and act.tier == "owner"):
        runners.check_open(act, found[1])
    return found


async def _steer(act: Act, name: str, action: str, done: str, text: str = "") -> gives.Done:
    hire, runner = await steerable(act, name, by_owner_too=action == "stop")
    if hire.retired_by:
        raise Refusal(Code.CONFLICT, f"{hire.name} is being retired.")
    if action in ("prompt", "retry"):
        await _tell_crew(act, hire)
    await order(act, hire, action, text)
    return _announce(act, hire, runner, action, done)


async def _tell_crew(act: Act, hire: Hire) -> None:
    if (id := act.roster.agents[hire.name].crew) is None:
        return
    if (await crews.by_id(act, id)).stopped:
        raise Refusal(Code.CONFLICT, f"{hire.name} is in crew {id}, which is stopped. Resume that first.")
    crews.note_persons_word(act, id, hire.name)


def _announce(act: Act, hire: Hire, runner: Runner, action: str, done: str) -> gives.Done:
    act.emit(events.AgentSteered(hire.name, action))
    if runner.online:
        return gives.Done(summary=f"{done} {hire.name}.")
    return gives.Done(summary=f"{runner.name} is offline. This waits until `agentroom up` runs there again.")


@handles(ops.PROMPT_AGENT)
async def prompt_agent(act: Act, given: PromptAgent) -> gives.Done:
    return await _steer(act, given.agent, "prompt", "Sent to", given.text)


@handles(ops.RETRY_AGENT)
async def retry_agent(act: Act, given: OneAgent) -> gives.Done:
    return await _steer(act, given.agent, "retry", "Starting")


@handles(ops.STOP_AGENT)
async def stop_agent(act: Act, given: OneAgent) -> gives.Done:
    return await _steer(act, given.agent, "stop", "Stopping the turn of")


@handles(ops.PARK_AGENT)
async def park_agent(act: Act, given: OneAgent) -> gives.Done:
    return await _steer(act, given.agent, "park", "Parking")


@handles(ops.RETIRE_AGENT)
async def retire_agent(act: Act, given: OneAgent) -> gives.Done:
    hire, runner = await steerable(act, given.agent)
    if hire.retired_by:
        return gives.Done(summary=f"{hire.name} is already being retired.")
    retire(act, hire, act.me)
    return _announce(act, hire, runner, "retire", "Retiring")
