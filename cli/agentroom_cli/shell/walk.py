"""Following a script as the shell would: its order, its scopes and its redirections."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from tree_sitter import Node

from agentroom_cli.shell import git, programs, syntax, words, wrappers
from agentroom_cli.shell.effects import MAX_DEPTH, UNKNOWN, Effects, Findings, Shell, TooMuch
from agentroom_cli.shell.options import parse

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_WRITING = (">", ">>", ">|", "&>", "&>>", ">&")
_BRANCHING = ("if_statement", "while_statement", "c_style_for_statement", "case_statement")
_BRANCHES = ("elif_clause", "else_clause", "case_item")


def read_command(command: str, cwd: str) -> Effects:
    """Runs nothing and never raises. Past a limit, the answer is what was found so far, and opaque."""
    found = Findings()
    shell = Shell(found, cwd if cwd.startswith("/") else UNKNOWN, {"HOME": os.environ.get("HOME", UNKNOWN)})
    try:
        found.step(len(command))
        _Script(re.sub("[\ud800-\udfff]", UNKNOWN, command), 0).run(shell)
    except TooMuch:
        found.opaque = True
    return found.effects()


class _Script:
    def __init__(self, text: str, depth: int) -> None:
        self.text = text
        self.depth = depth

    def run(self, shell: Shell) -> None:
        self.block(syntax.statements(self.text, shell.found), shell)

    def block(self, nodes: Sequence[Node], shell: Shell) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooMuch
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            if node.is_named:
                self.statement(node, shell.fork() if following and following.type == "&" else shell)
        self.depth -= 1

    def statement(self, node: Node, shell: Shell) -> None:
        for pipeline in syntax.pipelines(node):
            scope = shell.fork() if pipeline[0].operator == "||" else shell
            piped = UNKNOWN
            for stage in pipeline:
                piped = self.stage(stage, scope.fork() if len(pipeline) > 1 else scope, piped)
            if scope is not shell:
                shell.merge(scope)

    def stage(self, stage: syntax.Stage, shell: Shell, stdin: str) -> str:
        """Follow one command, and return what it prints as far as that is known."""
        shell.found.step()
        node = stage.node
        own = node.children_by_field_name("redirect") if node and node.type == "command" else []
        if node and self.restores(node, own + stage.redirects, shell):
            shell.found.brings_in = shell.found.acts = True
            return ""
        trailing: list[str] = []
        for redirect in own + stage.redirects:
            stdin = self.redirect(redirect, shell, stdin, trailing)
        if node and node.type == "command":
            return self.command(node, trailing, shell, stdin)
        if node:
            self.compound(node, shell)
        return UNKNOWN

    def restores(self, node: Node, redirects: list[Node], shell: Shell) -> bool:
        """`git show HEAD:a > a`, the one way to restore a file in a sandbox that keeps `.git` read-only."""
        if node.type != "command" or len(redirects) != 1 or redirects[0].children[0].type != ">":
            return False
        typed = syntax.words([*node.named_children, *redirects[0].named_children], self.text)
        values = [words.value(word, shell) for word in typed]
        if restoring := git.is_restoring(values, shell):
            shell.discard(values[-1])
        return restoring

    def redirect(self, node: Node, shell: Shell, stdin: str, trailing: list[str]) -> str:
        """Return the command's input. Arguments that follow the redirection go into `trailing`."""
        if node.type == "heredoc_redirect":
            trailing += self.expand(node.children_by_field_name("argument"), shell)
            return self.heredoc(node, shell)
        if node.type == "herestring_redirect":
            self.substitute(node, shell)
            return words.value(syntax.text(node.children[-1], self.text), shell)
        operator = next((child.type for child in node.children if not child.is_named), "")
        target, *rest = self.expand(node.children_by_field_name("destination"), shell) or [""]
        # zsh writes `>!` for `>|`, and the grammar takes the `!` for the file or for its first letter.
        if target.startswith("!") and operator in _WRITING:
            target, *rest = [target[1:], *rest] if target[1:] else rest or [""]
        trailing += rest
        if operator in _WRITING and not (operator == ">&" and re.fullmatch(r"\d*-?", target)):
            shell.write_files(target)
        return UNKNOWN if operator == "<" else stdin

    def heredoc(self, node: Node, shell: Shell) -> str:
        parts = {child.type: child for child in node.children}
        if not (body := parts.get("heredoc_body")):
            return ""
        text = syntax.text(body, self.text)
        if "<<-" in parts:
            text = re.sub(r"(?m)^\t+", "", text)
        if re.search(r"""['"\\]""", syntax.text(parts["heredoc_start"], self.text)):
            return text
        self.substitute(body, shell)
        # The grammar does not see backquotes in a heredoc, though bash runs them.
        shell.found.opaque |= bool(re.search(r"(?<!\\)`", text))
        return words.interpolate(text, shell)

    def compound(self, node: Node, shell: Shell) -> None:
        match node.type:
            case "variable_assignment":
                self.assignment(node, shell)
            case "variable_assignments" | "compound_statement" | "do_group" | "declaration_command":
                self.block(node.children, shell)
            case "subshell":
                self.block(node.children, shell.fork())
            case "for_statement":
                self.loop(node, shell)
            case "unset_command":
                for name in syntax.words(node.named_children, self.text):
                    shell.variables.pop(name, None)
            case "function_definition":
                # Its body runs only if it is called, and then perhaps in place of a program we know.
                shell.found.opaque = True
            case kind if kind in _BRANCHING or kind in _BRANCHES:
                self.branches(node, shell)
            case _:
                self.substitute(node, shell)

    def branches(self, node: Node, shell: Shell) -> None:
        start = shell.fork()
        common = [child for child in node.children if child.type not in _BRANCHES]
        for nodes in [common, *(child.children for child in node.children if child.type in _BRANCHES)]:
            branch = start.fork()
            self.block(nodes, branch)
            shell.merge(branch)

    def loop(self, node: Node, shell: Shell) -> None:
        name = "".join(syntax.words(node.children_by_field_name("variable"), self.text))
        for value in self.expand(node.children_by_field_name("value"), shell) or [UNKNOWN]:
            shell.assign(name, value)
            self.block(node.children_by_field_name("body"), shell)

    def assignment(self, node: Node, shell: Shell) -> None:
        self.substitute(node, shell)
        name, _, typed = syntax.text(node, self.text).partition("=")
        plain = name.isidentifier() and not typed.startswith("(")
        shell.assign(re.split(r"[+\[]", name)[0], words.value(typed, shell) if plain else UNKNOWN)

    def substitute(self, node: Node, shell: Shell) -> None:
        for inner in syntax.substitutions(node):
            self.block(inner.children, shell.fork())

    def expand(self, nodes: Sequence[Node], shell: Shell) -> list[str]:
        for node in nodes:
            self.substitute(node, shell)
        return [arg for word in syntax.words(nodes, self.text) for arg in words.arguments(word, shell)]

    def command(self, node: Node, trailing: list[str], shell: Shell, stdin: str) -> str:
        nodes = node.children_by_field_name("name") + node.children_by_field_name("argument")
        argv = self.expand(nodes, shell) + trailing
        process = shell.fork()
        for child in node.children:
            if child.type == "variable_assignment":
                self.assignment(child, process)
        if not (argv := wrappers.unwrap(argv, process)):
            return UNKNOWN
        name, args = PurePosixPath(argv[0]).name, argv[1:]
        if name in _SHELLS:
            self.child_shell(args, process, stdin)
        elif name == "eval":
            self.nested(" ".join(args), shell)
        elif not _builtin(name, args, shell):
            programs.run(name, args, process, stdin)
        return _printed(name, args, stdin)

    def child_shell(self, args: list[str], process: Shell, stdin: str) -> None:
        options = parse(args, "-o -O --rcfile", leading=True)
        if options.has("-n --version"):
            return
        # Which variables were exported is not followed.
        process.variables = {"HOME": process.variables.get("HOME", UNKNOWN)}
        if options.has("-c") and options.operands:
            self.nested(options.operands[0], process)
        else:
            self.nested(stdin if options.has("-s") or options.operands in ([], ["-"]) else UNKNOWN, process)

    def nested(self, script: str, shell: Shell) -> None:
        shell.found.opaque |= UNKNOWN in script
        _Script(script, self.depth).run(shell)


def _printed(name: str, args: list[str], stdin: str) -> str:
    """What the command sends down a pipe, for the usual ways of feeding a script or a diff to a program."""
    match name, args:
        case ("tee", _) | ("cat", [] | ["-"]):
            return stdin
        case ("echo", [text]) | ("printf", [text]) if "%" not in text:
            return text.replace("\\n", "\n") if name == "printf" else text
        case "printf", ["%s\\n", *lines]:
            return "\n".join(lines)
    return UNKNOWN


def _builtin(name: str, args: list[str], shell: Shell) -> bool:
    """Follow a command that changes the shell itself. False if this is not one."""
    operands = parse(args).operands
    match name:
        case "cd":
            folder = operands[0] if operands else shell.variables.get("HOME", UNKNOWN)
            shell.enter(shell.variables.get("OLDPWD", UNKNOWN) if folder == "-" else folder)
        case "pushd" if len(args) == 1 and not args[0].startswith(("+", "-")):
            shell.pushed += (shell.cwd,)
            shell.enter(args[0])
        case "popd" if shell.pushed and not args:
            shell.enter(shell.pushed[-1])
            shell.pushed = shell.pushed[:-1]
        case "pushd" | "popd":
            shell.pushed = ()
            shell.enter(UNKNOWN)
        case "read" | "mapfile" | "readarray" | "getopts":
            for variable in operands:
                shell.variables.pop(variable, None)
        case "printf" if args[:1] == ["-v"]:
            shell.variables.pop(parse(args, "-v").get("-v"), None)
        case _:
            return False
    return True
