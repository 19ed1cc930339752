"""`agentroom playbook`: making a playbook from a conversation, editing it and running it."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cyclopts import App

from agentroom_cli.commands.choices import Number
from agentroom_cli.commands.hire import runner_here
from agentroom_cli.commands.person import USUAL, Options, joined_words, page_address
from agentroom_cli.errors import CommandError
from agentroom_cli.terminal.output import printable, show, table
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.cost_texts import tell_tally
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.hiring import STUCK, OneAgent
from agentroom_hub.protocol.playbooks import (
    CorrectRun,
    ListPlaybooks,
    OnePlaybook,
    PlaybookStatus,
    RunPlaybook,
    SavePlaybook,
)

playbook = App(name="playbook", version_flags=[])

_POLL_SECONDS = 0.25


def _one(name: object, options: Options) -> PlaybookStatus:
    return options.call(ops.LIST_PLAYBOOKS, ListPlaybooks(str(name))).playbooks[0]


@playbook.command(name="list")
def list_playbooks(*, options: Options = USUAL) -> None:
    """List the playbooks, and your drafts."""
    found = options.call(ops.LIST_PLAYBOOKS, ListPlaybooks())
    rows = [
        [
            str(each.playbook.id),
            each.playbook.card.name if each.playbook.card else f"(a draft by {each.playbook.agent})",
            f"first: {tell_tally(each.playbook.first_time)}",
            f"last: {tell_tally(each.last_run.tally)}" if each.last_run else "",
        ]
        for each in found.playbooks
    ]
    show(
        found,
        table(rows) or "There is none. `agentroom playbook make AGENT` drafts one.",
        as_json=options.json,
    )


@playbook.command
def make(agent: str, /, *, save: bool = False, options: Options = USUAL) -> None:
    """Have a hired agent draft a playbook from its conversation, and print the draft.

    Args:
        save: Save it as the agent has written it, with the commands that it lists.
    """
    asked = options.call(ops.MAKE_PLAYBOOK, OneAgent(agent))
    print(printable(asked.summary), file=sys.stderr)
    while not (status := _one(asked.id, options)).text:
        _check_still_drafting(status.playbook.agent, options)
        time.sleep(_POLL_SECONDS)
    step = (
        f"This is only a draft. `agentroom playbook edit {asked.id}` opens it, and saves it when you are "
        "done."
    )
    if save:
        step = options.call(ops.SAVE_PLAYBOOK, SavePlaybook(status.text, asked.id)).summary
        status = _one(asked.id, options)
    show(status, f"{status.text.rstrip()}\n\n{step}", as_json=options.json)


def _check_still_drafting(name: str, options: Options) -> None:
    found = next(
        (each for each in options.call(ops.LIST_AGENTS, takes.Nothing()).agents if each.name == name), None
    )
    if found is None or found.state in (*STUCK, "offline", "retiring"):
        state = found.state if found else "it has left the room"
        raise CommandError(f"{name} has written no draft: {state}.", "See `agentroom agent list`.")


@playbook.command(name="show")
def show_playbook(name: str, /, *, options: Options = USUAL) -> None:
    """Print a playbook's card, its first time and its latest runs."""
    status = _one(name, options)
    rows = [
        ["First time", "", tell_tally(status.playbook.first_time), ""],
        *([f"Run {run.id}", run.stage, tell_tally(run.tally), run.note[:200]] for run in status.runs),
    ]
    show(
        status,
        f"{status.text.rstrip() or 'Its agent is still writing.'}\n\n{table(rows)}",
        as_json=options.json,
    )


@playbook.command
def edit(name: str, /, *, file: Path | None = None, options: Options = USUAL) -> None:
    """Edit a playbook or a draft in your editor, and save it.

    Args:
        file: Save this file's text as the card, and open no editor.
    """
    status = _one(name, options)
    edited = file or _open_in_editor(status.text)
    try:
        text = edited.read_text("utf-8-sig")
        done = options.call(
            ops.SAVE_PLAYBOOK, SavePlaybook(text, status.playbook.id, status.playbook.version)
        )
    except (CommandError, Refusal, UnicodeDecodeError) as error:
        problem = f"{edited} is not text in UTF-8." if isinstance(error, UnicodeDecodeError) else str(error)
        raise CommandError(problem, f"Nothing was saved. Mend {edited}, and give it with --file.") from None
    if file is None:
        edited.unlink()
    show(done, done.summary, as_json=options.json)


def _open_in_editor(text: str) -> Path:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("vi" if sys.stdin.isatty() else "")
    if not editor:
        raise CommandError("There is no terminal for an editor.", "Give the card with --file.")
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", prefix="playbook-", suffix=".md", delete=False
    ) as file:
        file.write(text)
    # As git does, since the variable may hold arguments.
    if status := subprocess.run(["sh", "-c", f'{editor} "$1"', "editor", file.name]).returncode:
        raise CommandError(
            f"The editor ended with status {status}.", f"Nothing was saved. The text is in {file.name}."
        )
    return Path(file.name)


@playbook.command
def run(
    name: str,
    /,
    *,
    input: list[str] | None = None,
    agent: str | None = None,
    machine: str | None = None,
    options: Options = USUAL,
) -> None:
    """Hire an agent that follows a playbook.

    Args:
        input: KEY=VALUE. Repeat it for each input.
        agent: The host. Without it, the one that the playbook was made with.
        machine: A machine that is open to you. Without it, this clone's runner.
    """
    inputs: dict[str, str] = {}
    for key, equals, value in (joined_words((each,)).partition("=") for each in input or []):
        if not equals or key in inputs:
            raise CommandError(
                f"--input {key!r} {'is given twice' if equals else 'has no value'}.", "Use KEY=VALUE."
            )
        inputs[key] = value
    machine = machine or (None if options.room else runner_here())
    started = options.call(ops.RUN_PLAYBOOK, RunPlaybook(name, inputs, agent, machine))
    follow = (
        f"`agentroom inbox` says when it needs you. Watch it at {page_address(options)}/runs/{started.id}"
    )
    show(started, f"✓ {started.summary}\n{follow}", as_json=options.json)


@playbook.command(name="continue")
def continue_run(run: Number, /, *, options: Options = USUAL) -> None:
    """Let a run go on from a review point, or try again where it is stuck."""
    done = options.call(ops.CONTINUE_RUN, takes.ById(run))
    show(done, done.summary, as_json=options.json)


@playbook.command
def correct(run: Number, /, *text: str, remember: bool = False, options: Options = USUAL) -> None:
    """Correct a run's agent.

    Args:
        remember: Also add it to the card's rules, for every later run.
    """
    done = options.call(ops.CORRECT_RUN, CorrectRun(run, joined_words(text), remember))
    show(done, done.summary, as_json=options.json)


@playbook.command
def cancel(run: Number, /, *, options: Options = USUAL) -> None:
    """End a run. Its agent keeps its work."""
    done = options.call(ops.CANCEL_RUN, takes.ById(run))
    show(done, done.summary, as_json=options.json)


@playbook.command
def delete(name: str, /, *, options: Options = USUAL) -> None:
    """Delete a draft, or a playbook with the record of its runs."""
    done = options.call(ops.DELETE_PLAYBOOK, OnePlaybook(name))
    show(done, done.summary, as_json=options.json)
