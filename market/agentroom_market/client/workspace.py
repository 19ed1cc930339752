"""A job on its helper's machine, in ~/agentroom-jobs/JOB/: brief.md, work/ and, after a rejection, tests/."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.git.process import git
from agentroom_market.client import folders, paths
from agentroom_market.client.account import Account
from agentroom_market.client.parcels import LINK, Brief, Delivery, File, Tests
from agentroom_market.protocol.records import Job

# The project's own .gitignore may not be among the files.
_BY_PRODUCTS = "__pycache__/ *.pyc .*_cache/ .venv/ venv/ *.egg-info/ node_modules/ .DS_Store"
# None of the person's own hooks, signing or conversions has a place in a stranger's files.
_PLAIN_GIT = [
    *("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "commit.gpgSign=false"),
    *("-c", "user.name=agentroom", "-c", "user.email=agentroom@localhost"),
]
_NO_FILTERS = "* -filter -text -ident -working-tree-encoding\n"


class _Taken(Struct):
    hub: str
    poster_key: bytes
    title: str
    brief: Brief


class Workspace:
    def __init__(self, me: Account, job: Job) -> None:
        self.folder = Path.home() / "agentroom-jobs" / str(job.id)
        self.work, self.brief_file = self.folder / "work", self.folder / "brief.md"
        self._me, self._job = me, job

    def taken(self) -> Brief | None:
        """The job as it was unpacked. None if it has not been."""
        if not self.folder.exists():
            return None
        file = self.folder / ".job"
        taken = msgspec.msgpack.decode(file.read_bytes(), type=_Taken) if file.exists() else None
        if taken is None or taken != self._record(taken.brief):
            raise CommandError(f"{self.folder} holds something else than this job.", "Move it away.")
        return taken.brief

    def _record(self, brief: Brief) -> _Taken:
        return _Taken(self._me.hub, self._job.poster_key, self._job.title, brief)

    def unpack(self, brief: Brief) -> list[str]:
        """Gives the paths that are left out. It is built aside, so that the folder is whole or absent."""
        kept = Brief(brief.text, _to_unpack(brief.files), brief.fingerprint)
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder.parent, prefix=".draft-") as aside:
            (draft := Path(aside, "job")).mkdir()
            (draft / self.brief_file.name).write_text(brief.text, "utf-8")
            (draft / ".job").write_bytes(msgspec.msgpack.encode(self._record(kept)))
            folders.write(draft / self.work.name, kept.files)
            _make_repository(draft / self.work.name)
            draft.rename(self.folder)
        return sorted(brief.files.keys() - kept.files.keys())

    def changes(self, brief: Brief) -> tuple[Delivery, list[str]]:
        """Whether or not they are committed. Also gives the new files that are left out as settings."""
        listing = git(self.work, *_PLAIN_GIT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        named = {*map(os.fsdecode, listing.stdout.split(b"\0")[:-1]), *brief.files}
        if nested := [each for each in named if each.endswith("/")]:
            raise CommandError(
                f"{nested[0]} is a git repository of its own.", "Remove it, or its .git folder."
            )
        left_out = sorted(filter(paths.is_setting, named))
        same = {path for path, file in brief.files.items() if folders.holds(self.work, path, file)}
        changed = folders.read_files(self.work, sorted(named.difference(left_out, same)), "The changes have")
        if problem := paths.problem([*changed], []):
            raise CommandError(problem, "Rename it.")
        return Delivery(changed, sorted(brief.files.keys() - same - changed.keys())), left_out

    def reveal(self, tests: Tests) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (place := self.folder / "tests").exists():
            with tempfile.TemporaryDirectory(dir=self.folder, prefix=".draft-") as aside:
                folders.write(draft := Path(aside, "tests"), _to_unpack(tests.files))
                draft.rename(place)
        return place


def _to_unpack(files: Mapping[str, File]) -> dict[str, File]:
    return {path: file for path, file in files.items() if file.mode != LINK and not paths.is_setting(path)}


def _make_repository(work: Path) -> None:
    """Agents expect one, and it shows them what they have changed."""
    git(work, "init", "--quiet", "--template=")
    (info := work / ".git/info").mkdir()
    (info / "exclude").write_text("\n".join([*_BY_PRODUCTS.split(), ""]))
    (info / "attributes").write_text(_NO_FILTERS)
    git(work, *_PLAIN_GIT, "add", "--all", "--force")
    git(work, *_PLAIN_GIT, "commit", "--quiet", "--allow-empty", "--message=The job as it was sent")
