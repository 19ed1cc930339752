"""Programs whose work is to start another program."""

import re
from pathlib import PurePosixPath

from agentroom_cli.shell.effects import UNKNOWN, Shell
from agentroom_cli.shell.options import parse

_UV = "--from --with --python -p --project --directory --package --group --extra --env-file --index --spec"
# Each with its options that take a value.
_LAUNCHERS = {
    "builtin": "",
    "command": "",
    "doas": "-u",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "gtimeout": "-s --signal -k --kill-after",
    "nice": "-n --adjustment",
    "nohup": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u --user -g --group -p --prompt -C -D --chdir",
    "time": "-f --format -o --output",
    "timeout": "-s --signal -k --kill-after",
    "uvx": _UV,
    "xargs": "-I -n -P -L -d -a -s -E --max-args --max-procs --delimiter --arg-file",
}


def unwrap(argv: list[str], process: Shell) -> list[str]:
    """The command that runs in the end, with `process` changed to the place where it runs."""
    while argv and (inner := _launched(PurePosixPath(argv[0]).name, argv[1:], process)) is not None:
        process.found.step()
        argv = inner
    return argv


def _launched(name: str, args: list[str], process: Shell) -> list[str] | None:
    if name in ("uv", "pipx", "poetry"):
        return _run_in_environment(args, process)
    if re.fullmatch(r"python[\d.]*", name):
        options = parse(args, "-m -c -W -X", leading=True)
        is_ours = options.get("-m") in ("agentroom_cli", "agentroom_cli.main")
        return ["agentroom", *options.operands] if is_ours else None
    if name not in _LAUNCHERS:
        return None
    options = parse(args, _LAUNCHERS[name], leading=True)
    argv = options.operands
    match name:
        case "command" if options.has("-v -V"):
            return []
        case "timeout" | "gtimeout":
            return argv[1:]
        case "time":
            process.write_files(options.get("-o --output"))
        case "env" | "sudo":
            process.found.opaque |= options.has("-S --split-string -e")
            if folder := options.get("--chdir -C" if name == "env" else "--chdir -D"):
                process.enter(folder)
            while argv and "=" in argv[0]:
                process.found.step()
                process.assign(*argv.pop(0).split("=", 1))
        case "xargs" if argv:
            if mark := options.get("-I") or (options.has("-i --replace") and "{}"):
                return [arg.replace(mark, UNKNOWN) for arg in argv]
            return [*argv, UNKNOWN]
    return argv


def _run_in_environment(args: list[str], process: Shell) -> list[str] | None:
    outer = parse(args, _UV, leading=True)
    match outer.operands:
        case ["run", *rest] | ["tool", "run", *rest]:
            options = parse(rest, _UV, leading=True)
        case _:
            return None
    # It may first bring a lock file up to date.
    process.found.opaque = True
    if folder := options.get("--directory") or outer.get("--directory"):
        process.enter(folder)
    return ["python", "-m", *options.operands] if options.has("-m --module") else options.operands
