"""Submitting a change, submitting it again, and taking it back."""

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.change_texts import AFTER_SUBMITTING, ONLY_WORKERS_SUBMIT, change_name
from agentroom_hub.protocol.changes import SHORT_COMMIT, BaseBranch, Change
from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.landing import Submission, SubmitChange, SubmitTask, Submitted
from agentroom_hub.protocol.quoting import code, listed, shorten
from agentroom_hub.protocol.records import Task
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import bases, runners
from agentroom_hub.room.landing import pushes, stages
from agentroom_hub.room.work import changes, crews, task_projects, tasks

_EARLIER_COMMITS = 50


@handles(ops.SUBMIT_TASK)
async def submit_task(act: Act, given: SubmitTask) -> Submitted:
    task = await tasks.by_id(act, given.id) if given.id else None
    if act.crew is not None and task is None:
        raise Refusal(Code.FORBIDDEN, ONLY_WORKERS_SUBMIT)
    if task and not (task.is_held and task.holder == act.me):
        raise Refusal(Code.FORBIDDEN, f"Task #{task.id} is not yours.", "Claim it first.")
    if given.work is None:
        raise Refusal(
            Code.INVALID,
            "Submitting needs agentroom's client in your clone, which commits and pushes the work.",
            "Push your branch, and ask your user to run `agentroom change submit` there.",
        )
    change, summary = await _submit(act, await bases.of(act, act.project), given.work, task, "", given.note)
    if task and task.status == "blocked":
        task.status, task.note, task.note_by = "claimed", "", ""
        tasks.store(act, events.TaskMoved(task, ""))
    return Submitted(change.id, change.commit, summary=f"{summary} {AFTER_SUBMITTING}")


@handles(ops.SUBMIT_CHANGE)
async def submit_change(act: Act, given: SubmitChange) -> Submitted:
    base = await bases.of(act, given.project)
    task = await tasks.by_id(act, given.task) if given.task else None
    if task and (task.closed or not task_projects.fits(task, base.project)):
        state = task.status if task.closed else f"in project {task.project}"
        raise Refusal(Code.CONFLICT, f"Task #{task.id} is {state}.", field="task")
    if task and task.holder and not act.may_control(act.roster.agents[task.holder]):
        raise Refusal(Code.FORBIDDEN, f"{task.holder} has task #{task.id}.", field="task")
    if task and task.crew:
        await crews.check_submitter(act, task, task.crew)
    change, summary = await _submit(act, base, given.work, task, given.title, given.note)
    return Submitted(change.id, change.commit, summary=summary)


async def submit_crew_branch(act: Act, crew: Crew, work: Submission, report: str) -> Change:
    base = await bases.of(act, crew.project)
    return (await _submit(act, base, work, None, crew.title, report, whole_of=crew))[0]


async def _submit(
    act: Act,
    base: BaseBranch,
    work: Submission,
    task: Task | None,
    title: str,
    note: str,
    *,
    whole_of: Crew | None = None,
) -> tuple[Change, str]:
    if work.branch == base.branch:
        raise Refusal(Code.INVALID, f"{code(base.branch)} is the base branch. Submit a branch of its own.")
    every = await changes.open_ones(act)
    before = next((each for each in every if whole_of and each.id == whole_of.change), None)
    before = before or _earlier_change(every, base, work, task)
    change = msgspec.structs.replace(before) if before else _new_change(act, base, work)
    if whole_of:
        change.crew, change.for_person = whole_of.id, True
    elif task and task.crew and change.crew is None:
        crew = await crews.by_id(act, task.crew)
        change.crew, change.crew_branch, change.for_person = crew.id, crew.branch, crew.check_in == "each"
    is_same = before is not None and before.is_waiting and before.commit == work.commit
    if change.commit != work.commit:
        await pushes.check_not_under_way(act, change)
        _retire_commit(change, work.commit)
    elif change.stage == "returned" and change.reason and act.caller.agent:
        raise Refusal(Code.CONFLICT, f"That is the very commit that came back. {change.reason}")
    _take_work(act, change, work)
    change.task = task.id if task else change.task
    change.title = title or (task.title if task else change.title)
    change.description = _described(change.description, note, replaces=is_same)
    if not (is_same and change.reason):
        change.note, change.note_by = note or change.description, act.me
    if not is_same:
        _begin_round(act, change, work)
    await stages.follow_approval(act, base, change)
    if change != before:
        changes.store(act, events.ChangeUpdated(change) if is_same else events.ChangeSubmitted(change))
    return change, await _summary(act, change, base.for_crew(change.crew_branch))


def _described(earlier: str, note: str, *, replaces: bool) -> str:
    """A later commit's note says only what is new, so it is added to the first."""
    if note in earlier:
        return earlier
    whole = note if replaces or earlier in note else f"{earlier}\n\n{note}"
    return shorten(whole, limits.CHANGE_NOTE_CHARACTERS)


def _retire_commit(change: Change, successor: str) -> None:
    """Nothing that was decided or found out about it holds for its successor."""
    change.earlier = [*(each for each in change.earlier if each != successor), change.commit]
    del change.earlier[:-_EARLIER_COMMITS]
    change.own_run = change.queue_run = None
    change.sensitive, change.checks, change.rejected = [], "unknown", False
    stages.forget_approvals(change)


def _take_work(act: Act, change: Change, work: Submission) -> None:
    # A person who submits for their own agent leaves the change with that agent.
    if act.caller.agent or change.person != act.me:
        change.author, change.person = act.me, act.caller.person
    change.branch, change.commit = work.branch, work.commit
    change.clone, change.pushed = work.clone, work.pushed
    change.files, change.added, change.removed = work.files, work.added, work.removed
    change.sensitive = change.sensitive or work.sensitive
    change.last_lease = act.counters.get("lease", 0)


def _begin_round(act: Act, change: Change, work: Submission) -> None:
    change.fork_point = work.fork_point
    change.stage, change.moved_at, change.reviewer = "review", act.now, None
    change.rounds = change.rounds + 1 if act.caller.agent else 0
    if change.is_going_round:
        changes.set_reason(
            change, f"It has been submitted {change.rounds} times, so a person must review it."
        )


def _earlier_change(
    every: list[Change], base: BaseBranch, work: Submission, task: Task | None
) -> Change | None:
    """The task's own, or else the branch's. A branch can carry the work of one task after another."""
    if task and (own := next((each for each in every if each.task == task.id), None)):
        return own
    for each in reversed(every):
        is_same_branch = each.branch == work.branch and (
            each.clone == work.clone or (each.pushed and work.pushed)
        )
        if each.project == base.project and is_same_branch and not (task and each.task):
            return each
    if len(every) >= limits.OPEN_CHANGES:
        raise Refusal(
            Code.TOO_LARGE, f"A room holds at most {limits.OPEN_CHANGES} open changes. Land or withdraw some."
        )
    return None


def _new_change(act: Act, base: BaseBranch, work: Submission) -> Change:
    return Change(
        id=act.next_id("change"),
        project=base.project,
        title=work.subject or work.branch[: limits.TITLE_CHARACTERS],
        author=act.me,
        person=act.caller.person,
        branch=work.branch,
        commit=work.commit,
        moved_at=act.now,
    )


async def _summary(act: Act, change: Change, base: BaseBranch) -> str:
    if change.is_going_round:
        step = "It keeps coming back, so a person must review it now. Leave it until they have."
    elif base.rules.land == "pull-request":
        step = "It goes to a pull request."
    elif change.stage != "review":
        step = "It is in the queue."
    elif change.sensitive:
        step = f"A person must review it, since it changes {listed(map(code, change.sensitive), 4)}."
    elif change.crew and not change.needs_person(base.rules):
        step = "The crew's reviewer is to review it."
    else:
        step = f"{change.reviewer or 'A person'} is to review it."
    if not any(each.online for each in await runners.in_project(act, base.project)):
        step += " No runner is online, so it cannot land until `agentroom up` runs in the project."
    return f"Submitted {change.commit[:SHORT_COMMIT]} as {change_name(change)}. {step}"


@handles(ops.WITHDRAW_CHANGE)
async def withdraw_change(act: Act, given: takes.ById) -> gives.Done:
    change = await changes.by_id(act, given.id)
    if change.person != act.me and act.tier != "owner":
        raise Refusal(Code.FORBIDDEN, f"Only {change.person} or the owner can withdraw change {change.id}.")
    if change.stage == "landed":
        raise Refusal(Code.CONFLICT, f"Change {change.id} has landed. To undo it, submit a revert.")
    if change.stage != "withdrawn":
        if change.crew and change.task:
            raise Refusal(
                Code.CONFLICT,
                f"Crew {change.crew} would submit it again. Send it back, or cancel task #{change.task}.",
            )
        await pushes.check_not_under_way(act, change)
        changes.withdraw(act, change)
        text = f"{act.me} has withdrawn your {change_name(change)}. Submit it again only if you are asked to."
        await stages.notify_author(act, change, text, wakes=False)
    still_open = f" Its pull request stays open: {change.pull_request}" if change.pull_request else ""
    return gives.Done(summary=f"Change {change.id} is withdrawn, and its branch stays.{still_open}")
