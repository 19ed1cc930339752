"""The template filters, through which users' text becomes safe HTML."""

import re
import unicodedata
from base64 import b64encode
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, pairwise

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from agentroom_hub.protocol import cost_texts
from agentroom_hub.protocol.records import Agent, Message
from agentroom_hub.room.search import words
from agentroom_web.prose import markdown

_PALETTE = 8
_END_NOTICE = re.compile(r"(Crew|Run) (\d+) ")
# Letters and marks that draw nothing: fillers, variation selectors, a blank Braille cell.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
# Embeddings, overrides and isolates. A stray end of an isolate would let the next one out of its <bdi>.
REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


_code_spans = MarkdownIt("zero").enable("backticks")


def sentence(text: str) -> Markup:
    """Only for the hub's own words, which mark code with backticks. It would take those out of a user's."""
    return Markup(_code_spans.renderInline(text))


def exact(command: str) -> Markup:
    """Spells out each character that would be invisible, or would reorder those around it."""

    if command.isascii() and command.isprintable():
        return escape(command)

    def shown(character: str) -> Markup:
        hidden = unicodedata.category(character)[0] in "CZ" or _BLANKS.match(character)
        if hidden and character not in " \n":
            return Markup("<mark>U+{:04X}</mark>").format(ord(character))
        return escape(character)

    return Markup().join(map(shown, command))


def highlighted(text: str, query: str) -> Markup:
    cuts = [0, *chain.from_iterable(words.places(text, query)), len(text)]
    parts = enumerate(text[start:end] for start, end in pairwise(cuts))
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


def since(at: datetime, form: str = "ago") -> Markup:
    """The page's script keeps it current, as "4 min ago", a "timer" (0:41) or a "span" (4 min)."""
    return Markup('<span class="age" data-since="{}" data-form="{}"></span>').format(
        at.isoformat("T", "seconds"), form
    )


def duration(span: timedelta) -> str:
    seconds = max(round(span.total_seconds()), 1)
    size, unit = next(
        each for each in [(86400, "d"), (3600, "h"), (60, "min"), (1, "s")] if seconds >= each[0]
    )
    return f"{seconds // size} {unit}"


def base64(data: bytes) -> str:
    return b64encode(data).decode()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def guarded_when(agent: Agent) -> str:
    return {"before": "before an edit", "afterwards": "only afterwards"}.get(
        agent.first_guard, "only at commit"
    )


def host_title(host: str) -> str:
    return host.replace("-", " ").title()


def report_path(message: Message) -> str:
    """Where the crew or the run is whose end the hub tells of. Empty for any other message."""
    found = _END_NOTICE.match(message.text) if message.by_kind == "hub" else None
    return f"/{found[1].lower()}s/{found[2]}" if found else ""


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
        since,
        duration,
        base64,
        counted,
        colour,
        guarded_when,
        host_title,
        report_path,
        cost_texts.tell_dollars,
        cost_texts.tell_duration,
        cost_texts.tell_spent,
        cost_texts.tell_tally,
    )
}
