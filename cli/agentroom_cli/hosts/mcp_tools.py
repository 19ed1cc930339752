"""What a tool of another MCP server does, so far as its name and arguments tell."""

import re
from collections.abc import Mapping

_READS = re.compile(
    r"read|get|list|search|find|view|show|query|fetch|describe|info|tree|status|diff|log|docs"
)
_WRITES = re.compile(r"write|edit|create|replace|insert|append|patch|update|move|rename|delete|remove|save")
_PATH_ARGUMENT = re.compile(r"(relative|absolute|target)?(file)?(path|name)?(inproject)?|source|destination")


def _words(tool: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?=[A-Z])", " ", tool).lower())


def only_reads(tool: str) -> bool:
    return any(map(_READS.fullmatch, _words(tool))) and not any(map(_WRITES.fullmatch, _words(tool)))


def written_files(tool: str, arguments: Mapping[str, object]) -> list[str]:
    """Only those that it plainly writes. The scan after the call finds the rest."""
    # Playwright's tools save what they find to a `filename`.
    if not (tool.startswith("browser_") or any(map(_WRITES.fullmatch, _words(tool)))):
        return []
    about_files = "file" in _words(tool)
    return [
        value
        for name, value in arguments.items()
        if isinstance(value, str) and value and _names_a_file(name.lower().replace("_", ""), about_files)
    ]


def _names_a_file(argument: str, tool_is_about_files: bool) -> bool:
    is_plain = "file" in argument or argument == "relativepath"
    return bool(_PATH_ARGUMENT.fullmatch(argument)) and (is_plain or tool_is_about_files)
