"""The protocol that an agent reads among its project's instructions. It is the same for every member."""

from importlib.resources import files
from pathlib import Path

from agentroom_cli.install.edits import Block
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import Step

# Codex reads no more of AGENTS.md than this.
_READ_BYTES = 32 * 1024
_BEGIN = "<!-- agentroom:begin -->"


def protocol_text() -> str:
    return files("agentroom_cli.install").joinpath("protocol.md").read_text("utf-8")


def has_protocol(file: Path) -> bool:
    return file.is_file() and _BEGIN.encode() in file.read_bytes()


def agents_or_claudes_file(root: Path) -> Path:
    """For a host that reads both. OpenCode reads CLAUDE.md only while there is no AGENTS.md."""
    shared, claudes = root / "AGENTS.md", root / "CLAUDE.md"
    return claudes if claudes.exists() and not shared.exists() else shared


def protocol_step(file: Path, *, local: bool = False) -> Step:
    # The blank lines are those that a Markdown formatter would add.
    block = Block(
        _BEGIN, "<!-- agentroom:end -->", f"\n{protocol_text()}\n", lasting=True, within=_READ_BYTES
    )
    return Step("Protocol", [FileEdit(file, block)], local)


def is_protocol(each: FileEdit) -> bool:
    return isinstance(each.edit, Block) and each.edit.lasting
