"""The paths of tasks: which of them are leased, and which other tasks want the same files."""

from msgspec import Struct

from agentroom_hub.protocol import patterns
from agentroom_hub.protocol.quoting import code, listed
from agentroom_hub.protocol.records import Task
from agentroom_hub.room.core.act import Act

# A warning need not be complete, so it costs the same on any board.
_TASKS = 200
_PATHS = 20


class _Pair(Struct):
    task: int
    theirs: str
    ours: str


def leasable(act: Act, paths: list[str]) -> list[str]:
    """A task may list a file that everyone edits, such as a changelog, and keep no other task waiting."""
    shapes = map(patterns.parse, paths)
    return [each.text for each in shapes if not (each.single_path and act.room.never_leases(each))]


async def warn_of_overlaps(act: Act, task: Task) -> str:
    """Names the unfinished tasks that cannot be held beside it, unless one depends on the other."""
    if not (paths := leasable(act, task.paths[:_PATHS])):
        return ""
    pairs = await act.rows(
        _Pair,
        """SELECT id AS task, theirs, ours FROM (
               SELECT * FROM tasks WHERE room = %(room)s AND id <> %(id)s ORDER BY id DESC LIMIT %(tasks)s
           ) recent, unnest(paths[:%(most)s]) AS theirs, unnest(%(paths)s::text[]) AS ours
           WHERE status NOT IN ('done', 'cancelled') AND (project = %(project)s) IS NOT FALSE
             AND id <> ALL(%(earlier)s::integer[]) AND %(id)s <> ALL(depends_on)
             AND (starts_with(lower(theirs), lower(split_part(ours, '*', 1)))
                  OR starts_with(lower(ours), lower(split_part(theirs, '*', 1))))
           ORDER BY id LIMIT %(most)s""",
        id=task.id,
        project=task.project,
        earlier=task.depends_on,
        paths=paths,
        tasks=_TASKS,
        most=_PATHS,
    )
    shared = {
        pair.task: pair.theirs
        for pair in pairs
        if patterns.parse(pair.ours).overlaps(patterns.parse(pair.theirs))
    }
    if not shared:
        return ""
    others = listed((f"#{id} ({code(path)})" for id, path in shared.items()), 4)
    return (
        f" Its paths overlap those of {others}, so two agents cannot hold them at once. Narrow the paths, or "
        "order the tasks with depends_on."
    )
