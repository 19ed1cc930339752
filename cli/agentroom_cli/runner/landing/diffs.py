"""A change's diff, read from git's objects alone. Nothing of the change is checked out or run."""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from tempfile import NamedTemporaryFile

import msgspec

from agentroom_cli.changes import files
from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.trial_merge import trial_merge
from agentroom_cli.runner.landing.context import Landing
from agentroom_cli.runner.landing.highlight import Source, highlight
from agentroom_hub.protocol import limits
from agentroom_hub.protocol.changes import Change
from agentroom_hub.protocol.diffs import ChangedFile, ChangedFiles, Diff, DiffLine, ReadChangedFiles

_PATCH = ("diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_MOST_TEXT_BYTES = 32 * limits.KIB * limits.KIB
# JSON spells a control character with six bytes, and a page of nothing else must fit a frame.
_PAGE_CHARACTERS = 100_000
_LINE_CHARACTERS = 2000
_FILES_WITH_LINES = 25
# A lexer starts from the top of the file, to know what is a string or a comment, unless that is further.
_LEXED_CHARACTERS = 80_000


@dataclass(frozen=True)
class _Span:
    """From a commit or a tree to a commit."""

    git: Git
    before: str
    after: str


async def _span(landing: Landing, change: Change, commit: str, since: str | None = None) -> _Span:
    git = landing.git.setting(files.SMALL_DIFFS, "core.quotePath=false")
    await landing.fetch_change(change, commit)
    start = await git.fork_point(await _base_before(landing, change), commit)
    if since is None:
        return _Span(git, start, commit)
    await landing.fetch_change(change, since)
    # What the base branch has brought in between the two is not the author's doing.
    is_same_start = await git.is_in(start, since)
    return _Span(git, since if is_same_start else (await trial_merge(git, since, start)).tree, commit)


async def _base_before(landing: Landing, change: Change) -> str:
    """Once it is merged, the base branch has all of it. What counts is the branch just before."""
    git, tip = landing.git, await landing.base.tip()
    if not await git.is_in(change.commit, tip):
        return tip
    own_line = await git.text("rev-list", "--first-parent", f"{change.commit}..{tip}")
    with_it = set((await git.text("rev-list", "--ancestry-path", f"{change.commit}..{tip}")).split())
    merge = next((each for each in reversed(own_line.split()) if each in with_it), "")
    before = await git.commit_of(f"{merge}^") if merge else change.commit
    if before == change.commit:
        raise CommandError("The base branch was moved straight to it, so git no longer knows where it began.")
    return before


async def read_text(landing: Landing, change: Change, offset: int) -> Diff:
    span = await _span(landing, change, change.commit)
    with NamedTemporaryFile(prefix="agentroom-diff-") as file:
        await span.git.run(*_PATCH, f"--output={file.name}", span.before, span.after)
        text = file.read(_MOST_TEXT_BYTES).decode(errors="replace").replace("\0", "\ufffd")
        if file.read(1):
            raise CommandError("The diff is over 32 MiB.", "Read it with git, or file by file on the page.")
    end = offset + _PAGE_CHARACTERS
    return Diff(commit=change.commit, text=text[offset:end], next=end if end < len(text) else None)


async def read_files(landing: Landing, change: Change, wanted: ReadChangedFiles) -> ChangedFiles:
    span = await _span(landing, change, wanted.commit or change.commit, wanted.since)
    every = await files.changed(span.git, span.before, span.after)
    if wanted.path is None:
        # Those that need a person come first, so that no number of other files can push them off the list.
        listed = _within_budget(sorted(every, key=lambda each: not each.sensitive)[: limits.DIFF_FILES])
        found = ChangedFiles(commit=span.after, files=listed, more=len(every) - len(listed))
        with suppress(CommandError):
            found.conflicts = (await trial_merge(span.git, landing.tip, span.after)).conflicts[
                : limits.FILES_NAMED
            ]
        await _fill_the_first(span, listed)
    else:
        found = ChangedFiles(
            commit=span.after, files=[each for each in every if files.shown(each.path) == wanted.path][:1]
        )
        if not found.files:
            raise CommandError("The change has no such file.")
        await _fill(span, found.files[0], wanted.offset)
    await _colour(span, [each for each in found.files if each.lines])
    _cut_to_size(found.files)
    for file in found.files:
        file.path, file.old_path = files.shown(file.path), files.shown(file.old_path)
    return found


def _within_budget(listed: list[ChangedFile]) -> list[ChangedFile]:
    sizes = itertools.accumulate(len(ascii(each.path + each.old_path)) + 120 for each in listed)
    return [file for file, size in zip(listed, sizes, strict=True) if size <= limits.DIFF_BYTES]


async def _fill_the_first(span: _Span, listed: list[ChangedFile]) -> None:
    """Each that fits whole. One that does not is left for the reader to open."""
    room, filled = limits.DIFF_LINES, 0
    for file in listed:
        if not (file.added or file.removed):
            file.lines = []
        elif filled < _FILES_WITH_LINES and file.added + file.removed <= room:
            await _fill(span, file, 0)
            room, filled = room - len(file.lines or []), filled + 1


async def _fill(span: _Span, file: ChangedFile, offset: int) -> None:
    paths = [f":(literal){each}" for each in (file.old_path, file.path) if each]
    if not file.old_path:
        # A folder may have taken the file's name, and its files are not this one.
        as_glob = re.sub(r"[*?\[\\]", r"\\\g<0>", file.path)
        paths.append(f":(exclude,glob){as_glob}/**")
    patch = (await span.git.run(*_PATCH, span.before, span.after, "--", *paths)).output
    text = patch.decode(errors="replace").replace("\0", "\ufffd")
    if (
        {bool(re.search(rf"(?m)^\{sign}.*\r$", text)) for sign in "+-"} == {True, False}
        and file.added
        and file.removed
    ):
        file.remark = file.remark or "line ends differ"
    lines = list(itertools.islice(_lines(text), offset, offset + limits.DIFF_LINES + 1))
    file.lines = lines[: limits.DIFF_LINES]
    file.next = offset + limits.DIFF_LINES if lines[limits.DIFF_LINES :] else None
    file.offset = offset


def _lines(patch: str) -> Iterator[DiffLine]:
    old = new = None
    for line in patch.split("\n"):
        sign = line[:1]
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]) - 1, int(hunk[2]) - 1
            yield DiffLine("@", 0, 0, [("", line[:_LINE_CHARACTERS])])
        elif line.startswith("diff "):
            # A file that becomes a link is shown as one removed and one added.
            old = new = None
        elif old is not None and new is not None and sign in ("+", "-", " "):
            old, new = old + (sign != "+"), new + (sign != "-")
            yield DiffLine(
                sign, old * (sign != "+"), new * (sign != "-"), _plain(line[1:].removesuffix("\r"))
            )
        elif sign == "\\":
            yield DiffLine("@", 0, 0, [("", "No line end at the end of the file")])


def _plain(text: str) -> list[tuple[str, str]]:
    hidden = len(text) - _LINE_CHARACTERS
    cut = (
        [("cut", f"… and {hidden:,} more characters, which `agentroom change diff` shows")]
        if hidden > 0
        else []
    )
    return [("", text[:_LINE_CHARACTERS]), *cut]


async def _colour(span: _Span, shown: list[ChangedFile]) -> None:
    sides = []
    for file in shown:
        removed = {each.old: each for each in file.lines or [] if each.sign == "-"}
        kept = {each.new: each for each in file.lines or [] if each.new}
        for lines, revision, path in (
            (removed, span.before, file.old_path or file.path),
            (kept, span.after, file.path),
        ):
            if lines and file.remark != "a submodule":
                sides.append(await _source(span.git, revision, path, lines))
    for (_, lines), found in zip(
        sides, await highlight([source for source, _ in sides]) if sides else [], strict=True
    ):
        for number, tokens in found.items():
            # Whatever a lexer does, the reader sees the line as it is.
            if [("", "".join(text for _, text in tokens))] == lines[number].tokens:
                lines[number].tokens = tokens


async def _source(
    git: Git, revision: str, path: str, lines: dict[int, DiffLine]
) -> tuple[Source, dict[int, DiffLine]]:
    """With the lines by their numbers in the source's text."""
    content = (await git.run("cat-file", "blob", f"{revision}:{path}")).output
    text = b"\n".join(content.split(b"\n", max(lines))[: max(lines)]).decode(errors="replace")
    if len(text) > _LEXED_CHARACTERS:
        lines = dict(enumerate(lines.values(), 1))
        text = "\n".join(each.tokens[0][1] for each in lines.values())
    name = PurePosixPath(files.shown(path)).name
    return Source(name, text.replace("\r\n", "\n").replace("\r", "\ufffd"), set(lines)), lines


def _cut_to_size(shown: list[ChangedFile]) -> None:
    """What does not fit one answer is left for the next."""
    room = limits.DIFF_BYTES
    for file in shown:
        for count, line in enumerate(file.lines or []):
            if (room := room - len(msgspec.json.encode(line))) < 0:
                file.lines = file.lines[:count] if file.lines and count else None
                file.next = file.offset + count if count else None
                break
