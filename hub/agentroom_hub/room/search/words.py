"""Splits text into the words that search compares, whatever the database's locale.

Stored entries were split by these rules, so changing them takes a migration that empties `search_progress`.
"""

import re
import unicodedata
from collections.abc import Iterator

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese and Korean, where a word may begin at any character.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u31f0-\u31ff"
    "\u3400-\u9fff\uac00-\ud7ff\U00020000-\U0003ffff"
)
_WORD = re.compile(f"([{_UNSPACED}]+)|[^ {_UNSPACED}]+")
# Such text is indexed by this many characters from each position.
_GRAM = 3
_WORD_CHARACTERS = 64
# These marks make another syllable in Japanese, and are not accents.
_VOICING = "\u3099\u309a"
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# Unicode does not take these apart, but people type them as plain letters.
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "\u0640": ""}
_CACHED_CHARACTERS = 50_000


class _Folding(dict[int, str]):
    """A table for `str.translate`. One character at a time keeps the work linear and the positions known."""

    def __missing__(self, code: int) -> str:
        if len(self) > _CACHED_CHARACTERS:
            self.clear()
        character = chr(code)
        if unicodedata.category(character) == "So":
            # An emoji is a word of its own.
            folded = f" {character} "
        else:
            spelled = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
            folded = "".join(map(_plain, spelled))
        self[code] = folded
        return folded


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    is_accent = unicodedata.combining(character) and character not in _VOICING
    is_invisible = (category == "Cf" and character != "\u200b") or _VARIATION_SELECTOR.match(character)
    if is_accent or is_invisible:
        return ""
    return _PLAIN.get(character, character) if category[0] in "LMN" else " "


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Without case or accents, and with a space for each mark of punctuation."""
    return unicodedata.normalize("NFC", text.translate(_FOLDING))


def of_text(text: str) -> set[str]:
    found: set[str] = set()
    for word in _WORD.finditer(fold(text)):
        if run := word[1]:
            found.update(run[start : start + _GRAM] for start in range(len(run)))
        else:
            found.add(word[0][:_WORD_CHARACTERS])
    return found


def of_query(query: str) -> set[str]:
    """A text matches if each of these begins one of its words."""
    found: set[str] = set()
    for word in _WORD.finditer(fold(query)):
        if run := word[1]:
            found.update(run[start : start + _GRAM] for start in range(max(len(run) - _GRAM, 0) + 1))
        else:
            found.add(word[0][:_WORD_CHARACTERS])
    return found


def places(text: str, query: str) -> Iterator[tuple[int, int]]:
    """Where in the text, as it was written, each word of the query starts and ends."""
    wanted = sorted(_WORD.finditer(query.translate(_FOLDING)), key=lambda word: -len(word[0]))
    at_a_start = f"(?<![^ {_UNSPACED}])"
    pattern = "|".join(("" if word[1] else at_a_start) + re.escape(word[0]) for word in wanted)
    position = folded = 0

    def advance(to: int) -> int:
        nonlocal position, folded
        while position < len(text) and folded + (size := len(_FOLDING[ord(text[position])])) <= to:
            position, folded = position + 1, folded + size
        return position

    for found in re.finditer(pattern or "(?!)", text.translate(_FOLDING)):
        start = advance(found.start())
        # A match may end inside a character that folds to several, such as an emoji or ß.
        advance(found.end())
        if folded < found.end():
            advance(folded + len(_FOLDING[ord(text[position])]))
        yield start, position
