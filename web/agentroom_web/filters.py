"""The template filters, through which users' text becomes safe HTML."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape

from agentroom_hub.room.views.search import matcher

_PALETTE = 8
# Letters and marks that draw nothing: fillers, variation selectors, a blank Braille cell.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
# Embeddings, overrides and isolates. A stray end of an isolate would let the next one out of its <bdi>.
REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


def _drop_styles(state: StateCore) -> None:
    """A table's alignment comes as an inline style, which the CSP forbids."""
    for token in state.tokens:
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")


def _fit_to_the_room(state: StateCore) -> None:
    """Sets each block's text direction, lets the keyboard scroll a table, and opens links in a new tab."""
    for token in state.tokens:
        if token.level == 0 and token.nesting == 1:
            token.attrs["dir"] = "auto"
        if token.type == "table_open":
            token.attrs["tabindex"] = "0"
        for child in token.children or []:
            if child.type == "link_open":
                child.attrs |= {"target": "_blank", "rel": "noreferrer"}


class _OutOfProportion(Exception):
    """A little Markdown can stand for a vast page: by a ragged table, or a long link that is used often."""


class _FewTokens(list[Token]):
    def __init__(self, most: int) -> None:
        self._most = most

    def append(self, token: Token) -> None:
        if len(self) > self._most:
            raise _OutOfProportion
        super().append(token)


def _limit_blocks(state: StateCore) -> None:
    """The densest honest table has three tokens for every two characters."""
    state.tokens = _FewTokens(3 * len(state.src) // 2 + 200)


def _limit_links(state: StateCore) -> None:
    inner = (child for token in state.tokens for child in token.children or [])
    if sum(len(str(value)) for child in inner for value in child.attrs.values()) > 10 * len(state.src) + 2000:
        raise _OutOfProportion


_markdown = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")
_markdown.core.ruler.before("block", "limit_blocks", _limit_blocks)
_markdown.core.ruler.push("limit_links", _limit_links)
_markdown.core.ruler.push("drop_styles", _drop_styles)
_markdown.core.ruler.push("fit_to_the_room", _fit_to_the_room)
_code_spans = MarkdownIt("zero").enable("backticks")


def markdown(text: str) -> Markup:
    try:
        return Markup(_markdown.render(text))
    except _OutOfProportion:
        return Markup('<pre tabindex="0"><code>{}</code></pre>').format(text)


def sentence(text: str) -> Markup:
    """The hub's own messages mark code with backticks, and use no other Markdown."""
    return Markup(_code_spans.renderInline(text))


def exact(command: str) -> Markup:
    """Spells out each character that would be invisible, or would reorder those around it."""

    def shown(character: str) -> Markup:
        hidden = unicodedata.category(character)[0] in "CZ" or _BLANKS.match(character)
        if hidden and character not in " \n":
            return Markup("<mark>U+{:04X}</mark>").format(ord(character))
        return escape(character)

    return Markup().join(map(shown, command))


def highlighted(text: str, words: str) -> Markup:
    parts = enumerate(matcher(words).split(text))
    return Markup().join(
        Markup("<mark>{}</mark>").format(part) if index % 2 else part for index, part in parts
    )


def kind_of(record: object) -> str:
    """The name of its template: `tool_calls` for a `FeedToolCalls`."""
    return "_".join(re.findall("[A-Z][a-z]+", type(record).__name__.removeprefix("Feed"))).lower()


def diff_lines(diff: str) -> Iterator[tuple[str, str, str]]:
    """Each line's kind, sign and text. The first hunk's heading would only be noise."""
    kinds = {"+": "added", "-": "removed", "@": "gap"}
    for line in diff.removesuffix("\n").split("\n")[1:]:
        kind = kinds.get(line[:1], "same")
        text = Markup(REORDERING.sub(lambda found: exact(found[0]), escape(line[1:])))
        yield (kind, "⋯", "") if kind == "gap" else (kind, line[:1], text)


def clock(at: datetime) -> Markup:
    """In UTC, since all readers share a fragment. The page's script makes it local."""
    at = at.astimezone(UTC)
    return Markup('<time datetime="{}">{}</time>').format(at.isoformat("T", "seconds"), f"{at:%H:%M} UTC")


def duration(span: timedelta) -> str:
    seconds = max(round(span.total_seconds()), 1)
    size, unit = next(
        each for each in [(86400, "d"), (3600, "h"), (60, "min"), (1, "s")] if seconds >= each[0]
    )
    return f"{seconds // size} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def colour(arrival: int | None) -> str:
    """The CSS class of a member's colour. `arrival` is None for someone who has left."""
    return "gone" if arrival is None else f"c{(arrival - 1) % _PALETTE}"


BY_NAME = {
    each.__name__: each
    for each in (
        markdown,
        sentence,
        exact,
        highlighted,
        kind_of,
        diff_lines,
        clock,
        duration,
        counted,
        colour,
    )
}
