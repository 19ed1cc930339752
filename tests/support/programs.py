"""The programs that tests run, and what happens when one is missing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
AGENTROOM = Path(sys.executable).with_name("agentroom")
# Read now, because a test may give this process the environment of a machine.
PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
IN_CI = os.environ.get("CI") == "true"
# Under `make coverage`, this has each Python process that is given it measure itself.
COVERAGE = {name: value for name, value in os.environ.items() if name == "COVERAGE_PROCESS_CONFIG"}

# Agent hosts are never taken from PATH: that would be the developer's own copy, at some other version.
PINNED = {
    "claude": "node_modules/@anthropic-ai/claude-code-*/claude",
    "codex": "node_modules/@openai/codex-*/vendor/*/bin/codex",
    "opencode": "node_modules/opencode-*/bin/opencode",
    "copilot": "node_modules/@github/copilot-*/copilot",
    "gemini": "node_modules/@google/gemini-cli/bundle/gemini.js",
    "husky": "node_modules/husky/bin.js",
    "lefthook": "node_modules/lefthook-*/bin/lefthook",
    "gh": "gh/bin/gh",
}
_PACKAGES = {"bwrap": "bubblewrap"}
# Debian's git is too old for reftable.
NEWER_GIT = REPOSITORY / ".tools/git/bin/git"


def need(program):
    """The path of `program`."""
    __tracebackhide__ = True
    if program in PINNED:
        found = min((REPOSITORY / ".tools").glob(PINNED[program]), default=None)
        cure = "make gh" if program == "gh" else "make hosts"
    else:
        found = shutil.which(program, path=PATH)
        brew = f"brew install {program.removesuffix('-server')}"
        cure = brew if sys.platform == "darwin" else f"sudo apt-get install {_PACKAGES.get(program, program)}"
    if not found:
        unavailable(f"{program} is not installed; run `{cure}`")
    return str(found)


def need_reftable_git():
    __tracebackhide__ = True
    git = NEWER_GIT if NEWER_GIT.exists() else need("git")
    if "--ref-format" not in subprocess.run(
        [git, "init", "-h"], capture_output=True, text=True
    ).stdout.replace("[no-]", ""):
        unavailable("git is older than 2.45; run `make newer-git`")
    return str(git)


def unavailable(reason):
    """Skip the test, except in CI, where a skip would pass for a success."""
    __tracebackhide__ = True
    if IN_CI:
        pytest.fail(reason)
    pytest.skip(reason)
