"""Tells the room and the agent's person when its edits may not be checked, and when they are again."""

from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.link.hub.connection import Connection
from agentroom_cli.link.hub.outbox import Outbox
from agentroom_cli.link.ipc.calls import AgentCall, ExpectHooks, HooksChecked, UseTool
from agentroom_cli.link.part import Answer, Part
from agentroom_cli.link.session.sessions import Sessions
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.records import Guarded

_NO_HOOKS = "The host calls the room's tools but runs no hooks. Restart it, and run `agentroom doctor`."
_HIRED_WITHOUT_HOOKS = "Its host has run no hooks of ours, so only its commits are checked."


class GuardReport(Part):
    def __init__(self, connection: Connection, outbox: Outbox, sessions: Sessions, host: Adapter) -> None:
        self._connection = connection
        self._outbox = outbox
        self._sessions = sessions
        self._guarded: Guarded = "before" if host.has_hooks else ""
        self._install_problem = ""
        self._hook_problem = ""
        # None until the hub has said what it was last told.
        self._reported: str | None = None
        self._warned: set[tuple[str, str]] = set()

    @property
    def _problem(self) -> str:
        return self._install_problem or self._hook_problem

    def note_install(self, problem: str) -> None:
        self._install_problem = quoting.shorten(problem, limits.DECISION_CHARACTERS)
        self._report()

    def on_connect(self) -> None:
        if self._reported is None:
            replica = self._connection.replica
            self._reported = replica.agents.get(replica.me, replica.agent).unguarded
        self._report_guarded()

    async def answer_call(self, call: AgentCall) -> Answer | None:
        if isinstance(call, ExpectHooks):
            self._hook_problem = "" if self._sessions or call.instead else _HIRED_WITHOUT_HOOKS
            self._guarded = call.instead or self._guarded
            self._report()
            self._report_guarded()
            return Answer(HooksChecked())
        # Only a host that has hooks names its call, and one of them should have come just before.
        if isinstance(call, UseTool) and call.call and not self._sessions:
            self._hook_problem = _NO_HOOKS
            self._report()
        return None

    def after_hook(self, hook: HookEvent, reply: Reply) -> None:
        self._hook_problem = ""
        is_new = self._problem and (hook.session, self._problem) not in self._warned
        if is_new and hook.kind in ("start", "prompt", "before_tool") and not reply.warning:
            self._warned.add((hook.session, self._problem))
            reply.warning = f"agentroom: edits may not be checked. {self._problem}"

    def _report_guarded(self) -> None:
        """In a call of its own, which an older hub refuses without losing a problem."""
        replica = self._connection.replica
        if self._reported is not None and self._guarded not in ("", replica.agent.first_guard):
            self._outbox.post(ops.REPORT_GUARDS, takes.ReportGuards(self._reported, self._guarded))

    def _report(self) -> None:
        if self._reported not in (None, self._problem):
            self._reported = self._problem
            self._outbox.post(ops.REPORT_GUARDS, takes.ReportGuards(self._problem))
