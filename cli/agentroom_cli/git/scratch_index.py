"""A copy of a worktree's index, in which files can be added without taking the lock that its user needs."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from agentroom_cli.git.process import git


@contextmanager
def scratch_index(tree: Path) -> Iterator[Path]:
    own = tree / os.fsdecode(git(tree, "rev-parse", "--git-path", "index").stdout.removesuffix(b"\n"))
    with TemporaryDirectory(prefix="agentroom-index-") as folder:
        # With its time, by which git knows whether a file of the same size may have changed since.
        yield Path(shutil.copy2(own, folder))
