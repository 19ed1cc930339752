"""Running the client inside the test process, which spares it a start of Python and its imports."""

import io
import os
import subprocess
import sys
import threading
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

from agentroom_cli import app

_adopted = threading.Lock()


def adopt(environment):
    """Replaces this process's environment, and gives the function that puts it back."""
    assert _adopted.acquire(blocking=False), "A process has one HOME, so a test can enter only one machine."
    stack = ExitStack()
    stack.callback(_adopted.release)
    stack.callback(_set_environment, dict(os.environ))
    # The client moves into the link's folder to reach its socket.
    stack.enter_context(chdir(environment["HOME"]))
    _set_environment(environment)
    return stack.close


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def agentroom(arguments, cwd, input, environment, *, at_a_terminal=False):
    """Gives what `subprocess.run` would, except that an error which the command does not catch is raised."""
    command, stdout, stderr, status = ["agentroom", *map(str, arguments)], io.StringIO(), io.StringIO(), 0
    usual = dict(os.environ)
    with (
        patch.multiple(sys, argv=command, stdin=(_Terminal if at_a_terminal else io.StringIO)(input)),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        chdir(cwd),
    ):
        _set_environment(environment)
        try:
            app.run()
        except SystemExit as exit:
            status = exit.code or 0
        finally:
            _set_environment(usual)
    if isinstance(status, str):
        print(status, file=stderr)
        status = 1
    return subprocess.CompletedProcess(command, status, stdout.getvalue(), stderr.getvalue())


def _set_environment(environment):
    """Never clears it, because a link's thread may be reading HOME."""
    os.environ.update(environment)
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
