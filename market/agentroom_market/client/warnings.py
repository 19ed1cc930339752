"""What a person should look at twice: before they send files, and before they apply a stranger's."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from agentroom_cli.sharing.masking import mask
from agentroom_hub.protocol.diffs import ChangedFile
from agentroom_hub.protocol.hidden import is_hidden
from agentroom_hub.protocol.quoting import listed
from agentroom_market.client import paths
from agentroom_market.client.parcels import LINK, File

# Beside the names that sharing hides. Those count for folders too, and these are common names of folders.
_SECRET_NAME = re.compile(r"(credentials|secrets?)(\.(json|ya?ml|toml))?")
_KINDS = {
    "names dependencies": re.compile(
        r"package(-lock)?\.json|.*\.lockb?|pnpm-.*\.yaml|\.(npmrc|yarnrc.*)|(requirements|constraints).*\.(txt|in)"
        r"|pyproject\.toml|setup\.(py|cfg)|pipfile|cargo\.toml|go\.(mod|sum|work)|gemfile|.*\.gemspec|pom\.xml"
        r"|.*\.gradle(\.kts)?|composer\.json|.*\.csproj|mix\.exs"
    ),
    "is a script, or is run by a tool": re.compile(
        r".*\.(sh|bash|zsh|fish|ps1|bat|cmd|mk|pth|cmake)|(gnu)?makefile|justfile|rakefile|taskfile\..*|build\.rs"
        r"|(docker|container)file.*|(docker-)?compose\..*|(conftest|noxfile|(site|user)customize)\.py|(tox|pytest)\.ini"
        r"|.*\.config\.[cm]?[jt]s|\.gitlab-ci\.yml|jenkinsfile|procfile|cmakelists\.txt"
    ),
    "changes how git treats files": re.compile(r"\.git(attributes|ignore)|\.lfsconfig"),
}
# They reorder or hide text, so the code would not be what it seems.
_HIDING = re.compile("[\x08\x1b\u200b\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")


def secrets_in(files: Mapping[str, File]) -> Iterator[str]:
    for path, file in files.items():
        text = "" if b"\0" in file.content else file.content.decode(errors="replace")
        pairs = zip(text.split("\n"), mask(text, path).split("\n"), strict=False)
        if lines := [str(number) for number, (line, masked) in enumerate(pairs, 1) if line != masked]:
            yield f"{path} may hold a secret, at line {listed(lines, 5)}."
        elif is_hidden(path) or _SECRET_NAME.fullmatch(PurePosixPath(path).name.lower()):
            yield f"{path} has the name of a file of secrets."


def about(change: ChangedFile, file: File | None, sent: Collection[str], named: list[str]) -> Iterator[str]:
    """`file` is its new content. `named` has the paths that the job was posted with."""
    touched = [each for each in (change.path, change.old_path) if each]
    is_new_inside = any(map(PurePosixPath(change.path).is_relative_to, named))
    existed = change.old_path or (change.path if change.status != "added" else "")
    if not is_new_inside or (existed and existed not in sent):
        yield "is outside the job"
    if change.sensitive or any(map(paths.is_setting, touched)):
        yield "is a hook, a workflow or an agent's setting"
    for remark, pattern in _KINDS.items():
        if any(pattern.fullmatch(PurePosixPath(each).name.lower()) for each in touched):
            yield remark
    text = file.content.decode(errors="replace") if file and not change.binary else ""
    if file and file.mode == LINK:
        yield f"is a link to {text!r}"
    elif change.remark:
        yield f"is {change.remark}" if change.remark != "a symbolic link" else "was a link"
    if text.startswith("#!"):
        yield "starts as a script does"
    if change.binary:
        yield "is binary, and cannot be read"
    if _HIDING.search(text):
        yield "has characters that hide or reorder text"
