"""The hook: hands the host's input to the link unparsed, and prints the link's answer.

It runs before every tool call, in a bare `python -I -S` and outside its package, so it imports only what
costs nothing. Whatever goes wrong here, the tool call goes ahead.

A message on the link's socket is a line of lengths, then that many parts of those lengths.
"""

import _socket
import _thread
import posix
import sys

SOCKET = "socket"
# A link with more to do sends an empty line now and then, so this much silence means that it hangs.
SILENCE_SECONDS = 4
_START_SECONDS = 5
# A dying link's socket can outlive its connections for an instant, and take the first retry down with it.
RETRIES = 2
# Threads share the working folder, so one could otherwise reach the link that another is dialling.
_dialling = _thread.allocate_lock()


def pack(*parts: bytes) -> bytes:
    return b" ".join([b"%d" % len(part) for part in parts]) + b"\n" + b"".join(parts)


def receive(link: _socket.socket) -> list[bytes]:
    data = b""
    while b"\n" not in data:
        data = (data + _more(link)).lstrip(b"\n")
    lengths, _, data = data.partition(b"\n")
    parts = []
    for length in map(int, lengths.split()):
        while len(data) < length:
            data += _more(link)
        parts.append(data[:length])
        data = data[length:]
    return parts


def _more(link: _socket.socket) -> bytes:
    if data := link.recv(65536):
        return data
    raise ConnectionResetError


def dial(link_folder: str) -> _socket.socket:
    """Changes the working folder, since a socket's path may have only about 100 bytes."""
    link = _socket.socket(_socket.AF_UNIX)
    try:
        link.settimeout(SILENCE_SECONDS)
        with _dialling:
            posix.chdir(link_folder)
            link.connect(SOCKET)
    except OSError:
        link.close()
        raise
    return link


def reach(folder: str, link_folder: str) -> _socket.socket:
    try:
        return dial(link_folder)
    except (FileNotFoundError, ConnectionRefusedError):
        return _start(folder, link_folder)


def _start(folder: str, link_folder: str) -> _socket.socket:
    import subprocess
    import time

    command = [sys.executable, "-E", "-P", "-m", "agentroom_cli.link", folder, link_folder]
    quiet, deadline, starter = subprocess.DEVNULL, time.monotonic() + _START_SECONDS, None
    while True:
        # One that finds another link starting or stopping exits with 0, and we try again.
        if starter is None or starter.poll() == 0:
            starter = subprocess.Popen(
                command, cwd="/", stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
            )
        time.sleep(0.01)
        try:
            return dial(link_folder)
        except (FileNotFoundError, ConnectionRefusedError):
            if starter.poll() or time.monotonic() > deadline:
                raise


def _relay(folder: str, link_folder: str, request: bytes) -> int:
    link = reach(folder, link_folder)
    link.sendall(request)
    status, stdout, stderr = receive(link)
    for stream, output in ((sys.stdout, stdout), (sys.stderr, stderr)):
        stream.buffer.write(output)
        stream.buffer.flush()
    try:  # noqa: SIM105
        # Only now does the link count what it said as shown.
        link.sendall(b"\n")
    except OSError:
        pass
    return int(status)


def link_pid(link_folder: str) -> int | None:
    """None when no link runs, and 0 for one that is just starting or ending."""
    import fcntl

    with open(f"{link_folder}/pid") as pid:  # noqa: PTH123
        try:
            fcntl.flock(pid, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            # Only while it is locked does the file name a link, and not some later process.
            return int(pid.read() or 0)
    return None


def kill_link(link_folder: str) -> None:
    """For one that hangs. Returns once it is gone, though another may have taken its place by then."""
    import signal
    import time

    if hung := link_pid(link_folder):
        posix.kill(hung, signal.SIGKILL)
        deadline = time.monotonic() + SILENCE_SECONDS
        while link_pid(link_folder) == hung and time.monotonic() < deadline:
            time.sleep(0.01)


def main(folder: str, link_folder: str) -> int:
    environment = b"\0".join([name + b"=" + value for name, value in posix.environ.items()])
    request = pack(b"hook", sys.stdin.buffer.read(), environment, b"%d" % posix.getppid())
    try:
        # If the link dies or hangs in mid-call, a new one keeps this edit from going unchecked.
        for _ in range(RETRIES):
            try:
                return _relay(folder, link_folder, request)
            except TimeoutError:
                kill_link(link_folder)
                break
            except (ConnectionResetError, BrokenPipeError):
                pass
        return _relay(folder, link_folder, request)
    except (OSError, ValueError):
        sys.stdout.write(_link_down_warning(folder))
        return 0


def _link_down_warning(folder: str) -> str:
    """Each host's package has it ready in that host's format, since no adapter can be imported here."""
    package = folder.rpartition("/")[2].replace("-", "_")
    with open(f"{__file__.rpartition('/')[0]}/hosts/{package}/link_down.json") as warning:  # noqa: PTH123
        return warning.read()


def run() -> None:
    status = main(*sys.argv[1:3])
    sys.stdout.flush()
    # Tearing the interpreter down would cost more than all of the above.
    posix._exit(status)
