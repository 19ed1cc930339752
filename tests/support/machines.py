"""A teammate's computer, and the repository that the team shares."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support import in_process
from tests.support.processes import end
from tests.support.programs import AGENTROOM, COVERAGE, need

FILES = {
    "README.md": "# Shop\n",
    "package.json": '{"name": "shop"}\n',
    "src/api/orders.py": "orders = []\n",
    "web/cart.js": "export const cart = [];\n",
}


class Machine:
    """A throw-away home. Its programs inherit nothing from the environment of the tests."""

    def __init__(self, root, name, on_exit):
        self.name = name
        self.on_exit = on_exit
        self.link_threads = []
        self.is_entered = False
        self.home, self.tmp, self.bin = root / "home", root / "tmp", root / "bin"
        for folder in (self.home, self.tmp, self.bin):
            folder.mkdir(mode=0o700)
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "PATH": f"{self.bin}:{os.defpath}",
            "USER": name,
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        } | COVERAGE
        (self.home / ".gitconfig").write_text(
            f"[user]\nname = {name}\nemail = {name}@example.com\n[init]\ndefaultBranch = main\n"
        )
        self.install("git", need("git"))
        self.install("agentroom", AGENTROOM)

    def install(self, name, program):
        """Put `program` on this machine's PATH."""
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).symlink_to(program)

    def run(self, *command, cwd=None, check=True, input="", env=None):
        done = subprocess.run(
            command,
            cwd=cwd or self.home,
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            text=True,
            timeout=90,
        )
        return _checked(done) if check else done

    def enter(self):
        """Gives the test process this machine's environment until the test ends.

        From then on `agentroom(...)` starts no process. A test can enter only one machine.
        """
        if not self.is_entered:
            self.on_exit(in_process.adopt(self.env))
            self.is_entered = True

    def agentroom(self, *arguments, cwd=None, check=True, input="", env=None):
        if not self.is_entered:
            return self.run(AGENTROOM, *arguments, cwd=cwd, check=check, input=input, env=env)
        done = in_process.agentroom(arguments, cwd or self.home, input, self.env | (env or {}))
        return _checked(done) if check else done

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout.strip()

    def clone(self, origin, name="shop"):
        self.git("clone", origin, name)
        return self.home / name

    def link_pids(self):
        files = self.home.glob(".agentroom/links/*/pid")
        return [int(text) for file in files if (text := file.read_text().strip())]

    @contextmanager
    def frozen_links(self):
        pids = self.link_pids()
        try:
            for pid in pids:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in pids:
                os.kill(pid, signal.SIGCONT)

    def kill_link(self):
        """Fails unless the machine has exactly one link, and that is a process."""
        (pid,) = self.link_pids()
        os.kill(pid, signal.SIGKILL)
        end(pid)

    def end_links(self):
        while self.link_threads:
            self.link_threads.pop().kill()
        for pid in self.link_pids():
            # A link that was killed leaves its file behind, and by now the id may be another program's.
            if "agentroom" in self.run("ps", "-ww", "-o", "args=", "-p", str(pid), check=False).stdout:
                end(pid)


def _checked(done):
    __tracebackhide__ = True
    if done.returncode != 0:
        pytest.fail(f"{done.args} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


@contextmanager
def temporary_machine(name):
    # Not in tmp_path: programs put sockets in their home, and a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="m-", dir="/tmp") as root, ExitStack() as stack:
        machine = Machine(Path(root).resolve(), name, on_exit=stack.callback)
        machine.on_exit(machine.end_links)
        yield machine


@pytest.fixture
def new_machine():
    """`new_machine("kim")` makes a machine whose user and git identity are kim."""
    with ExitStack() as stack:
        yield lambda name="sam": stack.enter_context(temporary_machine(name))


@pytest.fixture
def machine(new_machine):
    return new_machine()


@pytest.fixture
def commands_in_process(request, machine):
    """For a module's `usefixtures`. A test that is marked `processes` still starts them."""
    if not request.node.get_closest_marker("processes"):
        machine.enter()


@pytest.fixture(scope="session")
def first_origin(tmp_path_factory):
    """Only ever copied, which takes a fraction of the time that making it does."""
    bare = tmp_path_factory.mktemp("origin") / "shop.git"
    with temporary_machine("founder") as founder:
        founder.git("init", "--bare", bare)
        clone = founder.clone(bare)
        for path, text in FILES.items():
            (clone / path).parent.mkdir(parents=True, exist_ok=True)
            (clone / path).write_text(text)
        founder.git("add", ".", cwd=clone)
        founder.git("commit", "-m", "Open the shop", cwd=clone)
        founder.git("push", "origin", "HEAD:main", cwd=clone)
    return bare


@pytest.fixture
def origin(first_origin, tmp_path_factory):
    """A bare repository with FILES on its main branch."""
    return shutil.copytree(first_origin, tmp_path_factory.mktemp("origin") / "shop.git")


@pytest.fixture
def clone(machine, origin):
    return machine.clone(origin)
