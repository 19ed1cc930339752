"""Puts other people's words into a Markdown file so that they stay words."""

import re

from markdown_it import MarkdownIt

from agentroom_cli.terminal.output import printable

# A model reads these, and a person who reviews the file does not see them.
_INVISIBLE = re.compile("[\u200b\u2060-\u2064\ufeff\U000e0000-\U000e007f\U000e0100-\U000e01ef]")
# GitHub's tables change where a code span ends.
_parser = MarkdownIt("commonmark").enable("table")


def quoted(text: str, indent: str = "") -> str:
    """Inside a quotation, someone's heading or unclosed fence cannot swallow what follows."""
    return "\n".join(f"{indent}> {line}" if line else f"{indent}>" for line in text.splitlines() or [""])


def plain(text: str) -> str:
    return "".join(f"\\{each}" if each in "\\`*_[]<>#&|~" else each for each in text)


def harmless(markdown: str) -> str:
    """Shows raw HTML as text, and marks invisible characters. Code keeps its angle brackets."""
    lines = _INVISIBLE.sub("\ufffd", printable(markdown)).split("\n")
    # An escape changes how the lines after it are read, so they are read again.
    for _ in range(3):
        if not (risky := _lines_with_html(lines)):
            return "\n".join(lines)
        for number in risky:
            lines[number] = lines[number].replace("<", "&lt;")
    return "\n".join(lines).replace("<", "&lt;")


def _lines_with_html(lines: list[str]) -> set[int]:
    """Includes lines of which the parser made nothing, such as those that are nested too deeply."""
    safe: set[int] = set()
    unsafe: set[int] = set()
    for token in _parser.parse("\n".join(lines)):
        if token.map and token.type in ("fence", "code_block", "inline"):
            has_html = any(child.type in ("html_inline", "image") for child in token.children or [])
            (unsafe if has_html else safe).update(range(*token.map))
    safe -= unsafe
    return {number for number, line in enumerate(lines) if "<" in line and number not in safe}
