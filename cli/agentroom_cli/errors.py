"""How a command fails."""


class CommandError(Exception):
    """Printed to stderr as it is. `problem` says what is wrong, and `cure` what to do about it."""

    def __init__(self, problem: str, cure: str = "") -> None:
        super().__init__(f"{problem} {cure}".rstrip())
        self.problem = problem
        self.cure = cure


class NeedsJoin(CommandError):
    """The cure ends with joining again. Whoever knows which agent is meant can name it in the command."""

    def __init__(self, problem: str, first: str = "", command: str = "agentroom join") -> None:
        super().__init__(problem, f"{first} Run `{command}`.".lstrip())
        self.first = first
