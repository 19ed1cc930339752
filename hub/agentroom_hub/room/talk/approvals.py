"""Permission prompts, for an agent's own person alone.

A command may hold a secret, so it is in no event and no stored result, and its row lasts only while the
agent's link keeps asking.
"""

from datetime import datetime, timedelta

from msgspec import Struct

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import NeedsChanged
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.handlers import handles

_LAPSE = timedelta(seconds=15)
_AT_ONCE = 20


class Approval(Struct):
    key: str
    agent: str
    tool: str
    detail: str
    expires_at: datetime
    offers_always: bool
    choices: list[str] | None


async def waiting(act: Act, person: str) -> list[Approval]:
    return await act.rows(
        Approval,
        """SELECT * FROM approvals WHERE room = %(room)s AND person = %(person)s AND state = 'waiting'
           AND least(expires_at, lapses_at) > now() ORDER BY expires_at LIMIT %(limit)s""",
        person=person,
        limit=_AT_ONCE,
    )


async def lock_if_waiting(act: Act, agent: str, key: str) -> Approval | None:
    """One of the caller's prompts. Links do not take the room's lock, so this takes the row's."""
    return await act.row(
        Approval,
        """SELECT * FROM approvals WHERE room = %(room)s AND person = %(me)s AND agent = %(agent)s
           AND key = %(key)s AND state = 'waiting' AND least(expires_at, lapses_at) > now() FOR UPDATE""",
        me=act.me,
        agent=agent,
        key=key,
    )


@handles(ops.ASK_APPROVAL)
async def ask_approval(act: Act, given: takes.AskApproval) -> gives.Verdict:
    # Asking again never changes the command, so what was allowed is what was shown.
    (row,) = await act.fetch(
        """INSERT INTO approvals (room, agent, key, person, tool, detail, expires_at, lapses_at,
                                  offers_always, choices)
           VALUES (%(room)s, %(me)s, %(key)s, %(person)s, %(tool)s, %(detail)s, %(expires_at)s, %(lapses_at)s,
                   %(offers_always)s, %(choices)s)
           ON CONFLICT (room, agent, key) DO UPDATE SET lapses_at = excluded.lapses_at
           RETURNING state, note, always, xmax = 0 AS is_new""",
        me=act.me,
        key=given.key,
        person=act.caller.person,
        tool=given.tool,
        detail=given.detail,
        offers_always=given.offers_always,
        choices=given.choices,
        expires_at=act.now + timedelta(seconds=given.seconds),
        lapses_at=act.now + _LAPSE,
    )
    if row["is_new"]:
        act.announce(NeedsChanged(act.caller.person))
    return gives.Verdict(row["state"], row["note"], row["always"])


@handles(ops.WITHDRAW_APPROVAL)
async def withdraw_approval(act: Act, given: takes.ByKey) -> gives.Withdrawn:
    states = await act.column(
        "DELETE FROM approvals WHERE room = %(room)s AND agent = %(me)s AND key = %(key)s RETURNING state",
        me=act.me,
        key=given.key,
    )
    act.announce(NeedsChanged(act.caller.person))
    return gives.Withdrawn(was_denied="denied" in states)


@handles(ops.ANSWER_APPROVAL)
async def answer_approval(act: Act, given: takes.AnswerApproval) -> gives.Done:
    # A seat's secret is in a file that the agent can read, so only a browser proves that it is the person.
    if act.caller.kind != "browser":
        raise Refusal(Code.FORBIDDEN, "A permission prompt is answered only on the room's page.")
    agents = await act.column(
        """UPDATE approvals SET state = %(state)s, note = %(note)s, detail = '',
               always = %(always)s AND offers_always
           WHERE room = %(room)s AND person = %(me)s AND key = %(key)s AND state = 'waiting'
             AND agent = coalesce(%(agent)s, agent) AND least(expires_at, lapses_at) > now()
           RETURNING agent""",
        agent=given.agent and act.roster.agent(given.agent).name,
        state="allowed" if given.allow else "denied",
        note=given.note,
        always=given.always and given.allow,
        me=act.me,
        key=given.key,
    )
    if not agents:
        raise Refusal(Code.NOT_FOUND, "No such prompt is waiting for you. It may have been answered already.")
    act.announce(NeedsChanged(act.me))
    if act.roster.agents[agents[0]].runner:
        return gives.Done(summary=f"Sent your answer to {agents[0]}.")
    # Only the host knows which answer it got first, so this claims no outcome.
    answer = "Allow" if given.allow else "Deny"
    return gives.Done(summary=f"Sent {answer} to {agents[0]}. It counts unless the terminal answered first.")


def delete_expired(sql: Transaction) -> None:
    sql.write("DELETE FROM approvals WHERE lapses_at < now()")
