"""Which paths from a stranger may be written, and which of them an agent or a tool would act on by itself."""

import re
import unicodedata
from pathlib import PurePosixPath

from agentroom_cli.changes.files import is_sensitive
from agentroom_hub.protocol.quoting import inline

_PATH_BYTES = 1000
_NAME_BYTES = 255
# Some disks ignore case, or dots and spaces at a name's end, or know a short name for it.
_GIT_FOLDER = re.compile(r"(\.git|git~\d)[. ]*(:.*)?")
_READ_UNASKED = re.compile(
    r"""(?:^|/)(?:
        (?:claude(?:\.local)?|agents(?:\.override)?|gemini|copilot-instructions)\.md
      | \.cursorrules | \.windsurf\w* | \.clinerules | \.vscode | \.idea | \.zed | \.devcontainer
      | \.github/(?:agents|instructions|prompts|skills)
      | \.agent | \.aider[.\w]* | \.kiro | \.qwen | \.continue | \.roo | \.?mise\.toml | \.cargo
    )(?:/|$)""",
    re.VERBOSE,
)


def _folded(path: str) -> str:
    """As a disk that ignores case and the form of accents compares it."""
    return unicodedata.normalize("NFKC", path).casefold()


def is_safe(path: str) -> bool:
    """A character that draws nothing could hide `.git`, or change how the path reads in a review."""
    return (
        path.isprintable()
        and "\\" not in path
        and len(path.encode()) <= _PATH_BYTES
        # With this file, git takes any folder for a repository, and runs the programs that its `config`
        # names.
        and _folded(path).rpartition("/")[2].rstrip(". ") != "head"
        and all(
            name not in ("", ".", "..")
            and len(name.encode()) <= _NAME_BYTES
            and not _GIT_FOLDER.fullmatch(_folded(name))
            for name in path.split("/")
        )
    )


def is_target(link: bytes) -> bool:
    return 0 < len(link) <= _PATH_BYTES and b"\0" not in link


def problem(written: list[str], deleted: list[str]) -> str:
    """Empty if all can be written side by side."""
    if unsafe := [each for each in (*written, *deleted) if not is_safe(each)]:
        return f"The path {inline(ascii(unsafe[0]))} is not allowed."
    files = set(map(_folded, written))
    for path in written:
        if not files.isdisjoint(map(str, PurePosixPath(_folded(path)).parents)):
            return f"The path {inline(path)} leads through a file or a link."
    return ""


def is_setting(path: str) -> bool:
    """An agent's or an editor's settings, instructions or hooks."""
    return is_sensitive(_folded(path)) or bool(_READ_UNASKED.search(_folded(path)))
