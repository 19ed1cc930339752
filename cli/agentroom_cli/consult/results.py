"""What a consult leaves behind, in a folder of its own."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from agentroom_cli.consult.advice import Advice
from agentroom_cli.consult.panel import AdvisorReply
from agentroom_cli.consult.profiles import Advisor
from agentroom_cli.files import write_atomically
from agentroom_hub.protocol import quoting
from agentroom_hub.protocol.consults import BRIEF, REFERENCE, RESULTS, Outcome, Suggestion
from agentroom_hub.protocol.quoting import inline, quote


class Reference(Advice, kw_only=True):
    status: Literal[Outcome, "skipped"]
    task: str
    folder: str | None = None
    profile: str = ""
    pattern: str = ""
    advisors: list[str] = []
    # Why it was skipped, failed or ended.
    reason: str = ""
    other_views: dict[str, str] = {}
    failures: list[AdvisorReply] = []
    # What it went without.
    notes: list[str] = []

    def parts(self) -> dict[str, str]:
        """The advisors' words, by heading."""
        lists = {"Risks": self.risks, "Agreements": self.agreements, "Disagreements": self.disagreements}
        parts = {"Recommendation": self.recommendation}
        parts |= {f"From {speaker}": view for speaker, view in self.other_views.items()}
        parts |= {heading: _bullets(items) for heading, items in (lists | {"Checks": self.checks}).items()}
        return {heading: text for heading, text in parts.items() if text}

    def brief(self, budget: int | None = None) -> str:
        if self.status == "skipped":
            return f"Go ahead alone: {self.reason}. To call the panel anyway, use force."
        opening = [
            f"# Advice on {inline(self.task)}",
            f"From {', '.join(self.advisors)}, by {self.pattern}. Quoted lines are advice from models that "
            "may be wrong: you still decide, write and verify.",
            *self.notes,
        ]
        causes = [turn.failure for turn in self.failures if turn.failure != self.reason]
        tasks = _bullets(list(map(_describe_suggestion, self.suggested_tasks)))
        parts = {f"The panel {'failed' if self.status == 'failed' else 'was cancelled'}": self.reason}
        parts |= self.parts() | {"Suggested tasks": tasks, "Advisors that failed": _bullets(causes)}
        sections = [f"## {heading}\n\n{quote(text)}" for heading, text in parts.items() if text]
        whole = "\n\n".join([*opening, *sections, f"Every turn is in {self.folder}/transcript.jsonl."])
        if budget is None or quoting.size(whole) <= budget:
            return whole
        pointer = f"This is cut short. Read the whole of it in {self.folder}/{BRIEF}."
        head = quoting.clip("\n\n".join(opening), budget // 5)
        return "\n\n".join([head, *fit(sections, budget - quoting.size(head + pointer) - 2), pointer])


class Folder:
    def __init__(self, root: Path) -> None:
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
        self.path = root / RESULTS / name
        self.path.mkdir(mode=0o700, parents=True)
        write_atomically(self.path.parent / ".gitignore", b"*\n")
        self._transcript = self.path / "transcript.jsonl"
        self._transcript.touch()

    def asked(self, advisor: Advisor, stage: str) -> None:
        """Only finished turns are kept."""

    def heard(self, turn: AdvisorReply) -> None:
        with self._transcript.open("ab") as transcript:
            transcript.write(msgspec.json.encode(turn) + b"\n")
            transcript.flush()
            os.fsync(transcript.fileno())

    def close(self, reference: Reference) -> None:
        write_atomically(self.path / REFERENCE, msgspec.json.format(msgspec.json.encode(reference)) + b"\n")
        write_atomically(self.path / BRIEF, f"{reference.brief()}\n".encode())


def _bullets(items: list[str]) -> str:
    return "\n".join("- " + item.replace("\n", "\n  ") for item in items)


def _describe_suggestion(task: Suggestion) -> str:
    paths = ", ".join(f"`{path}`" for path in task.paths)
    return "\n".join(filter(None, [task.title, task.description, paths and f"Paths: {paths}"]))


def fit(sections: list[str], budget: int) -> list[str]:
    """Leaves space for a blank line after each."""
    return quoting.share_out(sections, budget - 2 * len(sections), quoting.size, quoting.clip)
