"""All that the rest of the client knows of a host. The defaults describe a host that has no hooks."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from agentroom_cli.conversations.transcript import Item
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.acp_setup import AcpSetup
from agentroom_cli.hosts.connectors import Connectors
from agentroom_cli.hosts.events import HookEvent, HookKind, HookOutput, Reply, Terminal
from agentroom_cli.install.target import HostSetup, Target


class Adapter(HostSetup):
    title = ""
    # The command that starts the host, if it has one that we know.
    program = ""
    # The oldest version with which the guards are known to hold. Empty if no real one has been tried.
    tested_version = ""
    # `up` says so when it is missing, and `join` takes it before any other that is installed.
    is_usual = False
    # In its person's terminal: whether it can be woken, and whether the page can answer its prompts.
    # The docs' table and the tests of real hosts are held to these.
    can_be_woken = False
    takes_page_answers = False
    # It switches git's hooks off for the commands that it runs, and so the commit check too.
    skips_git_hooks = False
    # Without one, a session starts at its first prompt.
    has_start_hook = True
    # For a host that drops what is said before a tool call: the hooks whose answers do reach its model.
    context_only_at: tuple[HookKind, ...] = ()
    # For a host that also runs another host's hooks: a variable that it gives to every hook.
    hook_variable = ""
    also_runs_hooks_of: tuple[str, ...] = ()
    # The settings files that run our hooks and tools, from a worktree's root. No agent may edit them.
    settings_files: tuple[str, ...] = ()
    # The key in an MCP call's `_meta` that holds the id which the call's hook was given.
    call_id_key = ""
    # Whether its MCP servers get the user's whole environment.
    passes_environment = False
    # Whether other people's words can go with the nudge that continues a turn.
    shows_context_at_stop = False
    # The variables of a hook's environment that waking needs.
    wakes_with: tuple[str, ...] = ()
    # The file of instructions that it reads at a worktree's root.
    instructions_file = "AGENTS.md"
    # None if its settings for MCP servers are not known.
    connectors: Connectors | None = None

    @property
    def caveat(self) -> str:
        if self.has_hooks and not self.tested_version:
            return f"Support for {self.title} is built from its docs, and not tried with the real program."
        return ""

    def acp(self, target: Target) -> AcpSetup | None:
        """None for a host that cannot be hired."""
        return None

    def payer(self) -> str:
        """What pays for its model, in a few words. Empty if it is not signed in."""
        return f"the account that `{self.program}` is signed in to"

    def read_transcript(self, line: bytes) -> list[Item]:
        return []

    def read(self, data: bytes, environment: Mapping[str, str]) -> HookEvent | None:
        """None for an event that we do not use, and for input that is no event at all."""
        return None

    def write(self, hook: HookEvent, reply: Reply) -> HookOutput:
        return HookOutput()

    def is_aside(self, hook: HookEvent) -> bool:
        """Whether it is from a session that a hired agent's adapter has opened for itself."""
        return False

    def terminal(self, hook: HookEvent, earlier: Terminal | None) -> Terminal:
        kept = {name: hook.environment[name] for name in self.wakes_with if name in hook.environment}
        return Terminal(hook.session, hook.transcript, kept)

    def is_attended(self, terminal: Terminal) -> bool:
        """False for a headless run, which ends with its turn and must not be woken."""
        return False

    def stopped_silently(self, terminal: Terminal) -> bool:
        """Whether the turn has ended in a way that runs no hook."""
        return False

    def wake_command(self, terminal: Terminal, nudge: str) -> list[str] | None:
        """None for a host that is woken by a write to the wake file."""
        return None

    def approval_seconds(self, hook: HookEvent) -> int:
        """How long a permission prompt waits for the page. Most terminals show nothing meanwhile."""
        return 60

    def watch_for_start(self, prompt: HookEvent) -> Callable[[], bool]:
        """For a terminal that asks meanwhile: a function that tells whether the call has begun to run."""
        return lambda: False

    def user_settings(self, target: Target) -> list[Path]:
        """The files that `settings_problems` reads, whether or not they exist."""
        return []

    def settings_problems(self, target: Target) -> Iterable[CommandError]:
        """Each reason in the host's settings why it would skip our hooks. It only reads files."""
        return ()

    def trust_problems(self, target: Target) -> Iterable[CommandError]:
        """The further reasons, which it may take the host's own program to tell."""
        return ()
