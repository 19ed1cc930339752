"""What people decide about a room's members: tiers, pauses and removals."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Agent, Person, Tier, at_least
from agentroom_hub.room import consults
from agentroom_hub.room.contract import proposals, reviewers
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.members import room_settings, waiting_room
from agentroom_hub.room.projects import file_access
from agentroom_hub.room.talk import messages, questions, requests
from agentroom_hub.room.work import changes, crews, leases, task_updates


@handles(ops.PAUSE)
async def pause(act: Act, given: takes.WhichAgent) -> gives.Done:
    paused = _set_paused(act, given.agent, paused=True)
    await requests.replace_unfit_leads(act)
    await reviewers.replace_paused(act)
    return gives.Done(summary=f"Paused {listed(paused) or 'nobody new'}.")


@handles(ops.RESUME)
async def resume(act: Act, given: takes.WhichAgent) -> gives.Done:
    resumed = _set_paused(act, given.agent, paused=False)
    messages.notify(
        act, resumed, f"{act.me} has resumed you. You can edit and run commands again.", wakes=True
    )
    await requests.replace_unfit_leads(act)
    await reviewers.replace_paused(act)
    return gives.Done(summary=f"Resumed {listed(resumed)}." if resumed else "Nobody was paused.")


def _set_paused(act: Act, name: str | None, *, paused: bool) -> list[str]:
    agents = [_check_control(act, act.roster.agent(name))] if name else act.roster.controlled_by(act.me)
    changed = [agent for agent in agents if agent.paused != paused]
    for agent in changed:
        agent.paused = paused
        act.put("agents", agent)
        act.emit(events.AgentPaused(agent) if paused else events.AgentResumed(agent))
    return [agent.name for agent in changed]


def _check_control(act: Act, agent: Agent) -> Agent:
    if not act.may_control(agent):
        raise Refusal(
            Code.FORBIDDEN, f"{agent.name} is {agent.person}'s agent. Only they or the owner may do that."
        )
    return agent


@handles(ops.REPORT_STALL)
async def report_stall(act: Act, _: takes.Nothing) -> gives.Done:
    act.emit(events.AgentStalled())
    return gives.Done()


@handles(ops.RELEASE_LEASE)
async def release_lease(act: Act, given: takes.ById) -> gives.Done:
    lease = await leases.by_id(act, given.id)
    _check_control(act, act.roster.agents[lease.holder])
    await leases.end(act, [lease])
    name, still = leases.describe([lease]), await leases.describe_remaining(act, lease.project, [lease.shape])
    messages.notify(act, [lease.holder], f"{act.me} has ended your lease on {name}.{still}")
    return gives.Done(summary=f"Released {name}.{still}")


@handles(ops.SET_TIER)
async def set_tier(act: Act, given: takes.SetTier) -> gives.Done:
    person = act.roster.person(given.person)
    if person.tier == given.tier:
        return gives.Done(summary=f"{person.name} is already {given.tier}.")
    if person.name == act.me:
        raise Refusal(Code.CONFLICT, "A room needs an owner. Make someone else owner first.")
    if given.tier == "owner":
        _put_tier(act, act.roster.people[act.me], "member")
    _put_tier(act, person, given.tier)
    if at_least(given.tier, "member"):
        await requests.assign_missing_leads(act)
    else:
        # They could no longer release anything themselves.
        for agent in act.roster.agents_of(person.name):
            await _release_work(act, agent)
            messages.notify(act, [agent.name], f"{person.name} is now a {given.tier}, so you can only read.")
    summary = f"{person.name} is now {given.tier}."
    if not (at_least(given.tier, "member") or act.room.waiting_room):
        summary += (
            " With the join code they can come back as a member under another name. "
            "To prevent that, replace the code or turn on the waiting room."
        )
    return gives.Done(summary=summary)


def _put_tier(act: Act, person: Person, tier: Tier) -> None:
    person.tier = tier
    act.put("people", person)
    act.emit(events.TierSet(person))


@handles(ops.REMOVE)
async def remove(act: Act, given: takes.ByName) -> gives.Done:
    if (
        act.tier == "owner"
        and not act.roster.find(given.name)
        and await waiting_room.turn_away_if_waiting(act, given.name)
    ):
        return gives.Done(summary="Turned away.")
    member = act.roster.member(given.name)
    if isinstance(member, Agent):
        await remove_agent(act, _check_control(act, member))
        return gives.Done(summary=f"Removed {member.name}.")
    if member.name != act.me and act.tier != "owner":
        raise Refusal(Code.FORBIDDEN, "Only the owner can remove another person.")
    if member.tier == "owner":
        raise Refusal(
            Code.CONFLICT, "A room needs an owner. Make someone else owner first, or delete the room."
        )
    for agent in act.roster.agents_of(member.name):
        await remove_agent(act, agent)
    act.write("DELETE FROM people WHERE room = %(room)s AND name = %(name)s", name=member.name)
    act.write(
        """UPDATE runners SET open_to = array_remove(open_to, %(name)s),
                              test_for = array_remove(test_for, %(name)s) WHERE room = %(room)s""",
        name=member.name,
    )
    waiting_room.withdraw(act, member.name)
    await questions.close_all(act, member.name)
    await changes.forget_person(act, member.name)
    await crews.forget_person(act, member.name)
    for table in ("playbooks", "playbook_runs"):
        act.write(
            f"UPDATE {table} SET person = person || ' (left)' WHERE room = %(room)s AND person = %(name)s",
            name=member.name,
        )
    _free_name(act, member.name)
    act.emit(events.PersonRemoved(member))
    if member.name == act.me:
        return gives.Done(summary="You have left the room.")
    # Otherwise they could walk straight back in.
    room_settings.replace_code(act)
    return gives.Done(summary=f"Removed {member.name}, and replaced the join code.")


@handles(ops.LEAVE)
async def leave(act: Act, _: takes.Nothing) -> gives.Done:
    await remove_agent(act, act.roster.agents[act.me])
    return gives.Done(summary=f"{act.me} has left the room.")


async def remove_agent(act: Act, agent: Agent) -> None:
    del act.roster.agents[agent.name]
    await _release_work(act, agent)
    await questions.notify_if_deserted(act, agent.project)
    act.write("DELETE FROM agents WHERE room = %(room)s AND name = %(name)s", name=agent.name)
    _free_name(act, agent.name)
    act.emit(events.AgentRemoved(agent))


def _free_name(act: Act, name: str) -> None:
    """A newcomer may take the name, and must not be given what was kept under it."""
    act.write("DELETE FROM signs_of_life WHERE room = %(room)s AND name = %(name)s", name=name)
    act.write("DELETE FROM answers WHERE room = %(room)s AND caller = %(name)s", name=name)


async def _release_work(act: Act, agent: Agent) -> None:
    act.write("DELETE FROM waits WHERE room = %(room)s AND agent = %(agent)s", agent=agent.name)
    await file_access.end_all(act, agent.name)
    await task_updates.give_up_all(act, agent.name)
    kept = await leases.kept_for(act, agent.crew) if agent.crew else []
    await leases.end(
        act, await leases.held_by(act, agent.name) + [each for each in kept if each.holder == agent.name]
    )
    await proposals.withdraw_all(act, agent.name)
    await reviewers.replace(act, agent.name)
    await consults.end_all(act, agent.name)
    await questions.close_all(act, agent.name)
    await requests.replace_lead(act, agent.name)
