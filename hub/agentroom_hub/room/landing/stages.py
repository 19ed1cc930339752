"""Moves a change from stage to stage, and tells those whom that concerns."""

import msgspec

from agentroom_hub.protocol import events
from agentroom_hub.protocol.change_texts import change_name, how_to_resubmit
from agentroom_hub.protocol.changes import APPROVED, SHORT_COMMIT, BaseBranch, Change, Run
from agentroom_hub.protocol.quoting import code
from agentroom_hub.protocol.records import HUB, Agent, TestRun, Work
from agentroom_hub.protocol.telling import task_name
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.landing import conflicts, reviewers
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import changes, crews, dependencies, leases, tasks


async def follow_approval(act: Act, base: BaseBranch, *waiting: Change) -> None:
    """Puts each in review or in the queue, as its approvals and the rules now have it."""
    for change in waiting:
        if not change.is_approved(base.rules):
            changes.move(act, change, "review")
        elif change.stage not in APPROVED:
            changes.move(act, change, "queued")
    await reviewers.assign(act, waiting, base)


async def follow_rules(act: Act, base: BaseBranch, open_ones: list[Change]) -> None:
    """This also replaces a reviewer that has gone."""
    waiting = [each for each in open_ones if each.is_waiting]
    before = list(map(msgspec.structs.replace, waiting))
    await follow_approval(act, base, *waiting)
    for change, earlier in zip(waiting, before, strict=True):
        if change != earlier:
            changes.store(act, events.ChangeUpdated(change))


def forget_approvals(change: Change) -> None:
    change.approved_by, change.agent_approval, change.untested_by = [], None, None


async def authors(act: Act, change: Change) -> list[str]:
    """The agents that are to act on it: its author, or whoever has its task by now."""
    if change.task and (holder := (await tasks.by_id(act, change.task)).holder):
        return [holder]
    # The author may have left, and another person's agent may have taken its name.
    author = act.roster.agents.get(change.author)
    return [author.name] if author and author.person == change.person else []


async def notify_author(act: Act, change: Change, text: str, *, wakes: bool) -> None:
    names = [name for name in await authors(act, change) if name != act.me]
    messages.notify(act, names, text, wakes=wakes and not change.is_going_round)


def mend_and_submit(change: Change) -> str:
    mend = "Mend a small thing yourself, or plan tasks for it" if change.delivers_crew else "Mend it"
    return f"{mend}, then call {how_to_resubmit(change)} again."


async def send_back(act: Act, change: Change, reason: str) -> None:
    changes.move(act, change, "returned")
    changes.set_reason(change, reason)
    forget_approvals(change)
    changes.store(act, events.ChangeReturned(change))
    log = f" list_changes(id={change.id}) has the end of the log." if change.failed_run else ""
    text = f"Your {change_name(change)} came back. {reason}{log} {mend_and_submit(change)}"
    await notify_author(act, change, text, wakes=True)


async def land(act: Act, change: Change, base: BaseBranch, commit: str, run: Run | None) -> None:
    """`run` is the one that passed on `commit`, if there was one."""
    base = base.for_crew(change.crew_branch)
    changes.move(act, change, "landed")
    changes.set_reason(change, "")
    change.landed_as, change.queue_run = commit, run
    changes.store(act, events.ChangeLanded(change))
    conflicts.forget(act, change.author)
    text = f"Your {change_name(change)} has landed on {code(base.branch)} as {commit[:SHORT_COMMIT]}."
    await notify_author(act, change, text, wakes=False)
    ending = [each for each in await leases.held_by(act, change.author) if each.lasts_for(change)]
    if change.crew and change.crew_branch and (lead := await _lead_of(act, change.crew)):
        await leases.keep_for_crew(act, lead, ending)
    await leases.end(act, ending)
    if change.task:
        await _finish_task(act, change, base)


async def _lead_of(act: Act, crew: int) -> Agent | None:
    found = await crews.by_id(act, crew)
    lead = act.roster.agents.get(found.lead)
    return lead if lead and lead.crew == crew and not found.has_ended else None


async def _finish_task(act: Act, change: Change, base: BaseBranch) -> None:
    before = await tasks.by_id(act, change.task or 0)
    if before.closed:
        return
    files = before.work.files if before.work else []
    task = msgspec.structs.replace(before, status="done", holder=before.holder or change.author)
    task.work = Work(branch=base.branch, commit=change.landed_as, files=files, uncommitted=[], unpushed=[])
    task.work.landed, task.work.on_crew_branch = not change.crew_branch, bool(change.crew_branch)
    if change.queue_run:
        task.tests = TestRun(project=change.project, passed=True, summary="in the queue", by=HUB, at=act.now)
    tasks.store(act, events.TaskMoved(task, ""))
    await leases.end(act, await tasks.leases_of(act, task))
    text = f"Task {task_name(task)} has landed, so it is no longer to be claimed."
    messages.notify(act, await dependencies.take_waiters(act, task), text)
    await dependencies.notify_dependents(act, task, before)
