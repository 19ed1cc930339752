"""The releases that today's code must stay compatible with, installed from this repository's history."""

import json
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from tests.support.programs import REPOSITORY, unavailable


class Release(NamedTuple):
    commit: str
    # The function that builds its web app, which is the only list of its page's routes.
    app: str


# Every test in this folder runs once for each line.
RELEASES = {
    "0.1.0": Release("6c317e3e881d65f6d4cd3125b307a37f4c42077a", "agentroom_web.app:create_app"),
}


def run(*command, cwd=None, input=None):
    done = subprocess.run(command, cwd=cwd, input=input, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stderr}"
    return done.stdout


def uv(*arguments, cwd=None):
    run(sys.executable, "-m", "uv", "--quiet", *arguments, cwd=cwd)


class Environment:
    """A virtual environment that has agentroom, or is about to."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.python, self.agentroom = self.folder / "bin/python", self.folder / "bin/agentroom"
        self.site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))

    def create(self):
        uv("venv", "--python", sys.executable, self.folder)

    def install(self, build):
        """Replaces the agentroom that is here. Its libraries are borrowed, which saves compiling them."""
        (self.site_packages / "libraries.pth").write_text(f"{build.site_packages}\n")
        uv("pip", "install", "--python", self.python, "--no-deps", "--reinstall", build.wheel)

    def inspect(self, question, *arguments):
        """Calls a function of `inspection.py` with this environment's agentroom."""
        script = Path(__file__).with_name("inspection.py")
        return json.loads(run(self.python, "-I", script, question, input=json.dumps(arguments)))


class Build(Environment):
    """One version of agentroom: its wheel, and an environment that runs it."""

    def __init__(self, folder, source, wheels):
        super().__init__(folder)
        self.source, self._wheels = source, wheels

    @property
    def wheel(self):
        if not any(self._wheels.glob("*.whl")):
            uv("build", "--wheel", "--python", sys.executable, "--out-dir", self._wheels, self.source)
        (wheel,) = self._wheels.glob("*.whl")
        return wheel


class InstalledRelease(Build):
    """Kept in `.tools/` between runs, with the versions of its libraries that the release pinned."""

    def __init__(self, release):
        self.commit, self.app = release
        cache = REPOSITORY.joinpath(".tools/releases").resolve()
        home = cache / f"{self.commit[:7]}-python{platform.python_version()}"
        super().__init__(home / "venv", home / "source", home / "wheel")
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{home}.lock"):
            # An environment stops working when its folder is moved or its Python is removed.
            stamp = home / "installed-at"
            if not (stamp.exists() and stamp.read_text() == str(home) and self.python.exists()):
                shutil.rmtree(home, ignore_errors=True)
                self._check_out()
                self._install_with_libraries()
                stamp.write_text(str(home))

    def _check_out(self):
        if subprocess.run(["git", "cat-file", "-e", self.commit], cwd=REPOSITORY).returncode:
            unavailable(
                f"the release {self.commit[:7]} is not in this checkout's history; "
                "in a shallow clone, run `git fetch --unshallow`"
            )
        self.source.mkdir(parents=True)
        archive = self.source.with_suffix(".tar")
        run("git", "archive", "--output", archive, self.commit, cwd=REPOSITORY)
        run("tar", "-xf", archive, cwd=self.source)

    def _install_with_libraries(self):
        self.create()
        pins = self.source.with_name("pins.txt")
        pins.write_text((self.source / "requirements.txt").read_text().removesuffix(".\n"))
        options = ("--python", self.python, "--compile-bytecode", "--constraints", pins)
        uv("pip", "install", *options, f"{self.wheel}[advisors]")
