"""The environment of a hired agent: the runner's own, less what would tie it to the person's checkout."""

import os
from pathlib import Path

_OF_THE_CHECKOUT = ("VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "PYTHONPATH", "PWD", "OLDPWD")
_OF_THE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
# Claude Code sets the first for its commands, and will not start inside itself. The others are room secrets.
_OF_THE_CALLER = ("CLAUDECODE", "AGENTROOM_CODE", "AGENTROOM_OVERRIDE", "HUB_ADMIN_KEY")
_KEYS = (
    *(
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "OPENAI_API_KEY",
        "CODEX_API_KEY",
    ),
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
)


def inherited() -> dict[str, str]:
    dropped = (*_OF_THE_CHECKOUT, *_OF_THE_REPOSITORY, *_OF_THE_CALLER)
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    # Its `python` has the checkout installed, and tests in a worktree would pass on that code.
    if venv := os.environ.get("VIRTUAL_ENV"):
        environment["PATH"] = os.pathsep.join(
            each for each in os.get_exec_path() if Path(each) != Path(venv, "bin")
        )
    return environment


def for_tests() -> dict[str, str]:
    """Tests may be someone else's code, and need none of the keys that pay for agents or act on a forge."""
    return {name: value for name, value in inherited().items() if name not in _KEYS}
