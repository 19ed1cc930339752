"""Opens an address in the person's own browser."""

import subprocess
import sys
import threading
from collections.abc import Mapping


def open_in_browser(link: str, environment: Mapping[str, str] | None = None) -> None:
    """In a process of its own, so that a browser which it starts neither blocks us nor ends with Ctrl-C."""
    quiet = subprocess.DEVNULL
    opening = [sys.executable, "-I", "-c", "import webbrowser; webbrowser.open(input())"]
    opener = subprocess.Popen(
        opening, env=environment, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )
    assert opener.stdin is not None
    with opener.stdin as stdin:
        stdin.write(link.encode())
    threading.Thread(target=opener.wait, daemon=True).start()
