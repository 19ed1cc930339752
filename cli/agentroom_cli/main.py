"""Where the `agentroom` command starts."""

import gc
import sys


def main() -> None:
    try:
        # Loading takes long enough for Ctrl-C to land in it.
        from agentroom_cli.app import run

        run()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # On its way out Python searches every object for garbage, which is a sixth of a short command's time.
        gc.freeze()
