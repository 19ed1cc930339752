"""What a poster's machine keeps of a job. It is gathered at posting, and later work does not change it."""

import os
import secrets
import shutil
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.git.clone import working_tree
from agentroom_cli.git.process import git
from agentroom_market.client import account, folders, parcels, paths
from agentroom_market.client.parcels import LINK, Brief, File, Tests
from agentroom_market.protocol.records import Job, Offer

_NOT_TESTS = {"__pycache__", ".pytest_cache", "node_modules", ".git", ".DS_Store"}


class Posted(Struct, kw_only=True):
    key: str
    root: str
    commit: str
    # From the repository's root.
    named: list[str]
    brief: Brief
    tests: Tests | None

    @property
    def folder(self) -> Path:
        return _folder(self.key)

    @property
    def _ref(self) -> str:
        return f"refs/agentroom/market/{self.key}"

    def save(self) -> None:
        # The ref keeps the commit through a rebase.
        git(Path(self.root), "update-ref", self._ref, self.commit)
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / "job", msgspec.msgpack.encode(self), mode=0o600, sync=True)

    def discard(self) -> None:
        """For a job that the hub refused."""
        git(Path(self.root), "update-ref", "-d", self._ref)
        shutil.rmtree(self.folder)

    @classmethod
    def of(cls, job: Job) -> "Posted":
        check_poster(job)
        if not (job.key.isalnum() and (file := _folder(job.key) / "job").exists()):
            raise CommandError(f"Job {job.id} was posted from another machine.", "Go on with it there.")
        return msgspec.msgpack.decode(file.read_bytes(), type=cls)

    def note_picked(self, offer: Offer) -> None:
        write_atomically(self.folder / f"offer-{offer.number}", _terms(offer), mode=0o600, sync=True)

    def check_picked(self, offer: Offer) -> None:
        """Otherwise the hub could name a key of its own after the two people have compared theirs."""
        file = self.folder / f"offer-{offer.number}"
        if not file.exists() or file.read_bytes() != _terms(offer):
            raise CommandError(
                "The hub names another key or quote than the one that you picked.", "Ask its operator why."
            )

    def clone(self) -> Path:
        """The worktree from which it was posted or, if that has gone, the present one."""
        try:
            root = Path(self.root) if Path(self.root, ".git").exists() else working_tree(Path())
        except CommandError:
            raise CommandError(
                f"The job was posted from {self.root}, which has gone.",
                "Run this in a clone of that repository.",
            ) from None
        if git(root, "cat-file", "-e", self.commit, allowed=[1]).returncode:
            raise CommandError(f"{root} lacks the commit that was sent.", "Run this in a clone that has it.")
        return root


def check_poster(job: Job) -> None:
    if not job.key:
        raise CommandError(f"Job {job.id} is {job.poster}'s, and only its poster can do that.")


def _terms(offer: Offer) -> bytes:
    return msgspec.msgpack.encode([offer.helper_key, offer.quote])


def _folder(key: str) -> Path:
    return account.folder() / "posted" / key


def inside(root: Path, typed: Path) -> str:
    """Its path from the repository's root. A link keeps its own name."""
    whole = Path(os.path.normpath(typed.absolute()))
    if not (place := whole.parent.resolve() / whole.name).is_relative_to(root):
        raise CommandError(f"{typed} is outside the repository.")
    return place.relative_to(root).as_posix()


def gather_tests(root: Path, folder: Path, command: str, image: str, minutes: float, mib: int) -> Tests:
    """As they are on the disk, since hidden tests need not be committed."""
    if not (root / (place := inside(root, folder))).is_dir() or place == ".":
        raise CommandError(f"--tests must be a folder within the repository, and {folder} is not one.")
    found: list[str] = []
    for parent, subfolders, names in os.walk(root / place):
        subfolders[:] = set(subfolders) - _NOT_TESTS
        names += (each for each in subfolders if Path(parent, each).is_symlink())
        found += (Path(parent, name).relative_to(root).as_posix() for name in set(names) - _NOT_TESTS)
    if not (files := folders.read_files(root, sorted(found), "The tests have")):
        raise CommandError(f"{folder} has no files.")
    if problem := paths.problem([*files], []):
        raise CommandError(problem, "Rename it.")
    return Tests(place, files, command, image, minutes, mib, secrets.token_bytes(16))


def gather(root: Path, typed: list[Path], text: str, tests: Tests | None) -> tuple[Posted, dict[str, str]]:
    """Also gives the files that are left out, each with the reason."""
    if not (commit := git(root, "rev-parse", "-q", "--verify", "HEAD", allowed=[1]).stdout.decode().strip()):
        raise CommandError("This repository has no commit.", "Files are sent as committed, so commit them.")
    named = [inside(root, each) for each in typed]
    entries = folders.listed_in(root, commit, *named)
    for each, place in zip(typed, named, strict=True):
        if not any(PurePosixPath(path).is_relative_to(place) for path in entries):
            raise CommandError(
                f"No committed file is at {each}.", "Files are sent as committed, so commit it."
            )
    left_out = {
        path: why for path, entry in entries.items() if (why := _why_left_out(path, entry.mode, tests))
    }
    sent = {path: entry for path, entry in entries.items() if path not in left_out}
    parcels.check_size("Those paths have", len(sent), sum(each.size for each in sent.values()))
    brief = Brief(text, folders.read_blobs(root, sent), tests.fingerprint if tests else "")
    for parcel in filter(None, [brief, tests]):
        parcels.pack(parcel)
    posted = Posted(
        key=secrets.token_hex(16), root=str(root), commit=commit, named=named, brief=brief, tests=tests
    )
    return posted, left_out


def _why_left_out(path: str, mode: str, tests: Tests | None) -> str:
    reasons = {
        "a hidden test": tests is not None and PurePosixPath(path).is_relative_to(tests.folder),
        "its name cannot be sent": not paths.is_safe(path),
        "a link": mode == LINK,
        "a setting or a hook": paths.is_setting(path),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def everything_sent(posted: Posted) -> dict[str, File]:
    """With the brief and the tests, for a look for secrets."""
    tests = posted.tests.files if posted.tests else {}
    return {"The brief": File(parcels.PLAIN, posted.brief.text.encode()), **posted.brief.files, **tests}
