"""Where in git each file was left, so that the next agent does not edit an old copy."""

import hashlib

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.patterns import fold, parse
from agentroom_hub.protocol.records import Handover, Reach, Task, Work
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.work import changes, leases, matching, tasks

# Every link loads these, so they are capped. Any older one has long since been pulled.
_KEPT = 5000


async def all_of(act: Act) -> list[Handover]:
    return await act.rows(
        Handover,
        "SELECT * FROM handovers WHERE room = %(room)s ORDER BY id DESC LIMIT %(limit)s",
        limit=_KEPT,
    )


@handles(ops.HAND_OVER)
async def hand_over(act: Act, given: takes.HandOver) -> gives.Done:
    task = await tasks.by_id(act, given.task) if given.task else None
    if task and (task.holder != act.me or (task.closed and task.work and task.work.has_arrived)):
        task = None
    handovers = [
        Handover(
            id=act.next_id("handover"),
            agent=act.me,
            tree=act.roster.agents[act.me].tree,
            task=task.id if task else None,
            branch=given.branch,
            commit=given.commit,
            project=act.project,
            **msgspec.structs.asdict(file),
        )
        for file in given.files
    ]
    if latest := {_file(handover): handover for handover in handovers}:
        act.put_all("handovers", list(latest.values()), file=list(latest))
    if task:
        task.work = _work(task, given)
        act.put("tasks", task)
    if handovers or task:
        act.emit(events.HandedOver(handovers, task))
    if given.release:
        pushed = {fold(file.path) for file in given.files if file.reach == "pushed"}
        near = await matching.read_near(act, [parse(file.path, literal=True) for file in given.files])
        held = sorted((each for each in near if each.holder == act.me), key=lambda lease: lease.id)
        submitted = await changes.open_ones(act)
        ending = (lease for lease in held if lease.literal and fold(lease.pattern) in pushed)
        await leases.end(act, [lease for lease in ending if not any(map(lease.lasts_for, submitted))])
    return gives.Done()


def _file(handover: Handover) -> str:
    return hashlib.sha256(f"{handover.project}/{fold(handover.path)}".encode()).hexdigest()


def _work(task: Task, given: takes.HandOver) -> Work:
    """Adds to what is known of the task's work, since its files may be handed over a few at a time."""
    if task.work and not given.files:
        # The agent may since have left the branch that the work is on.
        return task.work
    reach: dict[str, Reach] = {}
    if task.work:
        reach |= dict.fromkeys(task.work.files, "pushed")
        reach |= dict.fromkeys(task.work.unpushed, "unpushed")
        reach |= dict.fromkeys(task.work.uncommitted, "uncommitted")
    reach |= {file.path: file.reach for file in given.files}
    files = sorted(reach)[: limits.PATTERNS_IN_A_CLAIM]
    return Work(
        branch=given.branch,
        commit=given.commit,
        files=files,
        uncommitted=[file for file in files if reach[file] == "uncommitted"],
        unpushed=[file for file in files if reach[file] == "unpushed"],
    )
