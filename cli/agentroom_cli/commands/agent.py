"""`agentroom agent`: the room's agents, and steering those that were hired."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from cyclopts import App

from agentroom_cli.commands.person import USUAL, Options, joined_words
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.hub_api import HubAway
from agentroom_cli.identity.select import same_name
from agentroom_cli.runner.allowed import Allowed
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.terminal.conversation import Printer
from agentroom_cli.terminal.output import AsJson, exit_when_unread, show, table
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.arguments import ListEvents, Nothing
from agentroom_hub.protocol.conversations import Conversation, ReadConversation
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import read_frame
from agentroom_hub.protocol.hiring import RUNNING, ListedAgent, OneAgent, PromptAgent

agent = App(name="agent", version_flags=[])

_POLL_SECONDS = 0.1


@agent.command(name="list")
def list_agents(*, options: Options = USUAL) -> None:
    """List every agent with its state."""
    found = options.call(ops.LIST_AGENTS, Nothing())
    rows = [
        [
            each.name,
            each.state,
            each.host,
            each.machine or f"{each.person}'s terminal",
            f"{each.tokens:,} tokens" if each.tokens else "",
            "" if each.cost is None else f"${each.cost:,.2f}",
            each.status.detail if each.status else "",
        ]
        for each in found.agents
    ]
    show(found, table(rows) or "No agent is in the room. `agentroom hire` starts one.", as_json=options.json)


@agent.command
def say(agent: str, /, *text: str, options: Options = USUAL) -> None:
    """Write to a hired agent, also in mid-turn."""
    done = options.call(ops.PROMPT_AGENT, PromptAgent(agent, joined_words(text)))
    show(done, done.summary, as_json=options.json)


@agent.command
def stop(agent: str, /, *, options: Options = USUAL) -> None:
    """End a hired agent's turn, with the commands that it started."""
    done = options.call(ops.STOP_AGENT, OneAgent(agent))
    show(done, done.summary, as_json=options.json)


@agent.command
def retry(agent: str, /, *, options: Options = USUAL) -> None:
    """Start a hired agent again, after a failure or from being parked."""
    done = options.call(ops.RETRY_AGENT, OneAgent(agent))
    show(done, done.summary, as_json=options.json)


@agent.command
def park(agent: str, /, *, options: Options = USUAL) -> None:
    """End a hired agent's processes. It keeps its conversation and its work."""
    done = options.call(ops.PARK_AGENT, OneAgent(agent))
    is_parked = _wait(
        options, agent, lambda found: not (found and found.status and found.status.state in RUNNING)
    )
    show(done, f"✓ {agent} is parked" if is_parked else done.summary, as_json=options.json)


@agent.command
def retire(agent: str, /, *, options: Options = USUAL) -> None:
    """End a hired agent for good. Work that the base branch lacks is saved under a ref."""
    done = options.call(ops.RETIRE_AGENT, OneAgent(agent))
    if not _wait(options, agent, lambda found: found is None):
        show(done, done.summary, as_json=options.json)
        return
    note = _farewell(options, agent, done.seq)
    said = note or "All of its work has landed."
    show({"name": agent, "note": note}, f"✓ {agent} is retired. {said}", as_json=options.json)


def _wait(options: Options, name: str, is_done: Callable[[ListedAgent | None], bool]) -> bool:
    """False if its runner is offline."""
    said = ""
    while True:
        listing = options.call(ops.LIST_AGENTS, Nothing())
        found = next((each for each in listing.agents if same_name(each.name, name.removeprefix("@"))), None)
        if is_done(found) or found is None:
            return True
        if not any(each.online for each in listing.runners if each.name == found.machine):
            return False
        if found.status and found.status.state == "needs you" and found.status.detail != said:
            print(said := found.status.detail, file=sys.stderr)
        time.sleep(_POLL_SECONDS)


def _farewell(options: Options, name: str, after: int) -> str:
    while batch := options.call(ops.LIST_EVENTS, ListEvents(after)).events:
        for event in (read_frame(bytes(each)) for each in batch):
            if isinstance(event, events.AgentRetired) and same_name(event.name, name.removeprefix("@")):
                return event.note
        after += len(batch)
    raise CommandError(f"{name} was removed from the room before it was retired.", "Its worktree stays.")


@agent.command
def log(agent: str, /, *, follow: bool = False, options: Options = USUAL) -> None:
    """Print an agent's conversation.

    Args:
        follow: Print its latest part, and go on as it grows.
    """
    printer = Printer(as_json=options.json)

    def read(**place: int) -> Conversation:
        return options.call(ops.READ_CONVERSATION, ReadConversation(agent, **place))

    page = read() if follow else read(offset=0)
    if not follow:
        printer.print_all(page, lambda offset: read(offset=offset))
        return
    exit_when_unread()
    printer.print_changes(page)
    while True:
        try:
            printer.print_changes(page := read(since=page.revision))
        except (HubAway, Refusal) as error:
            if isinstance(error, Refusal) and error.code not in (Code.OFFLINE, Code.UNAVAILABLE):
                raise
            time.sleep(1)


@agent.command
def allowed(*, forget: int | None = None, json: AsJson = False) -> None:
    """List what hired agents may always do in this clone, and the project's commands that you have accepted.

    Args:
        forget: The number of one to take back.
    """
    store = Allowed(RunnerFolder.of(Clone.around(Path())))
    if forget is not None:
        if not 1 <= forget <= len(rules := store.rules()):
            raise CommandError(f"There is no number {forget}.", "`agentroom agent allowed` lists them.")
        store.remove(rules[forget - 1])
    rows = [[str(number), rule.tool, rule.detail] for number, rule in enumerate(store.rules(), 1)]
    show({"allowed": store.rules()}, table(rows) or "Nothing is always allowed here.", as_json=json)
