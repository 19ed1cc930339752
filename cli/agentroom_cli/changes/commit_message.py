"""The message of the commit that is made for an agent."""

import re
import textwrap

from agentroom_cli.git.async_process import Git

_SUBJECT_CHARACTERS = 72
_SENTENCE_END = re.compile(r"(?<=\w\w|\w[`)])\.\s+|\n")


def from_note(note: str, subject: str = "") -> str:
    """Without a subject, the note's first sentence is one, since a model's note is often a long paragraph."""
    note = note.strip()
    if subject:
        return f"{subject}\n\n{note}".rstrip()
    first, *rest = _SENTENCE_END.split(note, maxsplit=1)
    first = first.removesuffix(".")
    subject = textwrap.shorten(first, _SUBJECT_CHARACTERS, placeholder="…").removeprefix("…")
    return from_note("".join(rest) if subject == first else note, subject or "Submit work")


async def for_merge(git: Git, note: str) -> str:
    """Under the subject that the merge was begun with."""
    file = git.folder / await git.text("rev-parse", "--git-path", "MERGE_MSG")
    begun = file.read_text("utf-8", "replace") if file.exists() else ""
    return from_note(note, begun.partition("\n")[0] or "Merge")
