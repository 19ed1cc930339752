"""Proposes an agentroom.toml from a repository's own files, and commits it."""

import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import tomlkit
from msgspec import Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.base import Base, answer
from agentroom_cli.git.fast_forward import fast_forward
from agentroom_cli.git.process import git
from agentroom_cli.runner.toml_files import PROJECT_FILE

# By lock file: the program, and how it installs exactly what is locked.
_NODE = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun run", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun run", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
# By the file that shows it: `setup` and `test`.
_PLAIN = {
    "Cargo.toml": ("", "cargo test"),
    "go.mod": ("", "go test ./..."),
    "mix.exs": ("mix deps.get", "mix test"),
    "gradlew": ("", "./gradlew test"),
    "mvnw": ("", "./mvnw --batch-mode test"),
    "pom.xml": ("", "mvn --batch-mode test"),
    "Package.swift": ("", "swift test"),
    ".rspec": ("bundle install", "bundle exec rspec"),
    "Gemfile": ("bundle install", "bundle exec rake test"),
}
_PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")


class _Package(Struct):
    scripts: dict[str, object] = {}


def propose(root: Path, commit: str) -> str:
    """The file's text. Empty if nothing says how the project is tested."""
    paths = set(answer(root, "ls-tree", "-r", "--name-only", "-z", commit).split("\0"))

    def read(path: str) -> str:
        content = git(root, "cat-file", "blob", f"{commit}:{path}").stdout if path in paths else b""
        return content.decode("utf-8-sig", "replace")

    setup, test = next(_guesses(paths, read), ("", ""))
    # The project's own target knows best, and may still need the packages installed.
    if re.search(r"(?m)^test\s*:(?!=)", read("Makefile")):
        test = "make test"
    commands = {key: command for key, command in {"setup": setup, "test": test}.items() if command}
    return tomlkit.dumps(commands) if test else ""


def _guesses(paths: set[str], read: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    with suppress(msgspec.DecodeError):
        script = msgspec.json.decode(read("package.json"), type=_Package).scripts.get("test")
        if script and "no test specified" not in str(script):
            program, setup = next((_NODE[each] for each in _NODE if each in paths), ("npm", "npm install"))
            yield setup, f"{program} test"
    yield from (commands for file, commands in _PLAIN.items() if file in paths)
    if any(map(_PYTHON_TEST.search, paths)):
        yield _for_python(paths, read("pyproject.toml"))


def _for_python(paths: set[str], pyproject: str) -> tuple[str, str]:
    if "uv.lock" in paths:
        return "uv sync --locked", "uv run pytest"
    if "poetry.lock" in paths:
        return "poetry install", "poetry run pytest"
    needs = [f"-r {each}" for each in ("requirements.txt", "requirements-dev.txt") if each in paths]
    needs += ["-e ."] if "[project]" in pyproject or "setup.py" in paths else []
    # A new environment keeps the tests from importing the person's own checkout.
    setup = f"python3 -m venv .venv && .venv/bin/pip install --quiet {' '.join([*needs, 'pytest'])}"
    return setup, ".venv/bin/python -m pytest"


async def commit(using: Git, base: Base, text: str) -> None:
    """Onto the base branch, and nothing else with it. None of the person's own commits is pushed."""
    await base.fetch(using)
    tip, branch = await base.tip(), f"refs/heads/{base.branch}"
    if await using.text("ls-tree", tip, "--", PROJECT_FILE):
        raise CommandError(f"{base.label} has an {PROJECT_FILE} by now.")
    blob = await using.text("hash-object", "-w", "--stdin", input=text.encode())
    with TemporaryDirectory(prefix="agentroom-index-") as folder:
        scratch = using.given(GIT_INDEX_FILE=f"{folder}/index")
        await scratch.run("read-tree", tip)
        await scratch.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{PROJECT_FILE}")
        tree = await scratch.text("write-tree")
    made = await (await using.with_identity()).text(
        "commit-tree", tree, "-p", tip, "-m", f"Add {PROJECT_FILE}"
    )
    if base.remote:
        await using.run("push", "--quiet", "--no-follow-tags", "--", base.remote, f"{made}:{branch}")
        await base.fetch(using)
    # With a remote, the local branch follows only if that is as harmless as `git pull --ff-only`.
    with suppress(CommandError) if base.remote else nullcontext():
        await fast_forward(using, base.branch, made)
