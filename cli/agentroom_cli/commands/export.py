"""`agentroom export`."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from agentroom_cli.commands.person import USUAL, Options
from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.terminal.markdown import harmless, plain, quoted
from agentroom_cli.terminal.output import to_json
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.events import ProposalMade
from agentroom_hub.protocol.frames import read_frame
from agentroom_hub.protocol.records import Decision, Snapshot, Task

# How each kind of export starts, by which an earlier one is told from a file that must not be replaced.
_MARKDOWN = "<!-- Written by `agentroom export`. Change the room, not this file. -->"
_JSON = '{"agentroom_export":'


def export(out: str | None = None, *, options: Options = USUAL) -> None:
    """
    Args:
        out: The file to write, as JSON if it ends in .json. Only an earlier export is replaced.
    """
    file = None if out in (None, "-") else _replaceable(out or "")
    room = options.call(ops.SNAPSHOT, takes.Nothing())
    text = (
        to_json(_everything(room, options))
        if options.json or (file and file.suffix.lower() == ".json")
        else "\n\n".join([_MARKDOWN, *map(harmless, _markdown(room, options))])
    )
    if file is None:
        print(text)
    else:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, f"{text}\n".encode())
        print(f"Wrote {file}.")


def _replaceable(typed: str) -> Path:
    # The shell leaves the tilde in `--out=~/room.md` alone.
    file = Path(os.path.expanduser(typed := typed.strip()))  # noqa: PTH111
    if typed.endswith("/") or (file.exists() and not file.is_file()):
        raise CommandError(
            f"{typed!r} is not a file. Name one, such as docs/room.md, or none to print the export."
        )
    if (
        file.exists()
        and (head := file.read_text("utf-8-sig", "replace"))
        and not head.startswith((_MARKDOWN, _JSON))
    ):
        raise CommandError(f"{file} exists and is not an export, so it is left alone. Name another file.")
    return file


def _text(proposal: int, options: Options) -> str:
    return options.call(ops.GET_PROPOSED_TEXT, takes.ById(proposal)).content


def _everything(room: Snapshot, options: Options) -> dict[str, object]:
    events: list[msgspec.Raw] = []
    while len(events) < room.seq and (
        page := options.call(ops.LIST_EVENTS, takes.ListEvents(len(events))).events
    ):
        events += page[: room.seq - len(events)]
    made = [
        event.proposal.id for event in map(read_frame, map(bytes, events)) if isinstance(event, ProposalMade)
    ]
    texts = {proposal: _text(proposal, options) for proposal in made}
    state = {
        name: value for name, value in msgspec.structs.asdict(room).items() if name not in ("you", "inbox")
    }
    projects = options.call(ops.LIST_PROJECTS, takes.Nothing()).projects
    return {"agentroom_export": 1, **state, "projects": projects, "proposal_texts": texts, "events": events}


def _markdown(room: Snapshot, options: Options) -> Iterator[str]:
    """It holds no time and no reader's name, so it changes only when the room does."""
    yield f"# {plain(room.room.name)}"
    if room.room.guidance:
        yield from ("## Standing instructions", quoted(room.room.guidance))
    yield "## Contract"
    for document in room.documents:
        yield f"### {plain(document.doc)} v{document.version}{' (deprecated)' * document.deprecated}"
        yield quoted(_text(document.proposal, options))
    decisions = [each for each in reversed(room.decisions) if each.status in ("approved", "replaced")]
    yield from ["Nothing is agreed yet."] * (not room.documents)
    yield "## Decisions"
    yield from (part for each in decisions for part in _decision(each))
    yield from ["None is approved yet."] * (not decisions)
    yield "## Tasks"
    several = len({agent.project for agent in room.agents}) > 1
    tasks = sorted(room.tasks, key=lambda task: task.id)
    yield "\n".join(_task(task, several) for task in tasks) or "There are none."


def _decision(decision: Decision) -> Iterator[str]:
    yield f"### {decision.id}. {plain(decision.what)}{' (replaced)' * (decision.status == 'replaced')}"
    replaces = f" It replaces decision {decision.replaces}." if decision.replaces else ""
    yield f"Recorded by {plain(decision.by)}, approved by {plain(decision.reviewer or '')}.{replaces}"
    yield quoted(decision.why)


def _task(task: Task, names_project: bool) -> str:
    facts = [task.status, task.holder or task.assignee, task.project if names_project else None]
    facts += [f"after {', '.join(map(str, task.depends_on))}" if task.depends_on else None, *task.paths]
    row = f"- [{'x' if task.status == 'done' else ' '}] {task.id}. {plain(task.title)}"
    note = f"Note by {task.note_by}:\n\n{task.note}" if task.note and task.note_by else task.note
    notes = (quoted(text, "  ") for text in (task.description, note) if text)
    return "\n".join([f"{row} ({plain('; '.join(filter(None, facts)))})", *notes])
