"""The stored changes, and what an open one means for its task and leases. `landing/` moves them along."""

from agentroom_hub.protocol import events
from agentroom_hub.protocol.changes import APPROVED, Change, Stage
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.room.core.act import Act

# It must be written as it is in the index `open_changes`.
IS_OPEN = "stage NOT IN ('landed', 'withdrawn')"


async def by_id(act: Act, id: int) -> Change:
    change = await act.row(Change, "SELECT * FROM changes WHERE room = %(room)s AND id = %(id)s", id=id)
    if change is None:
        raise Refusal(Code.NOT_FOUND, f"There is no change {id}.", "list_changes shows them.")
    return change


async def open_ones(act: Act, project: str | None = None) -> list[Change]:
    """The oldest first."""
    if "change" not in act.counters:
        return []
    query = f"""SELECT * FROM changes WHERE room = %(room)s AND {IS_OPEN}
                AND project = coalesce(%(project)s, project) ORDER BY id"""
    return await act.rows(Change, query, project=project)


async def waiting(act: Act) -> list[Change]:
    """Their tasks and leases cannot be taken over, however long their authors are away."""
    return [change for change in await open_ones(act) if change.is_waiting]


async def open_for(act: Act, task: int) -> Change | None:
    query = f"SELECT * FROM changes WHERE room = %(room)s AND task = %(task)s AND {IS_OPEN}"
    return await act.row(Change, query, task=task) if "change" in act.counters else None


def check_submitted(change: Change, *commits: str | None) -> None:
    if not set(commits) <= {None, change.commit, *change.earlier}:
        raise Refusal(Code.NOT_FOUND, f"That commit was never submitted as change {change.id}.")


def move(act: Act, change: Change, stage: Stage) -> None:
    if stage != change.stage:
        change.stage, change.moved_at = stage, act.now


def set_reason(change: Change, reason: str) -> None:
    """An empty one takes back the queue's last, and leaves a person's or an agent's note alone."""
    if reason:
        change.note, change.note_by = reason, ""
    elif change.reason:
        change.note, change.note_by = change.description, change.author


def store(act: Act, event: events.ChangeEvent) -> None:
    act.put("changes", event.change)
    act.emit(event)


def withdraw(act: Act, change: Change, reason: str = "") -> None:
    move(act, change, "withdrawn")
    set_reason(change, reason)
    store(act, events.ChangeWithdrawn(change))


async def forget_person(act: Act, name: str) -> None:
    """A newcomer may take the name. It must not give them these changes, or make their runner test them."""
    for change in await open_ones(act):
        if name not in (change.person, *change.approved_by):
            continue
        if change.person == name:
            # No member's name has a bracket.
            change.person = f"{name} (left)"
        change.approved_by = [each for each in change.approved_by if each != name]
        change.untested_by = None if change.untested_by == name else change.untested_by
        if change.stage in APPROVED and not change.approved_by:
            # If the rules ask for no person, a runner's next call queues it again.
            move(act, change, "review")
        store(act, events.ChangeUpdated(change))
