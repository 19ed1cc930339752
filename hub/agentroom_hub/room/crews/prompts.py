"""What a crew's agents are told. Each role's first prompt is a file in roles/."""

from importlib.resources import files

from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.quoting import code, listed, quote
from agentroom_hub.protocol.records import LEAD, REVIEWER, WORKER, Task
from agentroom_hub.protocol.telling import task_name
from agentroom_hub.room.crews.state import CrewState

# For a briefing, which outlasts the first prompt when a host compacts its context.
REMINDERS = {
    LEAD: (
        "You lead it, and change no file. Plan with create_task and submit_plan, and end with submit_report."
    ),
    WORKER: (
        "You do your one task, and finish with submit_task. If you cannot, set it to blocked, with a note."
    ),
    REVIEWER: "You review its changes when you are asked, with review_change, and change no file.",
}


def _fill(role: str, crew: Crew, **values: object) -> str:
    text = files(__package__).joinpath(f"roles/{role}.md").read_text("utf-8")
    return text.format(goal=quote(crew.goal), **values).strip()


def for_lead(state: CrewState) -> str:
    crew = state.crew
    earlier = "An earlier lead has begun. Read its tasks with `list_tasks`, and plan only what they lack.\n\n"
    approval = (
        "Work begins at once, and your user sees only the result."
        if crew.check_in == "end"
        else "Your user approves it, or sends it back to you."
    )
    so_far = earlier if state.tasks else ""
    if change := state.delivery:
        so_far += (
            f"It has submitted the crew's work as change {change.id}, and list_changes(id={change.id}) says "
            "what became of that. Your worktree lacks whatever it mended there itself: compare "
            f"read_diff(id={change.id}).\n\n"
        )
    return _fill(LEAD, crew, so_far=so_far, size=crew.size, approval=approval, person=crew.person)


def for_reviewer(crew: Crew) -> str:
    return _fill(REVIEWER, crew, where="" if crew.branch else " into the base branch, with no further review")


def for_worker(state: CrewState, task: Task, *, has_contract: bool) -> str:
    facts = []
    if task.paths:
        facts.append(
            f"Leased to you: {listed(map(code, task.paths), 20)}. Edit other files only where the task "
            "needs it."
        )
    if built_on := [each for each in state.done if each.id in task.depends_on]:
        facts.append(f"Your worktree has the work of {listed(map(task_name, built_on))}.")
    if has_contract:
        facts.append("Read the contract with `get_contract` first, and keep to it.")
    if earlier := state.workers_of(task):
        facts.append(f"An earlier worker did not finish it. {earlier[-1].failure} You start afresh.")
    if change := state.change_of(task):
        facts.append(
            f"See its work with read_diff(id={change.id}), and why it came back with "
            f"list_changes(id={change.id})."
        )
    words = "\n\n".join(filter(None, [task.title, task.description, task.note and f"Note: {task.note}"]))
    rows = "".join(f"\n- {' '.join(each.split())}" for each in facts)
    return _fill(
        WORKER,
        state.crew,
        id=task.id,
        task=quote(words),
        facts=rows + "\n" * bool(rows),
        lead=state.crew.lead,
    )


def plan_sent_back(note: str) -> str:
    return (
        f"Your user has sent your plan back:\n{quote(note)}\nRead it as it stands with list_tasks, since "
        "they may have edited it. Change or cancel tasks with update_task, add any with create_task, and "
        "call submit_plan again."
    )


def goal_extended(text: str) -> str:
    return (
        f"Your user adds to the goal:\n{quote(text)}\nThe accepted tasks go on meanwhile (list_tasks). "
        "Create tasks for this, or change those that have not begun, and call submit_plan."
    )


def report_is_due(state: CrewState) -> str:
    if (change := state.delivery) and change.stage == "returned":
        return (
            f"The crew's change {change.id} has come back, and list_changes(id={change.id}) says why. Mend "
            "a small thing yourself and call submit_report again, or create tasks for it and call "
            "submit_plan."
        )
    shown = [each for each in state.tasks if not each.draft]
    cancelled = [f"#{each.id}" for each in shown if each.status == "cancelled"]
    empty = [f"#{each.id}" for each in state.done if not (each.work and each.work.has_arrived)]
    remarks = (
        f" {what}: {listed(ids)}."
        for what, ids in (("Cancelled", cancelled), ("Done with no change", empty))
        if ids
    )
    return (
        f"Every task has ended.{''.join(remarks)} Your worktree has the result, and list_changes(id=...) "
        "has each worker's note. Check it against the goal. If something is missing, create tasks for it "
        "and call submit_plan. Otherwise call submit_report, with a few lines for your user: what now "
        "works, what does not, and what they should look at. Claim only what you have seen."
    )
