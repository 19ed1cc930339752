"""The stored crews, and what belonging to one means for a task. `crews/` moves them along."""

from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import RunnerHasWork
from agentroom_hub.protocol.records import LEAD, Task
from agentroom_hub.room.core.act import Act


async def by_id(act: Act, id: int) -> Crew:
    crew = await act.row(Crew, "SELECT * FROM crews WHERE room = %(room)s AND id = %(id)s", id=id)
    if crew is None:
        raise Refusal(Code.NOT_FOUND, f"There is no crew {id}.")
    return crew


async def at_work(act: Act) -> list[Crew]:
    query = "SELECT * FROM crews WHERE room = %(room)s AND ended_at IS NULL ORDER BY id"
    return await act.rows(Crew, query) if "crew" in act.counters else []


async def own(act: Act, id: int, *, by_owner_too: bool = False) -> Crew:
    """One that is at work, and that the calling person may steer."""
    crew = await by_id(act, id)
    if act.me != crew.person and not (by_owner_too and act.tier == "owner"):
        raise Refusal(Code.FORBIDDEN, f"Crew {id} is {crew.person}'s.")
    if crew.has_ended:
        raise Refusal(Code.CONFLICT, f"Crew {id} is {crew.stage}.")
    return crew


def store(act: Act, event: events.CrewEvent) -> None:
    act.put("crews", event.crew)
    act.emit(event)
    for runner in event.crew.machines:
        act.announce(RunnerHasWork(runner))


async def forget_person(act: Act, name: str) -> None:
    """A newcomer may take the name, and must not get these crews."""
    for crew in await at_work(act):
        if crew.person == name:
            # No member's name has a bracket.
            crew.person = f"{name} (left)"
            store(act, events.CrewMoved(crew))


async def adopt(act: Act, task: Task, project: str | None) -> None:
    """A lead's new task is a draft for its crew's plan, and a person's joins the crew that it names."""
    if act.caller.agent:
        is_lead = act.roster.agents[act.me].role == LEAD
        if task.crew not in (None, act.crew if is_lead else None):
            raise Refusal(Code.FORBIDDEN, f"Only its lead or its person can add a task to crew {task.crew}.")
        task.crew = act.crew if is_lead else None
    if task.crew is None:
        return
    crew = await (by_id if act.caller.agent else own)(act, task.crew)
    if crew.has_ended:
        raise Refusal(Code.CONFLICT, f"Crew {crew.id} is {crew.stage}.")
    _check_unassigned(task.assignee, crew)
    if project and act.roster.project(project) != crew.project:
        raise Refusal(Code.CONFLICT, f"Crew {crew.id} works only in project {crew.project}.", field="project")
    query = "SELECT count(*) FROM tasks WHERE room = %(room)s AND crew = %(crew)s"
    if (await act.column(query, crew=crew.id))[0] >= limits.CREW_TASKS:
        raise Refusal(Code.TOO_LARGE, f"A crew has at most {limits.CREW_TASKS} tasks.")
    task.project, task.draft = crew.project, bool(act.caller.agent) or crew.stage in ("planning", "proposed")


def _check_unassigned(assignee: str | None, crew: Crew) -> None:
    if assignee:
        words = f"Crew {crew.id} hires a worker for each of its tasks, so none can be assigned."
        raise Refusal(Code.CONFLICT, words, "Leave `assignee` out.", field="assignee")


async def check_edit(act: Act, task: Task, before: Task, status: str) -> None:
    """A crew's tasks become prompts on its machines, so strangers to it may not reword them."""
    if task.crew is None:
        return
    crew = await by_id(act, task.crew)
    if crew.has_ended:
        if status == "open":
            task.crew, task.draft = None, False
        return
    is_owner = act.caller.speaker == "person" and act.tier == "owner"
    if not (act.caller.kind == "hub" or is_owner or act.me in (crew.person, crew.lead, before.holder)):
        raise Refusal(
            Code.FORBIDDEN, f"Task #{task.id} is crew {crew.id}'s. Ask {crew.person} or {crew.lead}."
        )
    _check_unassigned(task.assignee if task.assignee != before.assignee else None, crew)
    if task.project != before.project:
        raise Refusal(Code.CONFLICT, f"Crew {crew.id} works only in project {crew.project}.", field="project")
    if act.caller.agent and before.closed and status == "open":
        task.draft = True
    if act.me == crew.lead and status == "done" != before.status:
        raise Refusal(
            Code.CONFLICT, f"Task #{task.id} is done when its work lands.", "To drop it, cancel it."
        )


async def check_submitter(act: Act, task: Task, crew: int) -> None:
    """For a person who does a crew's task by hand."""
    await own(act, crew, by_owner_too=True)
    if task.draft:
        raise Refusal(Code.NOT_READY, f"Task #{task.id} is in a plan that is not accepted yet.", field="task")


def check_claim(act: Act, task: Task) -> None:
    if task.crew is not None and act.me not in (task.assignee, task.holder):
        when = ", once its plan is accepted" * task.draft
        raise Refusal(
            Code.NOT_READY if task.draft else Code.CLAIMED,
            f"Crew {task.crew} hires a worker for task #{task.id}{when}. Pick another.",
        )
    if act.crew is not None and task.crew != act.crew:
        raise Refusal(
            Code.FORBIDDEN, f"You work for crew {act.crew}, and task #{task.id} is not in its plan."
        )


def note_persons_word(act: Act, crew: int, agent: str | None = None) -> None:
    """To that agent, or to all. It answers what they have asked, and starts the count of nudges again."""
    act.write(
        """UPDATE crew_members SET nudges = 0, spoken_to_at = %(now)s
           WHERE room = %(room)s AND crew = %(crew)s AND name = coalesce(%(agent)s, name)""",
        now=act.now,
        crew=crew,
        agent=agent,
    )
