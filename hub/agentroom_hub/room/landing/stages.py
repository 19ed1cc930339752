"""Moves a change from stage to stage, and tells those whom that concerns."""

import msgspec

from agentroom_hub.protocol import events
from agentroom_hub.protocol.change_texts import change_name, how_to_submit
from agentroom_hub.protocol.changes import APPROVED, SHORT_COMMIT, BaseBranch, Change, Run
from agentroom_hub.protocol.quoting import code
from agentroom_hub.protocol.records import HUB, TestRun, Work
from agentroom_hub.protocol.telling import task_name
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.landing import conflicts, reviewers
from agentroom_hub.room.talk import messages
from agentroom_hub.room.work import changes, dependencies, leases, tasks


async def follow_approval(act: Act, change: Change, base: BaseBranch) -> None:
    """Puts a waiting change in review or in the queue, as its approvals and the rules now have it."""
    if not change.is_approved(base.rules):
        changes.move(act, change, "review")
    elif change.stage not in APPROVED:
        changes.move(act, change, "queued")
    await reviewers.assign(act, change, base)


async def follow_rules(act: Act, base: BaseBranch) -> None:
    for change in await changes.open_ones(act, base.project):
        before = msgspec.structs.replace(change)
        if change.is_waiting:
            await follow_approval(act, change, base)
        if change != before:
            changes.store(act, events.ChangeUpdated(change))


def forget_approvals(change: Change) -> None:
    change.approved_by, change.agent_approval, change.untested_by = [], None, None


async def authors(act: Act, change: Change) -> list[str]:
    """The agents that are to act on it: its author, or whoever has its task by now."""
    holder = (await tasks.by_id(act, change.task)).holder if change.task else None
    return [name for name in [holder or change.author] if name in act.roster.agents]


async def notify_author(act: Act, change: Change, text: str, *, wakes: bool) -> None:
    messages.notify(act, [name for name in await authors(act, change) if name != act.me], text, wakes=wakes)


def mend_and_submit(change: Change) -> str:
    return f"Mend it, then call {how_to_submit(change.task)} again."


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
    changes.move(act, change, "landed")
    changes.set_reason(change, "")
    change.landed_as, change.queue_run = commit, run
    changes.store(act, events.ChangeLanded(change))
    conflicts.forget(act, change.author)
    text = f"Your {change_name(change)} has landed on {code(base.branch)} as {commit[:SHORT_COMMIT]}."
    await notify_author(act, change, text, wakes=False)
    await leases.end(
        act, [each for each in await leases.held_by(act, change.author) if each.lasts_for(change)]
    )
    if change.task:
        await _finish_task(act, change, base)


async def _finish_task(act: Act, change: Change, base: BaseBranch) -> None:
    before = await tasks.by_id(act, change.task or 0)
    if before.closed:
        return
    files = before.work.files if before.work else []
    task = msgspec.structs.replace(before, status="done", holder=before.holder or change.author)
    task.work = Work(
        branch=base.branch, commit=change.landed_as, files=files, uncommitted=[], unpushed=[], landed=True
    )
    if change.queue_run:
        task.tests = TestRun(project=change.project, passed=True, summary="in the queue", by=HUB, at=act.now)
    tasks.store(act, events.TaskMoved(task, ""))
    await leases.end(act, await tasks.leases_of(act, task))
    text = f"Task {task_name(task)} has landed, so it is no longer to be claimed."
    messages.notify(act, await dependencies.take_waiters(act, task), text)
    await dependencies.notify_dependents(act, task, before)
