"""A detached runner: `python -m agentroom_cli.runner ID READY`. It inherits its locks from `up`.

READY is a file descriptor, which it writes to once the hub knows that it is there.
"""

import os
import sys
from contextlib import suppress

from agentroom_cli.errors import CommandError
from agentroom_cli.runner import process
from agentroom_cli.runner.folder import RunnerFolder


def main(id: str, ready: str) -> None:
    def on_ready() -> None:
        with os.fdopen(int(ready), "wb", buffering=0) as pipe, suppress(BrokenPipeError):
            pipe.write(b"\n")

    try:
        process.run(RunnerFolder(id), on_ready)
    except CommandError as error:
        sys.exit(str(error))


main(*sys.argv[1:])
