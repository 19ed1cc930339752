"""The room at a glance. Each list is cut short and counted, so that a large room reads as fast as a small."""

from typing import Literal

from msgspec import Struct

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.changes import WAITING, Change
from agentroom_hub.protocol.hiring import RUNNING, AgentList, Hire, HireState, ListedAgent
from agentroom_hub.protocol.records import PLAYBOOK, Agent, Lease, Person, Presence, Task
from agentroom_hub.room.core import presence
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import hires, runners
from agentroom_hub.room.work import changes, dependencies

# Few enough that the contract stays in sight below tasks and leases.
ROWS = 8

# For the task `t`.
WAITS_FOR = f"""ARRAY(SELECT id FROM tasks WHERE room = t.room AND id = ANY(t.depends_on)
                      AND {dependencies.is_unmet("t.crew")} ORDER BY id)"""

State = Literal["gone", "paused", "offline", "held", "away", "retiring"] | HireState


class RunningConsult(Struct):
    """A shared consult that is still sitting."""

    id: int
    turns: int


class Job(Struct):
    """The crew or the playbook's run that an agent was hired for. Its role says which."""

    id: int
    title: str


class AgentStatus(Struct):
    agent: Agent
    state: State
    doing: str
    interrupts: int
    task: str | None
    consult: RunningConsult | None
    has_waiting_change: bool
    job: Job | None

    @property
    def shown_state(self) -> str:
        """For the page alone, since released clients read `state` as a fixed set of values."""
        rests = self.state in ("idle", "parked", "away")
        return "in review" if rests and self.has_waiting_change else self.state


class PersonStatus(Struct):
    person: Person
    online: bool
    agents: list[AgentStatus]


class BoardTask(Task, kw_only=True):
    waits_for: list[int]


class TaskPanel(Struct):
    tasks: list[BoardTask]
    done: int
    total: int


class LeasePage(Struct):
    leases: list[Lease]
    total: int


class DocumentStatus(Struct):
    """A document of the contract. Its version is 0 while it is only proposed."""

    doc: str
    version: int
    deprecated: bool
    proposals: list[int]


class _Workload(Struct):
    name: str
    interrupts: int
    task: str | None
    consult: RunningConsult | None
    has_waiting_change: bool
    job: Job | None


async def people(act: Act) -> list[PersonStatus]:
    here = await presence.everyone(act)
    found = {name: PersonStatus(person, here[name].online, []) for name, person in act.roster.people.items()}
    hired = await hires.all_of(act)
    online = {each.id for each in await runners.all_of(act) if each.online} if hired else set()
    for workload in await act.rows(
        _Workload,
        f"""SELECT name,
               (SELECT count(*) FROM receipts r JOIN messages m ON (m.room, m.id) = (r.room, r.message)
                WHERE r.room = a.room AND r.agent = a.name AND r.waiting AND m.kind IN ('urgent', 'request')
               ) AS interrupts,
               (SELECT concat('#', id, ' ', title) FROM tasks
                WHERE room = a.room AND holder = a.name AND status IN ('claimed', 'blocked')
                ORDER BY id LIMIT 1
               ) AS task,
               (SELECT json_build_object('id', id, 'turns', turns) FROM consults
                WHERE room = a.room AND agent = a.name AND status = 'sitting' AND due > now()
                ORDER BY id DESC LIMIT 1
               ) AS consult,
               name IN (SELECT author FROM changes WHERE room = %(room)s AND stage IN {WAITING}
               ) AS has_waiting_change,
               CASE WHEN crew IS NOT NULL THEN (
                        SELECT json_build_object('id', id, 'title', title) FROM crews
                        WHERE room = a.room AND id = a.crew)
                    WHEN role = '{PLAYBOOK}' THEN (
                        SELECT json_build_object('id', id, 'title', card ->> 'name') FROM playbook_runs
                        WHERE room = a.room AND agent = a.name AND ended_at IS NULL LIMIT 1)
               END AS job
           FROM agents a WHERE room = %(room)s ORDER BY name""",
    ):
        agent, signs = act.roster.agents[workload.name], here[workload.name]
        if hire := hired.get(agent.name):
            state = _hired_state(agent, hire, workload.interrupts, runner_is_online=hire.runner in online)
        else:
            state = _state(agent, signs, workload.interrupts)
        status = AgentStatus(
            agent,
            state,
            signs.doing,
            workload.interrupts,
            workload.task,
            workload.consult,
            workload.has_waiting_change,
            workload.job,
        )
        found[agent.person].agents.append(status)
    return list(found.values())


def _state(agent: Agent, signs: Presence, interrupts: int) -> State:
    if signs.dead:
        return "gone"
    if agent.paused:
        return "paused"
    if not signs.online:
        return "offline"
    if signs.turn == "needs_you":
        return "needs you"
    if interrupts:
        return "held"
    if signs.away:
        return "away"
    return "working" if signs.turn == "working" else "idle"


def _hired_state(agent: Agent, hire: Hire, interrupts: int, *, runner_is_online: bool) -> State:
    state = hire.status.state
    if hire.retired_by:
        return "retiring"
    if state not in RUNNING:
        return state
    if not runner_is_online:
        return "offline"
    if agent.paused:
        return "paused"
    return "held" if interrupts and state in ("working", "idle") else state


async def task_panel(act: Act) -> TaskPanel:
    """Held tasks first, then open ones, then done ones with the newest first."""
    tasks = await act.rows(
        BoardTask,
        f"""SELECT t.*, {WAITS_FOR} AS waits_for
           FROM tasks t WHERE room = %(room)s AND status <> 'cancelled'
           ORDER BY status = 'done', status = 'open', CASE status WHEN 'done' THEN -id ELSE id END
           LIMIT %(limit)s""",
        limit=ROWS,
    )
    (counts,) = await act.fetch(
        """SELECT count(*) FILTER (WHERE status = 'done') AS done, count(*) AS total
           FROM tasks WHERE room = %(room)s AND status <> 'cancelled'"""
    )
    return TaskPanel(tasks, **counts)


async def tasks_matching(act: Act, words: list[str], most: int) -> list[Task]:
    """Those with every word somewhere in their number and title, unfinished ones first."""
    return await act.rows(
        Task,
        """SELECT * FROM tasks WHERE room = %(room)s AND NOT EXISTS (
               SELECT FROM unnest(%(words)s::text[]) word
               WHERE strpos(lower(concat('#', id, ' ', title)), lower(word)) = 0)
           ORDER BY status IN ('done', 'cancelled'), id LIMIT %(limit)s""",
        words=words,
        limit=most,
    )


async def changes_matching(act: Act, words: list[str], most: int) -> list[Change]:
    """Those with every word somewhere in their number and title, open ones first."""
    if "change" not in act.counters:
        return []
    return await act.rows(
        Change,
        f"""SELECT * FROM changes WHERE room = %(room)s AND NOT EXISTS (
                SELECT FROM unnest(%(words)s::text[]) word
                WHERE strpos(lower(concat('change ', id, ': ', title)), lower(word)) = 0)
            ORDER BY {changes.IS_OPEN} DESC, id DESC LIMIT %(limit)s""",
        words=words,
        limit=most,
    )


async def lease_page(act: Act, most: int = ROWS, offset: int = 0, holder: str | None = None) -> LeasePage:
    held = "FROM leases WHERE room = %(room)s AND holder = coalesce(%(holder)s, holder)"
    leases = await act.rows(
        Lease,
        f"SELECT * {held} ORDER BY id LIMIT %(limit)s OFFSET %(offset)s",
        holder=holder,
        limit=most,
        offset=offset,
    )
    (total,) = await act.column(f"SELECT count(*) {held}", holder=holder)
    return LeasePage(leases, total)


async def documents(act: Act) -> list[DocumentStatus]:
    return await act.rows(
        DocumentStatus,
        """SELECT doc, coalesce(max(base_version + 1) FILTER (WHERE status = 'accepted'), 0) AS version,
                  coalesce((array_agg(deprecates ORDER BY base_version DESC)
                            FILTER (WHERE status = 'accepted'))[1], false) AS deprecated,
                  coalesce(array_agg(id ORDER BY id) FILTER (WHERE status = 'open'), '{}') AS proposals
           FROM proposals WHERE room = %(room)s AND status IN ('open', 'accepted') GROUP BY doc
           ORDER BY doc""",
    )


@handles(ops.LIST_AGENTS)
async def list_agents(act: Act, _: takes.Nothing) -> AgentList:
    machines, hired = {each.id: each for each in await runners.all_of(act)}, await hires.all_of(act)
    listed = []
    for status in (each for member in await people(act) for each in member.agents):
        agent = status.agent
        row = ListedAgent(name=agent.name, person=agent.person, host=agent.host_name, state=status.state)
        if hire := hired.get(agent.name):
            runner = machines[hire.runner]
            row.machine, row.tokens, row.cost = runner.name, hire.status.tokens, hire.status.cost
            row.status = hire.status if runners.is_open_to(act, runner, act.me) else None
        listed.append(row)
    return AgentList(listed, list(machines.values()))
