"""What each runner has said of its machine's connectors, and the switches of its person."""

from datetime import datetime

import msgspec
from msgspec import Struct

from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.connectors import Connector, OneMachine, ReportConnectors, SwitchConnector, key_of
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import HiresChanged
from agentroom_hub.protocol.hiring import Runner
from agentroom_hub.protocol.quoting import inline
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import runners

_OF_A_RUNNER = "WHERE room = %(room)s AND runner = %(runner)s"


class Report(Struct):
    connectors: list[Connector]
    problems: list[str]
    tried_at: datetime
    switched_off: list[str]
    asked: int
    answered: int


class Choices(Struct):
    switched_off: list[str] = []
    asked: int = 0


async def report_of(act: Act, runner: str) -> Report | None:
    return await act.row(Report, f"SELECT * FROM connector_reports {_OF_A_RUNNER}", runner=runner)


async def choices_for(act: Act, runner: str) -> Choices:
    query = f"SELECT switched_off, asked FROM connector_reports {_OF_A_RUNNER}"
    return await act.row(Choices, query, runner=runner) or Choices()


async def runners_with_any(act: Act) -> list[str]:
    return await act.column(
        """SELECT runner FROM connector_reports
           WHERE room = %(room)s AND (connectors <> '[]' OR problems <> '{}')"""
    )


@handles(ops.REPORT_CONNECTORS)
async def report_connectors(act: Act, given: ReportConnectors) -> gives.Done:
    act.write(
        """INSERT INTO connector_reports (room, runner, connectors, problems, tried_at, answered)
           VALUES (%(room)s, %(runner)s, %(connectors)s, %(problems)s, now(), %(answers)s)
           ON CONFLICT (room, runner) DO UPDATE SET (connectors, problems, tried_at, answered) = (
               excluded.connectors, excluded.problems, excluded.tried_at, excluded.answered)""",
        runner=act.caller.runner,
        connectors=msgspec.json.encode(given.connectors).decode(),
        problems=given.problems,
        answers=given.answers,
    )
    act.announce(HiresChanged())
    return gives.Done()


@handles(ops.TRY_CONNECTORS)
async def try_connectors(act: Act, given: OneMachine) -> gives.Done:
    runner = await runners.choose(act, given.machine)
    act.write(f"UPDATE connector_reports SET asked = asked + 1 {_OF_A_RUNNER}", runner=runner.id)
    _tell(act, runner)
    return gives.Done(summary=f"{runner.name} is trying its connectors again.")


@handles(ops.SWITCH_CONNECTOR)
async def switch_connector(act: Act, given: SwitchConnector) -> gives.Done:
    runner = await runners.choose(act, given.machine)
    if runner.person != act.me:
        raise Refusal(Code.FORBIDDEN, f"Only {runner.person} can switch the connectors of {runner.name}.")
    report, key = await report_of(act, runner.id), key_of(given.host, given.name)
    if report is None or key not in (each.key for each in report.connectors):
        raise Refusal(Code.NOT_FOUND, f"{runner.name} has no connector {inline(key, 140)}.")
    off = {*report.switched_off} - {key} if given.on else {*report.switched_off, key}
    act.write(
        f"UPDATE connector_reports SET switched_off = %(off)s {_OF_A_RUNNER}",
        runner=runner.id,
        off=sorted(off),
    )
    _tell(act, runner)
    state = "on" if given.on else "off"
    return gives.Done(summary=f"{given.name} is {state} for hired agents, from their next turn.")


def _tell(act: Act, runner: Runner) -> None:
    runners.ask_to_sync(act, runner.id)
    act.announce(HiresChanged())
