"""Makes a commit of some files as they stand in a worktree, at a cost that does not grow with the repository.

Every other way goes through an index, which has a row for each file.
"""

import os
import stat
from collections.abc import Collection
from pathlib import Path

from agentroom_cli.git.async_process import Git

_REF = b"refs/agentroom/snapshot"


async def snapshot(git: Git, head: str, paths: Collection[str]) -> str:
    """`head` with these files, less those that git ignores. No ref has it, so git collects it in time."""
    asked = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    ignored = (await git.text("check-ignore", "-z", "--stdin", input=asked, allowed=[1, 128])).split("\0")
    modes = {path: _mode(git.folder / path) for path in paths if f"./{path}" not in ignored}
    files = [path for path, mode in modes.items() if stat.S_ISREG(mode)]
    listed = b"".join(_quoted(path) + b"\n" for path in files)
    blobs = dict(
        zip(files, (await git.text("hash-object", "-w", "--stdin-paths", input=listed)).split(), strict=True)
    )

    lines = [
        b"commit " + _REF,
        b"mark :1",
        b"committer agentroom <> 0 +0000",
        b"data 0",
        b"from " + head.encode(),
    ]
    for path, mode in modes.items():
        if path in blobs:
            lines.append(
                b"M %s %s %s"
                % (b"755" if mode & stat.S_IXUSR else b"644", blobs[path].encode(), _quoted(path))
            )
        elif stat.S_ISLNK(mode):
            target = os.fsencode((git.folder / path).readlink())
            lines += [b"M 120000 inline " + _quoted(path), b"data %d" % len(target), target]
        elif not mode:
            lines.append(b"D " + _quoted(path))
    # A branch that is reset to nothing is not written.
    lines += [b"", b"get-mark :1", b"reset " + _REF, b""]
    return await git.text("fast-import", "--quiet", input=b"\n".join(lines))


def _mode(file: Path) -> int:
    """0 for one that is gone."""
    try:
        return file.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0


def _quoted(path: str) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
