"""The ways in: a join code, a seat, a pairing code, or a ticket from the waiting room."""

from datetime import timedelta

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
from agentroom_hub.room.members import seats, tickets, waiting_room
from agentroom_hub.room.members.join_retries import JoinAttempt


async def enter(sql: Transaction, given: takes.Join) -> Act:
    """The room. Its caller is the person who is joining if they have a seat, and otherwise the hub."""
    if given.ticket:
        return await waiting_room.enter_with_ticket(sql, given.ticket)
    if given.pair:
        return await _enter_with_pairing_code(sql, codes.read_code(given.pair))
    code = codes.read_code(given.code or "")
    if given.seat:
        act = await enter_with_secret(sql, tokens.digest(given.seat), ["seat"], lock=True)
        # One answer for every failure, or a seat could be used to try other rooms' codes.
        if act is None or (code and code not in await codes_of(act)):
            raise Refusal(Code.UNAUTHORIZED, "That seat is gone, or that code is not its room's.")
        if given.you is None or fold(given.you) == fold(act.me):
            return act
        if code != act.code:
            raise Refusal(Code.UNAUTHORIZED, f"That seat is {act.me}'s. A newcomer needs the current code.")
    rooms = await sql.column("SELECT id FROM rooms WHERE code = %(code)s FOR NO KEY UPDATE", code=code)
    if rooms and (act := await enter_as_hub(sql, rooms[0], lock=False)):
        return act
    # The two kinds of code look alike, so people give a pairing code as they would a join code.
    if (act := await _redeem_pairing_code(sql, code)) is None:
        raise Refusal(
            Code.UNAUTHORIZED,
            "No room has that join code. Check it, or ask for the current one. "
            "If it is a pairing code, it is used or over 10 minutes old.",
            field="code",
        )
    if given.you and fold(given.you) != fold(act.me):
        raise Refusal(
            Code.INVALID,
            f"That is {act.me}'s pairing code. If you are {act.me}, give that name. "
            f"To join as {given.you}, ask for an invitation.",
            field="you",
        )
    return act


async def join(act: Act, given: takes.Join, attempt: JoinAttempt) -> gives.Seated | gives.Waiting:
    lapse = tickets.BROWSER_LAPSE if attempt.in_browser else tickets.PROGRAM_LAPSE
    if given.ticket:
        return await _join_with_ticket(act, given, given.ticket, lapse)
    if act.caller.kind == "hub":
        assert given.you is not None
        ticket = tickets.new(act.room.id, attempt.ticket_secret)
        if (earlier := await waiting_room.find(act, ticket)) and not earlier.ending:
            return await _join_with_ticket(act, given, ticket, lapse)
        # Now, since after a wait the person would be seated and their agent refused.
        if given.name and fold(given.name) == fold(given.you):
            raise Refusal(
                Code.NAME_TAKEN, f"The name {given.you!r} is your own. Give the agent another name."
            )
        if act.room.waiting_room:
            return await waiting_room.apply(act, given.you, given, ticket, lapse)
        act.caller = Caller(act.room.id, given.you, kind="seat")
        await seats.seat(act, given.you, "member")
    return await _seated(act, given)


async def _join_with_ticket(
    act: Act, given: takes.Join, ticket: str, lapse: timedelta
) -> gives.Seated | gives.Waiting:
    applicant = await waiting_room.check_ticket(act, ticket, lapse)
    if not applicant.admitted:
        if given.give_up:
            waiting_room.give_up(act, ticket)
        return gives.Waiting(ticket, act.room.name, act.room.id, applicant.name)
    act.caller = Caller(act.room.id, applicant.name, kind="seat")
    # The first agent's name may have been taken during the wait, so the call can name another.
    if given.name is None:
        given = structs.replace(
            given,
            name=applicant.agent,
            agent=applicant.host,
            other_host=applicant.other_host,
            tree=applicant.tree,
            project=applicant.project,
        )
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
        result.token = tokens.issue(act, "agent", result.name, terminal=tokens.device_id(tokens.digest(seat)))
    result.seq = act.head
    return result


async def _enter_with_pairing_code(sql: Transaction, code: str) -> Act:
    if act := await _redeem_pairing_code(sql, code):
        return act
    if await sql.column("SELECT id FROM rooms WHERE code = %(code)s", code=code):
        raise Refusal(Code.UNAUTHORIZED, "That is a join code, which needs your name.", field="you")
    raise Refusal(
        Code.UNAUTHORIZED,
        "That pairing code is wrong, used, or over 10 minutes old. Make a new one.",
        field="pair",
    )


async def _redeem_pairing_code(sql: Transaction, code: str) -> Act | None:
    digest = tokens.digest(code)
    if act := await enter_with_secret(sql, digest, ["pair"], lock=True):
        act.write("DELETE FROM secrets WHERE room = %(room)s AND hash = %(digest)s", digest=digest)
    return act


async def codes_of(act: Act) -> list[str]:
    """The join code, and those that it has replaced."""
    return [act.code, *(await act.column("SELECT old_codes FROM rooms WHERE id = %(room)s"))[0]]
