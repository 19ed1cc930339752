"""What the room is told of a clone. It is all names and hashes: no file is read for it."""

import os
from pathlib import Path

from agentroom_cli.git.process import git
from agentroom_hub.protocol.arguments import ReportProject

_STACKS = {
    "pyproject.toml": "Python",
    "requirements.txt": "Python",
    "manage.py": "Django",
    "package.json": "JavaScript",
    "tsconfig.json": "TypeScript",
    "go.mod": "Go",
    "Cargo.toml": "Rust",
    "Gemfile": "Ruby",
    "composer.json": "PHP",
    "pom.xml": "Java",
    "build.gradle": "Java",
    "build.gradle.kts": "Kotlin",
    "Package.swift": "Swift",
    "pubspec.yaml": "Dart",
    "mix.exs": "Elixir",
    "CMakeLists.txt": "C++",
    "Dockerfile": "Docker",
}


def describe(root: Path, about: str, roots: list[str]) -> ReportProject:
    folders = [root, *(root / name for name in _ask(root, "ls-tree", "-d", "--name-only", "HEAD")[:50])]
    found = (
        stack for name, stack in _STACKS.items() if any(os.path.lexists(each / name) for each in folders)
    )
    stack = [*dict.fromkeys(found)][:12]
    branch = "".join(_ask(root, "symbolic-ref", "--short", "--quiet", "HEAD"))[:255] or "HEAD"
    return ReportProject(
        about, stack, branch, "".join(_ask(root, "rev-parse", "--verify", "--quiet", "HEAD")), roots
    )


def first_commits(root: Path) -> list[str]:
    """None for a shallow clone, whose history starts anywhere."""
    if _ask(root, "rev-parse", "--is-shallow-repository") != ["false"]:
        return []
    return _ask(root, "rev-list", "--max-parents=0", "HEAD", "--")[-20:]


def _ask(root: Path, *arguments: str) -> list[str]:
    # A repository without commits answers these by failing.
    answer = git(root, *arguments, allowed=(1, 128))
    return [] if answer.returncode else answer.stdout.decode(errors="replace").splitlines()
