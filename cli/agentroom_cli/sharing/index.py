"""A full-text index of the shared files, with their secrets masked, so no search can probe for one."""

import re
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

from agentroom_cli.sharing.shared_files import File
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.arguments import FoundExcerpt
from agentroom_hub.protocol.quoting import shorten

# A new name makes a new index, which a change to the tables or to masking needs.
FILE = "shared-2.sqlite"

_PASSAGE_LINES = 16
_EXCERPT_LINES = 4
_FROM_ONE_FILE = 2
_TERMS = 32
_NAMES = 6
_SCHEMA = """
    PRAGMA journal_mode = wal; PRAGMA synchronous = normal;
    CREATE TABLE IF NOT EXISTS files (path text PRIMARY KEY, stamp text, first integer, last integer);
    CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(
        words, place, path UNINDEXED, line UNINDEXED, text UNINDEXED, tokenize = 'porter unicode61');
"""
_HUMPS = re.compile(r"[A-Z](?:(?<=[a-z\d].)|(?<=[A-Z].)(?=[a-z]))")
_NAMED = re.compile(r"`[^`\n]{1,80}`|\b[a-z\d]+[A-Z]\w*|\b[^\W_]+_\w+")
_MARKED = re.compile("\x01(.*?)\x02")
_IDLE_WORDS = """
    a an and any are as at be by can could did do does ever for from has have how i if in is it its may me my
    of on or our should tell that the their there this to we what when where whether which who why will with
    would you your about also always but hi just know m need please question s so t thanks want was
"""


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @classmethod
    @contextmanager
    def open(cls, folder: Path) -> Iterator["Index"]:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / FILE, timeout=10, isolation_level=None)) as database:
            database.executescript(_SCHEMA)
            yield cls(database)

    def update(self, files: dict[str, File], seconds: float) -> bool:
        """Works for about that long, and says whether it is done."""
        deadline, stamps = time.monotonic() + seconds, self._stamps()
        due = [
            *stamps.keys() - files.keys(),
            *(path for path in files if files[path].stamp != stamps.get(path)),
        ]
        if due and self._begin_writing(seconds):
            with self._database:
                while due and time.monotonic() < deadline:
                    self._replace(path := due.pop(), files.get(path))
        return not due

    def _begin_writing(self, seconds: float) -> bool:
        """`agentroom share` and the link both write, and a question cannot wait until the command is done."""
        self._database.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        try:
            self._database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        return self._database.in_transaction

    def _stamps(self) -> dict[str, str]:
        return dict(self._database.execute("SELECT path, stamp FROM files"))

    def _replace(self, path: str, file: File | None) -> None:
        run = self._database.execute
        for span in run("DELETE FROM files WHERE path = ? RETURNING first, last", [path]).fetchall():
            run("DELETE FROM passages WHERE rowid BETWEEN ? AND ?", span)
        if file is None:
            return
        # What a link leads to is shared too, and should be found once.
        lines, rows = [] if file.is_link else (file.text() or "").split("\n"), []
        for start in range(0, len(lines), _PASSAGE_LINES):
            text = "\n".join(
                line[: limits.EXCERPT_CHARACTERS]
                for line in lines[start : start + _PASSAGE_LINES + _EXCERPT_LINES]
            )
            # The lines past its end are only there for an excerpt that starts just before it.
            own = "\n".join(text.split("\n")[:_PASSAGE_LINES])
            if own.strip():
                values = _apart(own), _apart(path), path, start + 1, text
                rows.append(run("INSERT INTO passages VALUES (?, ?, ?, ?, ?)", values).lastrowid)
        run("INSERT INTO files VALUES (?, ?, ?, ?)", [path, file.stamp, *(rows[:1] + rows[-1:] or [0, 0])])

    def search(self, question: str, files: dict[str, File]) -> list[FoundExcerpt]:
        """Only in `files`, and only as they are now: the index may lag behind an edit or an `unshare`."""
        if not (query := _query(question)):
            return []
        stamps, taken, found = self._stamps(), Counter[str](), []
        ranked = "SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY bm25(passages, 1, 0.5) LIMIT 200"
        whole = """SELECT path, line, text, highlight(passages, 0, char(1), char(2))
                   FROM passages(?) WHERE rowid = ?"""
        with self._database:
            self._database.execute("BEGIN")
            for (row,) in self._database.execute(ranked, [query]).fetchall():
                path, line, text, marked = self._database.execute(whole, [query, row]).fetchone()
                if path in files and files[path].stamp == stamps.get(path) and taken[path] < _FROM_ONE_FILE:
                    taken[path] += 1
                    best = _best_line(marked)
                    excerpt = "\n".join(text.split("\n")[best : best + _EXCERPT_LINES]).rstrip()
                    found.append(FoundExcerpt(path, line + best, shorten(excerpt, limits.EXCERPT_CHARACTERS)))
                if len(found) == limits.EXCERPTS:
                    break
        return found


def _apart(text: str) -> str:
    """`parseHTMLPage` as the words it is made of. SQLite itself splits at underscores."""
    return _HUMPS.sub(r" \g<0>", text)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _apart(text).lower())


def _query(question: str) -> str:
    """Any of its words, with more for two in a row, so that `heroImage` ranks `hero_image` above `image`."""
    question, idle = question[:2000], set(_IDLE_WORDS.split())
    words = _words(question)
    singles = (word for word in words if word not in idle)
    # Either way round, since "the users table" is `TABLE users`.
    pairs = (" ".join(pair[::way]) for pair in pairwise(words) if idle.isdisjoint(pair) for way in (1, -1))
    names = (" ".join(_words(name)) for name in _NAMED.findall(question))
    # Models wrap a name in a paragraph of talk. A term counts once for each time that it is given.
    kinds = (singles, _TERMS, 1), (pairs, _TERMS, 1), (filter(None, names), _NAMES, 2)
    return " OR ".join(
        f'"{term}"' for terms, most, weight in kinds for term in [*dict.fromkeys(terms)][:most] * weight
    )


def _best_line(marked: str) -> int:
    """A long match counts for more, and one that is on many lines for less."""
    matches = [set(_MARKED.findall(line.lower())) for line in marked.split("\n")]
    spread = Counter(match for line in matches for match in line)
    scores = [sum(len(match) / spread[match] for match in line) for line in matches]
    return scores.index(max(scores))


def forget(folder: Path) -> None:
    for file in folder.glob(f"{FILE}*"):
        file.unlink(missing_ok=True)
