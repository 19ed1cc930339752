"""Remembers what each file held before we touched it, and whose edits are in it now.

There is one ledger for the machine, because clones share the settings of a host as two hosts share a clone.
Those settings hold secrets, so the copies here are for the user's eyes only.
"""

import hashlib
import os
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.git.clone import committed, is_left_out
from agentroom_cli.identity.store import PrivateList
from agentroom_cli.install.edits import Block, Edit, WholeFile

_BOM = "\ufeff"


class FileEdit(NamedTuple):
    file: Path
    edit: Edit
    # For a file that has to be created.
    mode: int = 0o644


class _Record(Struct, kw_only=True):
    # With symlinks resolved, so that two names for one file share a record.
    file: str
    # The file without us, or None if there was none.
    original: bytes | None
    # Of the file as we left it, and of HEAD's copy at that time.
    fingerprint: str
    made_folders: list[str]
    by_owner: dict[str, list[Edit]] = field(name="pieces")


class _Change(NamedTuple):
    file: Path
    before: bytes | None
    after: bytes | None
    mode: int
    record: _Record


def _store() -> PrivateList[_Record]:
    return PrivateList("installed", list[_Record])


def location() -> Path:
    return _store().file


def owners() -> set[str]:
    return {owner for record in _store().read() for owner in record.by_owner}


def recorded(owner: str) -> list[FileEdit]:
    """What was installed, by whichever version."""
    return [
        FileEdit(Path(record.file), edit, 0o755 if isinstance(edit, WholeFile) else 0o644)
        for record in _store().read()
        for edit in record.by_owner.get(owner, [])
    ]


def is_users(file: Path) -> bool:
    """Whether the file would be there without us."""
    records = {record.file: record for record in _store().read()}
    record = records.get(str(file.resolve()))
    return file.exists() and (record is None or record.original is not None)


def holds(wanted: FileEdit) -> bool:
    """Whether the edit is in its file, as `install` would put it."""
    try:
        text = _read(wanted.file.read_bytes() if wanted.file.exists() else None)
        return wanted.edit.put_in(text) == text
    except (ValueError, RecursionError) as error:
        raise CommandError(f"{wanted.file} cannot be parsed: {error}.", "Mend it.") from None


def follow_move(old: Path, new: Path, *, is_copy: bool) -> None:
    """Takes what was installed in a clone at `old` to be at `new`, or at both."""

    def moved(path: str) -> str:
        return str(new / Path(path).relative_to(old)) if Path(path).is_relative_to(old) else path

    def renamed(owner: str) -> str:
        return f"{owner.removesuffix(str(old))}{new}" if owner.endswith(f" in {old}") else owner

    store = _store()
    with store.locked():
        records = {record.file: record for record in store.read()}
        for record in list(records.values()):
            there = replace(
                record,
                file=moved(record.file),
                made_folders=list(map(moved, record.made_folders)),
                by_owner={renamed(owner): edits for owner, edits in record.by_owner.items()},
            )
            if is_copy:
                records.setdefault(there.file, there)
            else:
                del records[record.file]
                records[there.file] = there
        store.write(list(records.values()))


def dry_run(owner: str, edits: Iterable[FileEdit]) -> None:
    """Raises what `install` would, and changes nothing."""
    _plan(_store().read(), owner, edits)


def install(owner: str, edits: Iterable[FileEdit], only: Container[Path] | None = None) -> list[Path]:
    """Makes these the owner's only edits, in all files or in `only`. Giving none uninstalls.

    Returns the files that changed. If one cannot be written, all are put back as they were.
    """
    store = _store()
    with store.locked():
        earlier = store.read()
        records = {record.file: record for record in earlier}
        changes = _plan(earlier, owner, edits, only)
        # A record is there before its file changes and until it is restored, so a crash loses no original.
        records |= {change.record.file: change.record for change in changes if change.record.by_owner}
        store.write(list(records.values()))
        done: list[_Change] = []
        try:
            for change in changes:
                _write(change.file, change.before, change.after, change.mode)
                done.append(change)
        except OSError:
            for change in done:
                _write(change.file, change.after, change.before, change.mode)
            _remove_made_folders(change.record for change in changes if change.before is None)
            store.write(earlier)
            raise
        finished = [change.record for change in changes if not change.record.by_owner]
        _remove_made_folders(finished)
        for record in finished:
            del records[record.file]
        store.write(list(records.values()))
    return [change.file for change in changes if change.after != change.before]


def _plan(
    known: Iterable[_Record], owner: str, edits: Iterable[FileEdit], only: Container[Path] | None = None
) -> list[_Change]:
    records = {Path(record.file): record for record in known}
    wanted: dict[Path, list[FileEdit]] = {file: [] for file in records if owner in records[file].by_owner}
    for each in edits:
        wanted.setdefault(Path(os.path.realpath(each.file)), []).append(each)
    changes = []
    for file, its_edits in wanted.items():
        if only is not None and file not in only:
            continue
        try:
            changes.append(_change(file, records, owner, its_edits))
        except (ValueError, RecursionError) as error:
            raise CommandError(
                f"{file} cannot be parsed: {error}. It is untouched.", "Mend it, then run the command again."
            ) from None
    return changes


def _change(file: Path, records: Mapping[Path, _Record], owner: str, edits: list[FileEdit]) -> _Change:
    before = file.read_bytes() if file.exists() else None
    head = committed(file)
    if before is None and edits and is_left_out(file):
        cure = "Add its folder with `git sparse-checkout add`, then run the command again."
        raise CommandError(f"{file} is tracked, but this sparse checkout leaves it out.", cure)
    record = records.get(file) or _Record(
        file="", original=before, fingerprint="", made_folders=[], by_owner={}
    )
    by_owner = {name: theirs for name, theirs in record.by_owner.items() if name != owner}
    if edits:
        by_owner[owner] = [each.edit for each in edits]
    had, wanted = list(chain(*record.by_owner.values())), list(chain(*by_owner.values()))

    original = record.original
    if had and record.fingerprint != _fingerprint(before, head):
        original = _without(had, before, record.original, head)
    after = original
    if wanted:
        dropped = [edit for edit in had if edit not in wanted]
        after = _with(wanted, _without(dropped, before, original, head))

    made = {folder for other in records.values() for folder in other.made_folders}
    folders = [str(folder) for folder in file.parents if str(folder) in made or not folder.exists()]
    if after != before and not os.access(next(filter(Path.exists, file.parents)), os.W_OK):
        raise CommandError(
            f"{file} cannot be written.", "Check the permissions of its folder, and try again."
        )
    now = _Record(
        file=str(file),
        original=original,
        fingerprint=_fingerprint(after, head),
        made_folders=folders,
        by_owner=by_owner,
    )
    return _Change(file, before, after, edits[0].mode if edits else 0o644, now)


def _with(edits: list[Edit], content: bytes | None) -> bytes:
    text = _read(content)
    for edit in edits:
        text = edit.put_in(text)
    return _saved_like(content, text or "")


def _without(
    edits: list[Edit], content: bytes | None, original: bytes | None, head: bytes | None
) -> bytes | None:
    if (text := _read(content)) is None or not edits:
        return content
    for edit in reversed(edits):
        is_lasting = isinstance(edit, Block) and edit.lasting and edit.begin.encode() in (head or b"")
        # Once committed, either is the team's.
        if not (is_lasting or (isinstance(edit, WholeFile) and head is not None)):
            text = edit.take_out(text, _read(original))
    only_ever_ours = original is None and head is None and text.strip() in ("", "{}")
    return None if only_ever_ours else _saved_like(content, text)


def _read(content: bytes | None) -> str | None:
    """As edits expect it: with no byte-order mark, and with plain line ends unless the file mixes them."""
    if content is None:
        return None
    text = content.decode("utf-8-sig")
    return text.replace("\r\n", "\n") if _is_crlf(content) else text


def _saved_like(content: bytes | None, text: str) -> bytes:
    content = content or b""
    mark = _BOM if content.startswith(_BOM.encode()) else ""
    return (mark + (text.replace("\n", "\r\n") if _is_crlf(content) else text)).encode()


def _is_crlf(content: bytes) -> bool:
    return content.count(b"\r\n") == content.count(b"\n") > 0


def _fingerprint(*contents: bytes | None) -> str:
    return " ".join(
        "none" if content is None else hashlib.sha256(content).hexdigest() for content in contents
    )


def _write(file: Path, before: bytes | None, after: bytes | None, mode: int) -> None:
    if after is None:
        file.unlink(missing_ok=True)
    elif after != before:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, after, mode=mode)


def _remove_made_folders(records: Iterable[_Record]) -> None:
    for folder in sorted({folder for record in records for folder in record.made_folders}, reverse=True):
        with suppress(OSError):
            Path(folder).rmdir()
