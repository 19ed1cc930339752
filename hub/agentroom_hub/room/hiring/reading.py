"""Fetches an agent's conversation, uncommitted work or browser page from the machine that keeps it."""

from typing import Any

from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.browsing import BrowserPages, ReadBrowser
from agentroom_hub.protocol.conversations import AnswerReading, Conversation, ReadConversation, Uncommitted
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import ReadingQuery, ReadingReply
from agentroom_hub.protocol.hiring import OneAgent
from agentroom_hub.protocol.records import RUNNER_PREFIX
from agentroom_hub.room.core import machines
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import coordinates, handles
from agentroom_hub.room.core.long_calls import LongCall
from agentroom_hub.room.hiring import hires, runners

_REPLY_SECONDS = limits.FOLLOW_SECONDS + 4


async def _machine_of(act: Act, name: str) -> str:
    """Refuses a caller who may not read there, and a machine that is not connected."""
    agent = act.roster.agent(name)
    if hired := await hires.find(act, agent):
        runner = hired[1]
        runners.check_open(act, runner)
        if not runner.online:
            raise Refusal(
                Code.OFFLINE, f"This is kept on {runner.name}, where `agentroom up` is not running."
            )
        return RUNNER_PREFIX + runner.id
    if agent.person != act.me:
        raise Refusal(
            Code.FORBIDDEN, f"Only {agent.person} can read what {agent.name} does in their terminal."
        )
    query = "SELECT FROM signs_of_life WHERE room = %(room)s AND name = %(name)s AND connected_until > now()"
    if not await act.fetch(query, name=agent.name):
        raise Refusal(Code.OFFLINE, f"This is kept on the machine of {agent.name}, which is not connected.")
    return agent.name


async def _ask(
    call: LongCall[Any], name: str, page: ReadConversation | None = None, browser: ReadBrowser | None = None
) -> AnswerReading:
    await call.run_handler()
    async with call.begin(repeatable_read=True) as act:
        machine, agent = await _machine_of(act, name), act.roster.agent(name).name
    replies = await machines.ask(
        call.broker,
        act,
        lambda key: [ReadingQuery(machine, key, agent, page, browser)],
        ReadingReply,
        seconds=_REPLY_SECONDS,
    )
    if not replies:
        # It may have gone while we waited.
        async with call.begin(repeatable_read=True) as act:
            await _machine_of(act, name)
        raise Refusal(Code.OFFLINE, f"The machine of {agent} did not answer. Its agentroom may be too old.")
    if problem := replies[0].found.problem:
        raise Refusal(Code.CONFLICT, problem)
    return replies[0].found


@handles(ops.READ_CONVERSATION)
async def check_reading_conversation(act: Act, given: ReadConversation) -> Conversation:
    if sum(each is not None for each in (given.offset, given.before, given.since)) > 1:
        raise Refusal(Code.INVALID, "Give at most one of `offset`, `before` and `since`.")
    return Conversation()


@coordinates(ops.READ_CONVERSATION)
async def read_conversation(call: LongCall[Conversation], given: ReadConversation) -> Conversation:
    return or_refuse((await _ask(call, given.agent, given)).conversation)


@handles(ops.READ_UNCOMMITTED)
async def check_reading_uncommitted(act: Act, given: OneAgent) -> Uncommitted:
    act.roster.agent(given.agent)
    return Uncommitted()


@coordinates(ops.READ_UNCOMMITTED)
async def read_uncommitted(call: LongCall[Uncommitted], given: OneAgent) -> Uncommitted:
    return or_refuse((await _ask(call, given.agent)).uncommitted)


@handles(ops.READ_BROWSER)
async def check_reading_browser(act: Act, given: ReadBrowser) -> BrowserPages:
    agent = act.roster.agent(given.agent)
    if not ((hired := await hires.find(act, agent)) and hired[0].browser):
        raise Refusal(Code.CONFLICT, f"{agent.name} was not hired with a browser.")
    return BrowserPages("")


@coordinates(ops.READ_BROWSER)
async def read_browser(call: LongCall[BrowserPages], given: ReadBrowser) -> BrowserPages:
    return or_refuse((await _ask(call, given.agent, browser=given)).browser)


def or_refuse(found: ops.R | None) -> ops.R:
    if found is None:
        raise Refusal(Code.CONFLICT, "The machine answered with something else than was asked for.")
    return found


@handles(ops.ANSWER_READING)
async def answer_reading(act: Act, given: AnswerReading) -> gives.Done:
    act.announce(ReadingReply(act.caller.machine or "", given))
    return gives.Done()
