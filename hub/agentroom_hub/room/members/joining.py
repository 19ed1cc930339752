"""The ways in: a join code, a seat, a pairing code, or a ticket from the waiting room."""

from msgspec import structs

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import codes
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import Agent
from agentroom_hub.room.core import tokens
from agentroom_hub.room.core.act import Act, Caller
from agentroom_hub.room.core.database import Transaction
from agentroom_hub.room.core.entering import enter_as_hub, enter_with_secret
from agentroom_hub.room.members import seats, waiting_room


async def enter(sql: Transaction, given: takes.Join) -> Act:
    """The room. Its caller is the person who is joining if they have a seat, and otherwise the hub."""
    if given.ticket:
        rooms = await sql.column(
            "SELECT room FROM knocks WHERE hash = %(hash)s", hash=tokens.digest(given.ticket)
        )
        if not rooms or (act := await enter_as_hub(sql, rooms[0], lock=True)) is None:
            raise waiting_room.not_let_in()
        return act
    if given.pair:
        return await _redeem_pairing_code(sql, given.pair)
    code = codes.read_code(given.code or "")
    if given.seat:
        act = await enter_with_secret(sql, tokens.digest(given.seat), ["seat"], lock=True)
        # One answer for every failure, or a seat could be used to try other rooms' codes.
        if act is None or (code and not await _was_code(act, code)):
            raise Refusal(Code.UNAUTHORIZED, "That seat is gone, or that code is not its room's.")
        if given.you is None or fold(given.you) == fold(act.me):
            return act
        if code != act.code:
            raise Refusal(Code.UNAUTHORIZED, f"That seat is {act.me}'s. A newcomer needs the current code.")
    rooms = await sql.column("SELECT id FROM rooms WHERE code = %(code)s FOR NO KEY UPDATE", code=code)
    if not rooms or (act := await enter_as_hub(sql, rooms[0], lock=False)) is None:
        raise Refusal(Code.UNAUTHORIZED, "No room has that join code. Check it, or ask for the current one.")
    return act


async def join(act: Act, given: takes.Join) -> gives.Seated | gives.Waiting:
    if given.ticket:
        applicant = await waiting_room.check_ticket(act, given.ticket)
        if not applicant.admitted:
            if given.give_up:
                waiting_room.withdraw(act, applicant.name)
            return gives.Waiting(given.ticket, act.room.name)
        act.caller = Caller(act.room.id, applicant.name, kind="seat")
        given = structs.replace(
            given,
            name=applicant.agent,
            agent=applicant.host,
            other_host=applicant.other_host,
            tree=applicant.tree,
            project=applicant.project,
        )
    elif act.caller.kind == "hub":
        assert given.you is not None
        if act.room.waiting_room:
            return await waiting_room.apply(act, given.you, given)
        act.caller = Caller(act.room.id, given.you, kind="seat")
        await seats.seat(act, given.you, "member")
    return await _seated(act, given)


async def _seated(act: Act, given: takes.Join) -> gives.Seated:
    keeps_seat = given.seat is not None and act.caller.digest == tokens.digest(given.seat)
    seat = given.seat if given.seat and keeps_seat else tokens.issue(act, "seat")
    result = gives.Seated(act.room, act.me, act.tier, seat, tokens.issue_sign_in_url(act))
    if given.name is not None:
        agent = Agent(
            name=given.name,
            person=act.me,
            host=given.agent or "other",
            other_host=given.other_host,
            tree=given.tree,
        )
        agent.project = given.project or getattr(act.roster.find(given.name), "project", agent.project)
        result.name = await seats.add_agent(act, agent)
        result.token = tokens.issue(act, "agent", result.name, seat=seat)
    result.seq = act.head
    return result


async def _redeem_pairing_code(sql: Transaction, typed: str) -> Act:
    digest = tokens.digest(codes.read_code(typed))
    act = await enter_with_secret(sql, digest, ["pair"], lock=True)
    if act is None:
        raise Refusal(
            Code.UNAUTHORIZED, "That pairing code is wrong, used, or over 10 minutes old. Make a new one."
        )
    act.write("DELETE FROM secrets WHERE room = %(room)s AND hash = %(digest)s", digest=digest)
    return act


async def _was_code(act: Act, code: str) -> bool:
    return (
        code == act.code or code in (await act.column("SELECT old_codes FROM rooms WHERE id = %(room)s"))[0]
    )
