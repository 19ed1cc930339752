"""Asking to read a file that is not shared. Only the person whose clone it is can say yes."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, hidden, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import Access, Agent
from agentroom_hub.protocol.telling import HOW_TO_WAIT, tell_note
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages


async def sharers(act: Act, project: str) -> list[tuple[Agent, bool]]:
    """The project's other agents, and whether each is connected. Connected and recently active ones first."""
    agents = {agent.name: agent for agent in act.roster.sharers(project, act.me)}
    rows = await act.fetch(
        """SELECT name, connected_until > now() AS connected FROM signs_of_life
           WHERE room = %(room)s AND name = ANY(%(names)s) ORDER BY connected DESC, active_at DESC""",
        names=list(agents),
    )
    return [(agents[row["name"]], row["connected"]) for row in rows]


async def asked_or_granted(act: Act) -> list[Access]:
    query = "SELECT * FROM access WHERE room = %(room)s AND status IN ('asked', 'granted') ORDER BY id"
    return await act.rows(Access, query)


async def granting_agents(act: Act, project: str, path: str) -> set[str]:
    """The agents through which the caller may read this file. A grant covers every agent of its clone."""
    wanted = act.me, act.roster.project(project), path, "granted"
    granters = [
        act.roster.agents[each.keeper]
        for each in await asked_or_granted(act)
        if (each.asker, each.project, each.path, each.status) == wanted
    ]
    return {name for granter in granters for name in _in_clone_of(act, granter)}


def _in_clone_of(act: Act, keeper: Agent) -> list[str]:
    theirs = act.roster.agents_of(keeper.person)
    return [agent.name for agent in theirs if agent is keeper or agent.shares_tree(keeper.tree)]


async def connected_in_clone(act: Act, keeper: str) -> list[str]:
    agent = act.roster.agents[keeper]
    names = _in_clone_of(act, agent)
    return [
        each.name for each, connected in await sharers(act, agent.project) if connected and each.name in names
    ]


async def grantable(act: Act, id: int) -> Access | None:
    """The request, if it waits and the caller may grant it."""
    query = "SELECT * FROM access WHERE room = %(room)s AND id = %(id)s AND status = 'asked'"
    request = await act.row(Access, query, id=id)
    may = request and act.caller.kind == "browser" and act.roster.agents[request.keeper].person == act.me
    return request if may else None


async def end_all(act: Act, sharer: str) -> None:
    """Ends the grants and requests for files of this agent's clone."""
    ended = [each for each in await asked_or_granted(act) if each.keeper == sharer]
    for asker in dict.fromkeys(each.asker for each in ended):
        own = [each for each in ended if each.asker == asker]
        paths = listed(code(each.path) for each in own)
        news = (
            f"{sharer} no longer shares its clone of {own[0].project}, "
            f"which ends what you asked for or had: {paths}."
        )
        messages.notify(act, [asker], news, wakes=any(each.status == "asked" for each in own))
    act.write("DELETE FROM access WHERE room = %(room)s AND keeper = %(sharer)s", sharer=sharer)


def refuse_hidden(path: str) -> None:
    if hidden.is_hidden(path):
        raise Refusal(
            Code.FORBIDDEN, f"{code(path)} can never be shared or granted. Hidden are {hidden.KINDS}."
        )


@handles(ops.REQUEST_ACCESS)
async def request_access(act: Act, given: takes.RequestAccess) -> gives.Created:
    (sharer, _), *_ = await sharers(act, given.project)
    refuse_hidden(given.path)
    own = [each for each in await asked_or_granted(act) if each.asker == act.me]
    for same in (each for each in own if (each.project, each.path) == (sharer.project, given.path)):
        state = "is granted" if same.status == "granted" else "still waits for its person"
        return gives.Created(same.id, summary=f"Your request {same.id} for {code(same.path)} {state}.")
    if sum(each.status == "asked" for each in own) >= limits.OPEN_WISHES:
        raise Refusal(
            Code.TOO_LARGE, f"{limits.OPEN_WISHES} of your requests are waiting, which is the limit."
        )
    request = Access(act.next_id("access"), act.me, sharer.name, sharer.project, given.path, given.reason)
    _store(act, request)
    return gives.Created(
        request.id,
        summary=f"{sharer.person} is asked to let you read {code(request.path)}. {HOW_TO_WAIT}",
    )


@handles(ops.ANSWER_ACCESS)
async def answer_access(act: Act, given: takes.AnswerAccess) -> gives.Done:
    request = await act.row(Access, "SELECT * FROM access WHERE room = %(room)s AND id = %(id)s", id=given.id)
    if request is None:
        raise Refusal(Code.NOT_FOUND, f"There is no request for access {given.id}.")
    if (person := act.roster.agents[request.keeper].person) != act.me:
        raise Refusal(Code.FORBIDDEN, f"It is {person}'s clone, so only they can answer.")
    # A seat's secret is in a file that the agent can read, so only a browser proves that it is the person.
    if given.grant and act.caller.kind != "browser":
        raise Refusal(Code.FORBIDDEN, "Access is granted only on the room's page.")
    if request.status != "asked" and (given.grant or request.status != "granted"):
        raise Refusal(Code.CONFLICT, f"That request is already {request.status}.")
    request.status = "granted" if given.grant else "denied" if request.status == "asked" else "revoked"
    _store(act, request)
    news = f"{act.me} has {request.status} your access to {code(request.path)} in {request.project}."
    if given.grant:
        news += " read_project_file gives it while that clone is online and has it, unless git ignores it."
    news += tell_note(given.note)
    messages.notify(act, [request.asker], news, wakes=request.status != "revoked")
    return gives.Done(summary=f"Access is {request.status}, and {request.asker} is told.")


@handles(ops.LIST_ACCESS)
async def list_access(act: Act, _: takes.Nothing) -> gives.Accesses:
    return gives.Accesses(await asked_or_granted(act))


def _store(act: Act, request: Access) -> None:
    act.put("access", request)
    act.emit(events.AccessChanged(request))
