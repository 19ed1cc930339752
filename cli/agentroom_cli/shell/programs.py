"""What each program does with its arguments. One that is not known here is opaque."""

import re
from collections.abc import Callable
from itertools import takewhile
from pathlib import PurePosixPath

from agentroom_cli.apply_patch import patched_files
from agentroom_cli.shell import copies, wrappers
from agentroom_cli.shell.diffs import apply_diff
from agentroom_cli.shell.effects import UNKNOWN, Shell
from agentroom_cli.shell.git import git
from agentroom_cli.shell.options import parse

_READERS = """
    : [ ack base64 basename bat break cal cat cksum cmp column comm continue cut date df diff dirname du echo
    egrep exit expand expr false fgrep file fmt fold free grep head hexdump hostname id join jq less locale
    ls lsof man md5 md5sum more nl nproc od paste pgrep printenv printf ps pwd readlink realpath return rev
    rg seq set sha1sum sha256sum sha512sum shasum shift shopt sleep stat strings tac tail test tr true tty
    type uname uptime wait wc whereis which whoami yes
"""
_PERSONAL = """
    request ask share unshare pause resume room pair leave repoint up down hire agent task lease inbox invite
    change crew playbook browser connectors login logout market
"""
# These only read what the whole room can see, or look at the marketplace.
_LISTINGS = (
    ["agent", "list"],
    ["task", "list"],
    ["task", "show"],
    ["lease", "list"],
    ["change", "list"],
    ["crew", "list"],
    *(["market", each] for each in ("list", "show", "status", "balance", "review")),
)
# A `w` or `e` in a sed script, as a command or as a flag of `s`, writes a file or runs a program.
_SED_ACTS = re.compile(r"(?:^|[;{\n/|#,$\d]) ?[gpiI]{0,4}(?:[wW]\s|e(?:\s|;|$))")
_AWK_ACTS = re.compile(r"system|getline|\bprintf?\b[^;}\n]{0,200}[>|]")


def run(name: str, args: list[str], shell: Shell, stdin: str) -> None:
    if name in _READERS.split() or (args in (["--version"], ["--help"]) and UNKNOWN not in name):
        return
    if name in _BY_ARGUMENTS:
        _BY_ARGUMENTS[name](args, shell)
    elif name in _BY_INPUT:
        _BY_INPUT[name](args, shell, stdin)
    elif name.partition("@")[0] == "agentroom":
        _agentroom(args, shell)
    else:
        shell.found.opaque = True


def _agentroom(args: list[str], shell: Shell) -> None:
    command, *_ = words = parse(args).operands or [""]
    if args[:2] == words[:2] and words[:2] in _LISTINGS:
        return
    if command in _PERSONAL.split():
        shell.found.speaks_as_person = True
    elif command not in ("", "status", "doctor", "watch", "projects", "visible-files"):
        shell.found.opaque = True


def _sed(args: list[str], shell: Shell) -> None:
    # BSD takes the backup suffix as a word of its own. No script is empty or starts with a dot.
    args = [
        arg
        for before, arg in zip(["", *args], args, strict=False)
        if not (re.fullmatch(r"-[Enrsu]*[iI]", before) and re.fullmatch(r"(\.\w+|~)?", arg))
    ]
    options = parse(args, "-e --expression -f --file -l --line-length", attached="-i -I")
    apart = options.has("-e --expression -f --file")
    script = options.get("-e --expression") if apart else "".join(options.operands[:1])
    shell.found.opaque |= options.has("-f --file") or bool(_SED_ACTS.search(script))
    if options.has("-i -I --in-place"):
        shell.write_files(*options.operands[0 if apart else 1 :])


def _interpreter(valued: str, attached: str) -> Callable[[list[str], Shell], None]:
    def edit_in_place(args: list[str], shell: Shell) -> None:
        shell.found.opaque = True
        options = parse(args, valued, attached=attached, leading=True)
        if options.has("-i") and not options.has("-C"):
            inline = any(flag in options.given for flag in ("-e", "-E") if flag in valued)
            shell.write_files(*options.operands[0 if inline else 1 :])

    return edit_in_place


def _awk(args: list[str], shell: Shell) -> None:
    options = parse(args, "-F -v -f --file -e --source -i --include --assign", leading=True)
    apart = options.has("-f --file -e --source")
    script = options.get("-e --source") if apart else "".join(options.operands[:1])
    shell.found.opaque |= options.has("-f --file") or bool(_AWK_ACTS.search(script))
    if options.get("-i --include") in ("inplace", "inplace.awk"):
        files = options.operands[0 if apart else 1 :]
        shell.write_files(*(file for file in files if not re.match(r"\w+=", file)))


def _sd(args: list[str], shell: Shell) -> None:
    options = parse(args, "-f --flags -n --max-replacements")
    if not options.has("-p --preview"):
        shell.write_files(*options.operands[2:])


def _line_editor(args: list[str], shell: Shell, stdin: str) -> None:
    shell.found.opaque = True
    options = parse(args, "-c --cmd -p -u -S")
    script = "\n".join(
        [stdin, *(arg.lstrip("+") for arg in args if arg not in options.operands or arg[:1] == "+")]
    )
    if re.search(r"(?m)(?:^|\|) ?:?(?:wq?|x)!?(?:$|\|)", script):
        shell.write_files(*[file for file in options.operands if not file.startswith(("+", "-"))][:1])


def _writes_operands(valued: str = "") -> Callable[[list[str], Shell], None]:
    return lambda args, shell: shell.write_files(*parse(args, valued).operands)


def _writes_option(output: str, valued: str) -> Callable[[list[str], Shell], None]:
    return lambda args, shell: shell.write_files(parse(args, f"{output} {valued}").get(output))


def _uniq(args: list[str], shell: Shell) -> None:
    operands = parse(args, "-f -s -w --skip-fields --skip-chars --check-chars").operands
    shell.write_files(*(file for file in operands[1:2] if file != "-"))


def _xxd(args: list[str], shell: Shell) -> None:
    shell.found.opaque |= len(parse(args, "-c -g -l -s -o -n").operands) > 1


def _dd(args: list[str], shell: Shell) -> None:
    shell.write_files(*(arg[3:] for arg in args if arg.startswith("of=")))


def _curl(args: list[str], shell: Shell) -> None:
    shell.found.acts = True
    outputs = ("-o --output", "-D --dump-header", "-c --cookie-jar")
    options = parse(args, " ".join(outputs) + " -A -b -d -e -F -H -K -m -T -u -w -x -X --data --header")
    shell.found.opaque |= options.has("-O --remote-name --remote-name-all -K --config --output-dir")
    if not options.has("--output-dir"):
        shell.write_files(*(file for file in map(options.get, outputs) if file != "-"))


def _wget(args: list[str], shell: Shell) -> None:
    shell.found.acts = True
    output = parse(args, "-O --output-document -o -a -P -U -T -t").get("-O --output-document")
    if output != "-":
        shell.write_files(output or UNKNOWN)


def _find(args: list[str], shell: Shell) -> None:
    for place, arg in enumerate(args):
        shell.found.opaque |= arg in ("-delete", "-fprint", "-fprint0", "-fprintf", "-fls")
        if arg in ("-exec", "-execdir", "-ok", "-okdir"):
            process = shell.fork()
            # Whether it runs at all depends on what is found, so none of its paths is plainly written.
            process.cwd = UNKNOWN
            argv = takewhile(lambda word: word not in (";", "+"), args[place + 1 :])
            if command := wrappers.unwrap([word.replace("{}", UNKNOWN) for word in argv], process):
                shell.found.step()
                run(PurePosixPath(command[0]).name, command[1:], process, UNKNOWN)


def _patch(args: list[str], shell: Shell, stdin: str) -> None:
    options = parse(args, "-p --strip -d --directory -i --input -o --output -r -F -z -B -D -V")
    if options.has("--dry-run --check -C"):
        return
    shell.enter(options.get("-d --directory"))
    if target := options.get("-o --output") or "".join(options.operands[:1]):
        shell.write_files("" if target == "-" else target)
    else:
        diff = stdin if options.get("-i --input") in ("", "-") else UNKNOWN
        apply_diff(diff, options.get("-p --strip"), shell, reverse=options.has("-R --reverse"))


def _apply_patch(args: list[str], shell: Shell, stdin: str) -> None:
    patch = args[0] if args else stdin
    shell.found.opaque |= UNKNOWN in patch
    deleted = re.findall(r"\*\*\* Delete File:(.*)", patch)
    moved = re.findall(r"(?m)^[ \t]*\*\*\* Update File:(.*)\n[ \t]*\*\*\* Move to:", patch)
    gone = {path.strip() for path in deleted + moved}
    for path in patched_files(patch):
        shell.write_files(path, removes=path in gone)


_BY_ARGUMENTS: dict[str, Callable[[list[str], Shell], None]] = {
    "awk": _awk,
    "cp": copies.cp,
    "curl": _curl,
    "dd": _dd,
    "find": _find,
    "gawk": _awk,
    "gsed": _sed,
    "install": copies.install,
    "ln": copies.ln,
    "mkdir": copies.mkdir,
    "mv": copies.mv,
    "perl": _interpreter("-e -E -I", "-i -M -m -F -x"),
    "rm": copies.rm,
    "rsync": copies.rsync,
    "ruby": _interpreter("-e -I -r -C", "-i -F -x -E -W"),
    "sd": _sd,
    "sed": _sed,
    "sort": _writes_option("-o --output", "-k -t -S -T"),
    "sponge": _writes_operands(),
    "tee": _writes_operands(),
    "touch": _writes_operands("-d --date -r --reference -t"),
    "tree": _writes_option("-o", "-L -I -P"),
    "truncate": _writes_operands("-s --size -r --reference"),
    "uniq": _uniq,
    "unlink": copies.rm,
    "wget": _wget,
    "xxd": _xxd,
}
_BY_INPUT: dict[str, Callable[[list[str], Shell, str], None]] = {
    "apply_patch": _apply_patch,
    "applypatch": _apply_patch,
    "ed": _line_editor,
    "ex": _line_editor,
    "git": git,
    "patch": _patch,
}
