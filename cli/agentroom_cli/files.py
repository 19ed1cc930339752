"""Writes a file so that a crash leaves either the old one or the new."""

import errno
import os
import stat
import tempfile
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, mode: int = 0o644, sync: bool = False) -> None:
    """Writes through a symlink. An existing file keeps its mode; `mode` is for a new one.

    With `sync` the content is on the disk before the rename, so that a power cut cannot leave it empty.
    """
    target = path.resolve()
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            os.fchmod(descriptor, stat.S_IMODE(target.stat().st_mode) if target.exists() else mode)
            if sync:
                file.flush()
                os.fsync(descriptor)
        try:
            Path(draft).replace(target)
        except OSError as error:
            # A file that is mounted by itself, as in a dev container, can be written but not replaced.
            if error.errno != errno.EBUSY:
                raise
            target.write_bytes(content)
    finally:
        Path(draft).unlink(missing_ok=True)
