"""Panels of advisors that were shared with the room, and what people decide about their plans."""

from datetime import timedelta

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import consults, events, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.consults import Consult, PanelTurn
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.protocol.records import Task
from agentroom_hub.protocol.telling import tell_note
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import tasks

_LAPSE = timedelta(seconds=4 * consults.RENEW_SECONDS)


async def by_id(act: Act, id: int) -> Consult:
    consult = await act.row(Consult, "SELECT * FROM consults WHERE room = %(room)s AND id = %(id)s", id=id)
    if consult is None:
        raise Refusal(Code.NOT_FOUND, f"There is no consult {id}.")
    return consult


async def of_agent(act: Act, agent: str, most: int) -> list[Consult]:
    query = (
        "SELECT * FROM consults WHERE room = %(room)s AND agent = %(agent)s ORDER BY id DESC LIMIT %(limit)s"
    )
    return await act.rows(Consult, query, agent=agent, limit=most)


async def undecided(act: Act, most: int) -> list[Consult]:
    query = """SELECT * FROM consults WHERE room = %(room)s AND status = 'finished'
               ORDER BY id DESC LIMIT %(limit)s"""
    return await act.rows(Consult, query, limit=most)


@handles(ops.GET_CONSULT)
async def get_consult(act: Act, given: takes.ById) -> gives.Sitting:
    query = "SELECT * FROM panel_turns WHERE room = %(room)s AND consult = %(consult)s ORDER BY number"
    return gives.Sitting(await by_id(act, given.id), await act.rows(PanelTurn, query, consult=given.id))


@handles(ops.SHARE_CONSULT)
async def share_consult(act: Act, given: consults.ShareConsult) -> gives.Created:
    consult = Consult(
        id=act.next_id("consult"),
        agent=act.me,
        project=act.project,
        task=given.task,
        pattern=given.pattern,
        advisors=given.advisors,
        at=act.now,
        due=act.now + timedelta(seconds=given.seconds),
    )
    _store(act, events.ConsultOpened(consult))
    return gives.Created(consult.id)


@handles(ops.RENEW_CONSULT)
async def renew_consult(act: Act, given: takes.ById) -> gives.Done:
    consult = await _own_running(act, given.id)
    consult.due = act.now + _LAPSE
    _put(act, consult)
    return gives.Done()


def lapse_all(act: Act, agent: str) -> None:
    """Its host was killed. They are not ended, since a panel that was called in a terminal may go on."""
    act.write(
        "UPDATE consults SET due = now() WHERE room = %(room)s AND agent = %(agent)s AND status = 'sitting'",
        agent=agent,
    )


async def end_all(act: Act, agent: str) -> None:
    """It has left or may only read, so its panels can tell the room nothing more."""
    query = "SELECT * FROM consults WHERE room = %(room)s AND agent = %(agent)s AND status = 'sitting'"
    for consult in await act.rows(Consult, f"{query} ORDER BY id", agent=agent):
        consult.status = "cancelled"
        _put(act, consult)
        act.emit(events.ConsultChanged(consult), by=agent, by_kind="agent")


@handles(ops.SHARE_TURN)
async def share_turn(act: Act, given: consults.ShareTurn) -> gives.Done:
    consult = await _own_running(act, given.id)
    if consult.turns >= limits.PANEL_TURNS:
        raise Refusal(Code.TOO_LARGE, f"A panel takes at most {limits.PANEL_TURNS} turns.")
    consult.turns += 1
    consult.due = max(consult.due, act.now + _LAPSE)
    turn = PanelTurn(
        consult=consult.id,
        number=consult.turns,
        advisor=given.advisor,
        runtime=given.runtime,
        stage=given.stage,
        text=given.text,
        failed=given.failed,
        at=act.now,
    )
    _put(act, consult)
    act.put("panel_turns", turn)
    act.emit(events.AdvisorSpoke(turn))
    return gives.Done()


@handles(ops.END_CONSULT)
async def end_consult(act: Act, given: consults.EndConsult) -> gives.Done:
    consult = await _own_running(act, given.id)
    consult.status, consult.conclusion = given.outcome, given.conclusion
    consult.suggestions = given.suggestions
    _store(act, events.ConsultChanged(consult))
    return gives.Done()


@handles(ops.REVIEW_CONSULT)
async def review_consult(act: Act, given: consults.ReviewConsult) -> gives.Done:
    consult = await by_id(act, given.id)
    if consult.status != "finished":
        raise Refusal(
            Code.CONFLICT, f"Consult {consult.id} is {consult.status}, so it has no plan to decide."
        )
    consult.status = "accepted" if given.accept else "rejected"
    consult.reviewer, consult.note = act.me, given.note
    for each in consult.suggestions if given.accept else []:
        # The paths are those of the panel's project, even if that has no agent just now.
        task = Task(
            id=act.next_id("task"), created_by=act.me, project=consult.project, **msgspec.structs.asdict(each)
        )
        tasks.store(act, events.TaskCreated(task))
        consult.tasks.append(task.id)
    _store(act, events.ConsultChanged(consult))
    made = f" Its tasks are {listed((f'#{id}' for id in consult.tasks), 20)}." if consult.tasks else ""
    note = tell_note(given.note)
    news = f"{act.me} has {consult.status} your panel's plan for {inline(consult.task)}.{made}{note}"
    messages.notify(act, [consult.agent], news, wakes=True)
    return gives.Done(summary=f"The plan is {consult.status}.{made}")


@handles(ops.REPORT_PANEL)
async def report_panel(act: Act, given: consults.ReportPanel) -> gives.Done:
    messages.notify(act, [act.me], consults.PANEL_NEWS.format(given.folder), wakes=True)
    return gives.Done()


async def _own_running(act: Act, id: int) -> Consult:
    consult = await by_id(act, id)
    if consult.agent != act.me:
        raise Refusal(Code.FORBIDDEN, f"Consult {id} is {consult.agent}'s.")
    if consult.status != "sitting":
        raise Refusal(Code.CONFLICT, f"Consult {id} has ended.")
    return consult


def _store(act: Act, event: events.ConsultEvent) -> None:
    _put(act, event.consult)
    act.emit(event)


def _put(act: Act, consult: Consult) -> None:
    act.put("consults", consult, suggestions=msgspec.json.encode(consult.suggestions).decode())
