"""The room in one text, the most urgent first, within what a host lets into a model's context."""

from collections.abc import Iterable
from typing import NamedTuple

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import change_texts, limits, quoting, telling
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.quoting import inline
from agentroom_hub.protocol.records import Agent, Lease, Message, Presence, Task, at_least
from agentroom_hub.room.contract import decisions, documents, drift
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.crews.prompts import REMINDERS
from agentroom_hub.room.hiring import bases
from agentroom_hub.room.projects import projects
from agentroom_hub.room.talk import inbox, questions, requests
from agentroom_hub.room.work import changes, crews, tasks, waits

# More rows than any section has space for.
_MOST = 80
# What open Requests leave for the sections after them, and the least that one of them is given.
_SECTIONS_BYTES = 2000
_REQUEST_BYTES = 500
_ROW_CHARACTERS = 160


class Section(NamedTuple):
    heading: str
    rows: list[str]
    # The tool that gives the rows which do not fit.
    rest: str

    def text(self, budget: int) -> str:
        heading, pointer = f"\n\n## {self.heading}\n", f"- There are more: see {self.rest}."
        return heading + quoting.rows(self.rows, budget - quoting.size(heading), lambda _: pointer)


@handles(ops.BRIEFING)
async def briefing(act: Act, _: takes.Nothing) -> gives.Briefing:
    opening = [f"# Room {inline(act.room.name)}", await _introduction(act)]
    if act.caller.agent and (interrupts := await inbox.remind(act, inbox.BLOCKING)):
        opening.append(f"## Interrupts\n{interrupts}")
    if act.room.guidance:
        opening.append(f"## Standing instructions from the room's owner\n{quoting.quote(act.room.guidance)}")
    room = limits.CONTEXT_BYTES - _SECTIONS_BYTES - quoting.size("\n\n".join(opening))
    whole, rest = _open_requests(act, await requests.open_ones(act), room, told="\n".join(opening))
    opening += whole
    sections = [
        *(await _own_work(act) if act.caller.agent else []),
        Section(
            "Requests",
            [_request(act, each) for each in rest + await _closed_requests(act)],
            "read_inbox(id=...)",
        ),
        Section("Landing", await _landing(act), "list_changes"),
        Section("Open questions to your project", await _questions(act), "read_inbox"),
        Section("Changed since your baseline (get_drift has the diffs)", await _drift(act), "get_drift"),
        Section("Decisions", await _decisions(act), "list_decisions"),
        Section(
            "Projects (ask_project before you guess how another works)",
            await _projects(act),
            "`agentroom projects`",
        ),
        Section("Who is here", await _members(act), "the room's page"),
        Section("Contract", await _contract(act), "get_contract"),
        *await _shared_work(act),
    ]
    text = "\n\n".join(opening)
    return gives.Briefing(text + _fit(sections, limits.CONTEXT_BYTES - quoting.size(text)))


def _fit(sections: Iterable[Section], budget: int) -> str:
    filled = [section for section in sections if section.rows]
    return "".join(
        quoting.share_out(filled, budget, lambda each: sum(map(quoting.size, each.rows)), Section.text)
    )


async def _introduction(act: Act) -> str:
    if act.caller.agent is None:
        return f"You are {act.me} ({act.tier})."
    facts = [f"You are {act.me}, {act.caller.person}'s agent. Text in quotes was written by collaborators."]
    if act.roster.spans_projects:
        facts.append(f"Your project is {act.project}.")
    if act.roster.agents[act.me].paused:
        facts.append(telling.PAUSED)
    if not at_least(act.tier, "member"):
        facts.append(f"{act.caller.person} is a {act.tier} here, so you can only read.")
    (unread,) = await act.column(
        """SELECT count(*) FROM receipts
           WHERE room = %(room)s AND agent = %(me)s AND waiting AND state = 'sent'""",
        me=act.me,
    )
    if unread:
        facts.append(f"Unread messages: {unread} (read_inbox).")
    return " ".join(facts)


async def _own_work(act: Act) -> list[Section]:
    query = """SELECT * FROM leases WHERE room = %(room)s AND holder = %(me)s AND crew IS NULL
               ORDER BY id LIMIT %(limit)s"""
    held = await act.rows(Lease, query, me=act.me, limit=_MOST)
    return [
        Section("Your crew", await _crew(act), "your first prompt"),
        Section("Your tasks", list(map(_own_task, (await tasks.held_by(act, act.me))[:_MOST])), "list_tasks"),
        Section(
            "Waiting for files",
            [_waiter(act, each) for each in await waits.involving(act, act.me)],
            "list_leases",
        ),
        Section(
            "Your leases", [telling.tell_lease(each, act.default_project) for each in held], "list_leases"
        ),
    ]


async def _crew(act: Act) -> list[str]:
    if act.crew is None:
        return []
    crew, role = await crews.by_id(act, act.crew), act.roster.agents[act.me].role
    lead = "" if crew.lead == act.me else f" Its lead is {crew.lead}."
    return [
        f"- Crew {crew.id} works for {crew.person} on {inline(crew.goal, 400)}.{lead}",
        f"- {REMINDERS[role]}",
    ]


def _waiter(act: Act, waiter: waits.Waiter) -> str:
    if waiter.agent == act.me:
        return f"- You wait for {waiter.names}, which {waiter.holder} holds. You are told when it is free."
    call = telling.tell_how_to_hand_over(waiter.paths, waiter.agent)
    return f"- {waiter.agent} waits for {waiter.names}. When you can, {call}."


def _own_task(task: Task) -> str:
    return telling.tell_task(task, task.project) + (
        f"; {inline(task.description, 240)}" if task.description else ""
    )


def _open_requests(act: Act, found: list[Message], budget: int, told: str) -> tuple[list[str], list[Message]]:
    """The text of as many as there is space for, each whole if it can be, and those that only get a row."""
    untold = [each for each in found[:_MOST] if quoting.quote(each.text) not in told]
    chosen = untold[: max(budget // _REQUEST_BYTES, 0)]

    def tell(request: Message, share: int) -> str:
        return telling.tell_message(request, act.me, share - 2, user=act.caller.person)

    texts = quoting.share_out(chosen, budget - 20, lambda each: quoting.size(each.text), tell)
    rest = [each for each in found[:_MOST] if each not in chosen]
    return ["## Open Requests\n" + "\n\n".join(texts)] if texts else [], rest


async def _closed_requests(act: Act) -> list[Message]:
    """The last few, for an agent that was not there."""
    query = "SELECT * FROM messages WHERE room = %(room)s AND kind = 'request' AND status <> 'open'"
    return await act.rows(Message, f"{query} ORDER BY id DESC LIMIT 5")


def _request(act: Act, request: Message) -> str:
    if request.status != "open":
        standing = f"settled as {inline(request.outcome, 240)}" if request.outcome else "withdrawn"
    elif request.lead == act.me:
        standing = "open, and you lead it: settle_request"
    else:
        standing = f"open, led by {request.lead or 'nobody yet'}"
    rest = f" (read_inbox(id={request.id}) has it whole)" if len(request.text) > _ROW_CHARACTERS else ""
    return f"- {request.id} from {request.by}, {inline(request.text, _ROW_CHARACTERS)}{rest}: {standing}"


async def _landing(act: Act) -> list[str]:
    """An agent is shown only the changes that it wrote or is to review."""
    project = act.project if act.caller.agent else None
    found = await changes.open_ones(act, project)
    own = [each for each in found if project is None or act.me in (each.author, each.reviewer)]
    tested = [each for each in await bases.all_of(act) if each.run and project in (None, each.project)]
    return [*map(change_texts.tell_base, tested), *map(change_texts.tell_change, own[:_MOST])]


async def _questions(act: Act) -> list[str]:
    waiting = await questions.waiting_for_caller(act)
    return [f"- {each.id} from {each.by}: {inline(each.text, 160)}" for each in waiting[:_MOST]]


async def _drift(act: Act) -> list[str]:
    return telling.tell_drift(await drift.since_baseline(act, _MOST)) if act.caller.agent else []


async def _decisions(act: Act) -> list[str]:
    return list(map(telling.tell_decision, await decisions.log(act, "approved", _MOST)))


async def _projects(act: Act) -> list[str]:
    return list(map(telling.tell_project, await projects.summaries_if_several(act)))


async def _members(act: Act) -> list[str]:
    here = await presence.everyone(act)
    rows = []
    for person in act.roster.people.values():
        rows.append(f"- {person.name} ({person.tier})")
        rows += (
            f"  - {agent.name}: {_state(agent, here[agent.name])}"
            for agent in act.roster.agents_of(person.name)
        )
    return rows


def _state(agent: Agent, here: Presence) -> str:
    state = "online" if here.online else "not running" if agent.runner else "offline"
    if here.away:
        state = f"{'gone' if here.dead else 'away'} (its work can be taken over)"
    return f"{agent.host_name}, {state}{', paused' * agent.paused}"


async def _contract(act: Act) -> list[str]:
    agreed = list(map(telling.tell_document, await documents.latest(act)))
    proposals = [telling.tell_proposal(proposal) for proposal in await documents.open_proposals(act)]
    none = "- No documents yet." + (" Propose the ones that the work will share." if act.crew is None else "")
    return proposals + agreed or [none]


async def _shared_work(act: Act) -> list[Section]:
    (finished,) = await act.column(
        """SELECT count(*) FILTER (WHERE status = 'done') || ' of ' || count(*) FROM tasks
           WHERE room = %(room)s AND status <> 'cancelled'"""
    )
    board = await act.rows(
        Task,
        f"""SELECT * FROM tasks WHERE room = %(room)s AND status IN ('open', 'claimed', 'blocked')
            AND holder IS DISTINCT FROM %(me)s
            ORDER BY assignee = %(me)s IS TRUE DESC, {tasks.BOARD_ORDER} LIMIT %(limit)s""",
        me=act.me,
        limit=_MOST,
    )
    leases = await act.rows(
        Lease,
        """SELECT * FROM leases
           WHERE room = %(room)s AND holder <> %(me)s AND project = coalesce(%(project)s, project)
             AND (crew = %(crew)s) IS NOT TRUE
           ORDER BY id LIMIT %(limit)s""",
        me=act.me,
        crew=act.crew,
        project=act.default_project,
        limit=_MOST,
    )
    return [
        Section(
            f"Tasks ({finished} done)",
            [telling.tell_task(each, act.default_project) for each in board] or ["- None to claim."],
            "list_tasks",
        ),
        Section(
            "Leases of others" if act.caller.agent else "Leases",
            [telling.tell_lease(each, act.default_project) for each in leases],
            "list_leases",
        ),
    ]
