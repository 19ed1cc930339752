"""Which runner has a project's queue. A claim lapses unless it is renewed."""

from datetime import timedelta

from agentroom_hub.protocol import events
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.hiring import runners
from agentroom_hub.room.work import changes

# A runner renews its claim every 5 s.
_LAPSE = timedelta(seconds=20)


async def holder(act: Act, project: str) -> str | None:
    query = """SELECT claimed_by FROM base_branches
               WHERE room = %(room)s AND project = %(project)s AND claimed_until > now()"""
    return next(iter(await act.column(query, project=project)), None)


async def check(act: Act, runner: Runner) -> None:
    if await holder(act, runner.project) != runner.id:
        raise Refusal(Code.STALE, "This runner does not have the queue.")


async def take(act: Act, runner: Runner, testing: list[int]) -> bool:
    """Or keeps it. `testing` has the changes of the run that is under way."""
    if await holder(act, runner.project) not in (None, runner.id):
        return False
    act.write(
        """UPDATE base_branches SET claimed_by = %(runner)s, claimed_until = now() + %(lapse)s
           WHERE room = %(room)s AND project = %(project)s""",
        runner=runner.id,
        lapse=_LAPSE,
        project=runner.project,
    )
    await _show_testing(act, runner.project, testing)
    return True


async def give_up(act: Act, runner: Runner) -> None:
    if await holder(act, runner.project) == runner.id:
        await _free(act, runner.project)


async def _free(act: Act, project: str) -> None:
    act.write(
        """UPDATE base_branches SET claimed_by = NULL, claimed_until = NULL
           WHERE room = %(room)s AND project = %(project)s""",
        project=project,
    )
    await _show_testing(act, project, [])
    for runner in await runners.in_project(act, project):
        runners.ask_to_sync(act, runner.id)


async def _show_testing(act: Act, project: str, testing: list[int]) -> None:
    query = f"""SELECT * FROM changes WHERE room = %(room)s AND project = %(project)s AND {changes.IS_OPEN}
                AND stage = CASE WHEN id = ANY(%(testing)s) THEN 'queued' ELSE 'testing' END ORDER BY id"""
    for change in await act.rows(Change, query, project=project, testing=testing):
        if change.stage == "queued":
            changes.set_reason(change, "")
        changes.move(act, change, "testing" if change.stage == "queued" else "queued")
        changes.store(act, events.ChangeUpdated(change))


async def rooms_with_lapsed_claims(sql: Transaction) -> list[str]:
    query = "SELECT DISTINCT room FROM base_branches WHERE claimed_by IS NOT NULL AND claimed_until < now()"
    return await sql.column(query)


async def free_lapsed(act: Act) -> None:
    query = "SELECT project FROM base_branches WHERE room = %(room)s AND claimed_until < now()"
    for project in await act.column(query):
        await _free(act, project)
