"""Shows users' Markdown so that a person reads the characters that an agent reads.

The rule is that formatting only adds style. Every character is kept, in order, and marks such as `**` are
dimmed and not removed. Only a table's bars and the rule under its heading are drawn as its lines. A Markdown
parser cannot do this, since its tokens no longer have the characters that made them.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from markupsafe import Markup, escape

_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)")
_HEADING = re.compile(r"(#{1,6} )(.*)")
_ITEM = re.compile(r"(\s*+(?:[-*+]|\d{1,9}[.)]) )(.*)")
_QUOTED = re.compile(r"(>[> ]*+)(.*)")
_INDENTED = re.compile(r" {4}|\t")
_TABLE_RULE = re.compile(r" *+:?-++:? *+")
# A bar after a backslash or between backticks belongs to its cell.
_BAR = re.compile(r"\\.|`[^`]*+`|(\|)")
_CODE = re.compile(r"(?<!`)(`{1,3}+)(?!`)(.{1,1000}?)(?<!`)\1(?!`)")
# Stars count only around whole words, so those of a glob or a product stay plain. Underscores never count.
_EMPHASIS = (
    r"(?<![^\s(])(?P<stars>\*\*?)(?P<stressed>[^\s*./][^*]*+)(?<![\s/])(?P=stars)(?=[.,:;!?)]*+(?:\s|$))"
)
_ADDRESS = r"""(?P<address>\bhttps?://(?:[\w\-.~:/?#@!$&+,;=%]|\([\w\-.,%]*+\))+(?<![.,:;!?]))"""
_SPAN = re.compile(f"{_EMPHASIS}|{_ADDRESS}")
# These draw nothing, though a model reads them. Scripts and emoji need the second kind, one or two at a time.
_UNSEEN = re.compile(
    "[\u200b\u2060-\u2064\ufeff\u115f\u1160\u3164\uffa0]"
    "|[\u00ad\u034f\u180b-\u180f\u200c-\u200f\ufe00-\ufe0f\U000e0100-\U000e01ef]{3,}"
)

# Its HTML, and the index of the line after it.
_Block = tuple[str, int]


def markdown(text: str) -> Markup:
    lines, blocks, at = text.splitlines(), [], 0
    while at < len(lines):
        if lines[at].strip():
            html, at = _fenced(lines, at) or _table(lines, at) or _by_first_mark(lines, at)
            blocks.append(html)
        else:
            at += 1
    return Markup("\n".join(blocks))


def _fenced(lines: list[str], at: int) -> _Block | None:
    if not (opening := _FENCE.match(lines[at])):
        return None
    fence = opening[1]
    end = _end(lines, at, lambda n: not (fence in lines[n] and not lines[n].strip().strip(fence[0])))
    code = [_dim(lines[at]), *map(_plain, lines[at + 1 : end]), *map(_dim, lines[end : end + 1])]
    return _preformatted(code), end + 1


def _table(lines: list[str], at: int) -> _Block | None:
    """It ends before a row with too few or too many cells, which is then shown as it was typed."""
    if not _starts_table(lines, at):
        return None
    sides = [_side(rule.strip()) for rule in _cells(lines[at + 1])[1]]
    end = _end(lines, at, lambda n: "|" in lines[n] and len(_cells(lines[n])[1]) == len(sides))
    heading = _row(lines[at], "th", sides, below=f"\n{lines[at + 1]}")
    rows = "\n".join(_row(line, "td", sides) for line in lines[at + 2 : end])
    # The tabindex lets the keyboard scroll a wide one.
    return f'<table dir="auto" tabindex="0"><thead>{heading}</thead>\n<tbody>{rows}</tbody></table>', end


def _starts_table(lines: list[str], at: int) -> bool:
    if at + 1 == len(lines) or "|" not in lines[at] or "|" not in lines[at + 1]:
        return False
    rules = _cells(lines[at + 1])[1]
    return len(rules) == len(_cells(lines[at])[1]) > 0 and all(map(_TABLE_RULE.fullmatch, rules))


def _cells(row: str) -> tuple[str, list[str], str]:
    """The outer bar on each side, if it has one, and the cells between."""
    bars = [found.start() for found in _BAR.finditer(row) if found[1]]
    cells = [row[start + 1 : end] for start, end in zip([-1, *bars], [*bars, len(row)], strict=True)]
    left = "" if cells[0].strip() else cells.pop(0) + "|"
    right = "" if not cells or cells[-1].strip() else "|" + cells.pop()
    return left, cells, right


def _side(rule: str) -> str:
    return "" if not rule.endswith(":") else ' class="center"' if rule.startswith(":") else ' class="right"'


def _row(line: str, tag: str, sides: list[str], below: str = "") -> str:
    left, cells, right = _cells(line)
    texts = [_inline(cell) for cell in cells]
    texts[0] = _drawn(left) + texts[0]
    bars = ["|"] * (len(cells) - 1) + [right + below]
    parts = zip(sides, texts, bars, strict=True)
    return f"<tr>{''.join(f'<{tag}{side}>{text}{_drawn(bar)}</{tag}>' for side, text, bar in parts)}</tr>"


def _by_first_mark(lines: list[str], at: int) -> _Block:
    if heading := _HEADING.match(lines[at]):
        tag = f"h{len(heading[1]) - 1}"
        return f'<{tag} dir="auto">{_dim(heading[1])}{_inline(heading[2])}</{tag}>', at + 1
    if _ITEM.match(lines[at]):
        end = _end(lines, at, lambda n: _ITEM.match(lines[n]) or (lines[n][:1] == " " and _is_text(lines, n)))
        return f'<ul dir="auto">{_joined(_items(lines[at:end]))}</ul>', end
    if _QUOTED.match(lines[at]):
        end = _end(lines, at, lambda n: _QUOTED.match(lines[n]))
        quoted = (_dim(found[1]) + _inline(found[2]) for found in map(_QUOTED.match, lines[at:end]) if found)
        return f'<blockquote dir="auto"><p>{_joined(quoted)}</p></blockquote>', end
    if _INDENTED.match(lines[at]):
        end = _end(lines, at, lambda n: _INDENTED.match(lines[n]))
        return _preformatted([*map(_plain, lines[at:end])]), end
    end = _end(lines, at, lambda n: _is_text(lines, n))
    return f'<p dir="auto">{_joined(map(_inline, lines[at:end]))}</p>', end


def _items(lines: list[str]) -> Iterator[str]:
    """Each keeps the bullet or number that was typed, and its indent."""
    items: list[tuple[str, list[str]]] = []
    for line in lines:
        if item := _ITEM.match(line):
            items.append((item[1], [_inline(item[2])]))
        else:
            items[-1][1].append(_inline(line))
    return (f"<li>{_dim(mark)}<p>{_joined(texts)}</p></li>" for mark, texts in items)


def _is_text(lines: list[str], at: int) -> bool:
    starts_block = any(mark.match(lines[at]) for mark in (_FENCE, _HEADING, _ITEM, _QUOTED))
    return bool(lines[at].strip()) and not starts_block and not _starts_table(lines, at)


def _end(lines: list[str], start: int, belongs: Callable[[int], object]) -> int:
    return next((at for at in range(start + 1, len(lines)) if not belongs(at)), len(lines))


def _preformatted(lines: list[str]) -> str:
    return f'<pre tabindex="0"><code>{_joined(lines)}</code></pre>'


def _inline(line: str) -> str:
    """Stars may stand around code, but mean nothing inside it, so they are looked for with code masked."""
    masked = _CODE.sub(lambda code: "`" * len(code[0]), line)
    html, at = [], 0
    for span in _SPAN.finditer(masked):
        html.append(_with_code(line[at : span.start()]))
        if address := span["address"]:
            html.append(f'<a href="{escape(address)}" target="_blank" rel="noreferrer">{_plain(address)}</a>')
        else:
            tag, stars = "strong" if span["stars"] == "**" else "em", _dim(span["stars"])
            html.append(f"{stars}<{tag}>{_inline(line[slice(*span.span('stressed'))])}</{tag}>{stars}")
        at = span.end()
    return "".join(html) + _with_code(line[at:])


def _with_code(text: str) -> str:
    html, at = [], 0
    for code in _CODE.finditer(text):
        ticks = _dim(code[1])
        html.append(f"{_plain(text[at : code.start()])}<code>{ticks}{_plain(code[2])}{ticks}</code>")
        at = code.end()
    return "".join(html) + _plain(text[at:])


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(lines)


def _plain(text: str) -> str:
    def spelled_out(unseen: re.Match[str]) -> str:
        return "".join(f"<mark>U+{ord(character):04X}</mark>" for character in unseen[0])

    return _UNSEEN.sub(spelled_out, str(escape(text)))


def _dim(marks: str) -> str:
    return f"<i>{_plain(marks)}</i>"


def _drawn(bars: str) -> str:
    return f"<i hidden>{escape(bars)}</i>" if bars else ""
