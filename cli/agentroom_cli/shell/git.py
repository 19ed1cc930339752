"""What git does to a worktree.

Restoring to HEAD and aborting count as no write, whatever they change: they get an agent out of trouble.
"""

import os
from pathlib import Path

from agentroom_cli.shell import copies
from agentroom_cli.shell.diffs import apply_diff
from agentroom_cli.shell.effects import UNKNOWN, Shell
from agentroom_cli.shell.options import parse

_BRINGS_IN = "pull merge rebase cherry-pick revert reset stash checkout switch restore"
_READS = """
    blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files diff-index diff-tree
    fetch for-each-ref grep help log ls-files ls-remote ls-tree merge-base name-rev range-diff rev-list
    rev-parse shortlog show show-branch show-ref status version whatchanged
"""
_KEEPS_TREE = (
    "add branch commit config gc init notes push reflog remote symbolic-ref tag update-index update-ref"
)


def git(args: list[str], shell: Shell, stdin: str) -> None:
    while args[:1] == ["-C"] and len(args) > 1:
        shell.found.step()
        shell.enter(args[1])
        args = args[2:]
    options = parse(args, "-C -c --git-dir --work-tree --namespace", leading=True)
    shell.enter(UNKNOWN if options.has("--work-tree") else options.get("-C"))
    command, *args = options.operands or ["help"]
    options = parse(args, "--output")
    shell.found.publishes |= command in ("commit", "push")
    shell.found.commits |= command == "commit"
    shell.discard(*_discarded(command, args, shell))
    if paths := _taken_from_another_commit(command, args, shell):
        # As a removal, a folder stands for every tracked file in it.
        shell.write_files(*paths)
        shell.write(*filter(shell.is_folder, paths), removes=True)
    elif command in _READS.split() or _lists(command, args):
        shell.write_files(options.get("--output"))
    elif command in _BRINGS_IN.split():
        shell.found.brings_in = shell.found.acts = True
    elif command in _KEEPS_TREE.split() or (command == "rm" and options.has("--cached")):
        shell.found.acts = True
    elif command in ("mv", "rm", "clean") and options.has("-n --dry-run"):
        return
    elif command == "mv":
        copies.mv(args, shell)
    elif command == "rm":
        shell.found.opaque |= options.has("--pathspec-from-file")
        # Git expands these pathspecs by itself, from its index.
        copies.rm([UNKNOWN if "*" in arg or arg.startswith(":") else arg for arg in args], shell)
    elif command == "apply":
        _apply(args, shell, stdin)
    else:
        shell.found.opaque = True


def _source_and_paths(command: str, args: list[str], shell: Shell) -> tuple[str, list[str]]:
    """The commit that `checkout`, `restore` or `reset` reads, if one is named, and the paths that it sets."""
    options = parse(args, "-s --source -b -B --orphan --conflict")
    source, paths = options.get("-s --source"), options.operands
    if command != "restore" and paths:
        # Without `--`, git takes the first word for a commit unless it names a file.
        names_commit = (
            paths[0] in args[: args.index("--")]
            if "--" in args
            else not os.path.lexists(shell.locate(paths[0]))
        )
        source, paths = (paths[0], paths[1:]) if names_commit else ("", paths)
    # Git expands these pathspecs by itself, from its index.
    return source, [UNKNOWN if "*" in path or path.startswith(":") else path for path in paths]


def _taken_from_another_commit(command: str, args: list[str], shell: Shell) -> list[str]:
    if command not in ("checkout", "restore", "reset"):
        return []
    source, paths = _source_and_paths(command, args, shell)
    return [] if source in ("", "HEAD", "@") else paths


def _discarded(command: str, args: list[str], shell: Shell) -> list[str]:
    options, everything = parse(args, "-m --message -e --exclude"), [_top(shell)]
    match command, options.operands:
        case "reset", _ if options.has("--hard"):
            return everything
        case "checkout" | "switch", _ if options.has("-f --force --discard-changes") and "--" not in args:
            return everything
        case "restore", _ if options.has("-S --staged") and not options.has("-W --worktree"):
            return []
        case "checkout" | "restore", _:
            return [
                _top(shell) if path == UNKNOWN else path
                for path in _source_and_paths(command, args, shell)[1]
            ]
        case "stash", ["push", *paths] if paths:
            return paths
        case "stash", [] | ["push" | "save", *_]:
            return everything
        case "stash", paths if "--" in args:
            return paths
        case "clean", paths if not options.has("-n --dry-run"):
            return paths or ["."]
        case "worktree", ["remove", *paths] if options.has("-f --force"):
            return paths
    return []


def is_restoring(words: list[str], shell: Shell) -> bool:
    """Whether the words, of which the last names the output, put a file back as HEAD has it."""
    match words:
        case ["git", "show", version, output] if version.startswith("HEAD:") and shell.cwd != UNKNOWN:
            path = version.removeprefix("HEAD:")
            shown = path if path.startswith(("./", "../")) else f"{_top(shell)}/{path}"
            return shell.locate(shown) == shell.locate(output) != UNKNOWN
    return False


def _lists(command: str, args: list[str]) -> bool:
    """Whether this is the form that only looks, of a command that can also change things."""
    options = parse(args, "--contains --merged --no-merged --points-at --sort --format")
    match command, options.operands:
        case "branch" | "tag", operands:
            return options.has("-l --list") or not (
                operands or options.has("--set-upstream-to --unset-upstream")
            )
        case "config", operands:
            return (len(operands) < 2 and not options.has("--unset -e --edit")) or operands[:1] == ["get"]
        case "remote" | "reflog", []:
            return True
        case "stash" | "worktree" | "remote" | "reflog" | "submodule", [action, *_]:
            return action in ("list", "show", "get-url", "status")
    return False


def _apply(args: list[str], shell: Shell, stdin: str) -> None:
    options = parse(args, "-p -C --directory --exclude --include --whitespace")
    if options.has("--check --stat --numstat --summary") and not options.has("--apply"):
        return
    if options.has("--cached"):
        shell.found.acts = True
    elif options.operands not in ([], ["-"]) or options.has("--exclude --include"):
        shell.found.opaque = True
    else:
        shell.enter(options.get("--directory"))
        if "diff --git " in stdin and not options.has("--directory"):
            # Below the top of a worktree, git's own format names paths from that top.
            shell.enter(_top(shell))
        apply_diff(stdin, options.get("-p") or "1", shell, reverse=options.has("-R --reverse"))


def _top(shell: Shell) -> str:
    here = Path(shell.cwd)
    return next((str(folder) for folder in (here, *here.parents) if os.path.lexists(folder / ".git")), ".")
