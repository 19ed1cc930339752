"""The connectors of the machines that are open to a person, and who has used each."""

from collections.abc import Collection
from datetime import datetime

from msgspec import Struct

from agentroom_hub.protocol.connectors import OFF, Connector
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.room.core import activity
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import connectors, runners


class Use(Struct):
    agent: str
    tool: str
    at: datetime
    # It is the latest call of an agent that is still at work.
    is_now: bool


class ConnectorRow(Struct):
    connector: Connector
    is_switched_off: bool
    use: Use | None

    @property
    def status(self) -> str:
        return OFF if self.is_switched_off else self.connector.status


class MachineConnectors(Struct):
    runner: Runner
    report: connectors.Report
    rows: list[ConnectorRow]


async def concerned(act: Act, people: Collection[str], machines: list[Runner]) -> set[str]:
    """Those of the people who have any to see."""
    with_any = await connectors.runners_with_any(act) if machines else []
    shown = [each for each in machines if each.id in with_any]
    return {name for name in people if any(runners.is_open_to(act, each, name) for each in shown)}


async def read(act: Act) -> list[MachineConnectors]:
    uses, found = await _uses(act), []
    for runner in sorted(await runners.all_of(act), key=lambda each: each.person != act.me):
        report = (
            await connectors.report_of(act, runner.id) if runners.is_open_to(act, runner, act.me) else None
        )
        if report and (report.connectors or report.problems):
            rows = [
                ConnectorRow(each, each.key in report.switched_off, _use_of(act, runner, each, uses))
                for each in report.connectors
            ]
            found.append(MachineConnectors(runner, report, rows))
    return found


async def _uses(act: Act) -> list[Use]:
    """Each agent's latest call of each tool. Those that go on now come first, and then the latest."""
    return await act.rows(
        Use,
        """SELECT agent, tool, max(at) AS at,
                  bool_and(online AND turn = 'working')
                      AND max(id) = max(max(id)) OVER (PARTITION BY agent) AS is_now
           FROM (SELECT * FROM activity WHERE room = %(room)s ORDER BY id DESC LIMIT %(recent)s) recent
           JOIN presence p ON (p.room, p.name) = (recent.room, recent.agent)
           GROUP BY agent, tool ORDER BY is_now DESC, at DESC""",
        recent=activity.RECENT_CALLS,
    )


def _use_of(act: Act, runner: Runner, connector: Connector, uses: list[Use]) -> Use | None:
    """An agent in a terminal is on no runner, so it counts for each of its person's in that project."""
    there = {
        name
        for name, agent in act.roster.agents.items()
        if (agent.person, agent.project, agent.host_name) == (runner.person, runner.project, connector.host)
        and agent.runner in ("", runner.id)
    }
    return next(
        (each for each in uses if each.agent in there and each.tool.startswith(connector.call_prefix)), None
    )
