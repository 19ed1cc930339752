"""What the rigs of all hosts share."""

import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

from tests.support.agents.conversation import Conversation
from tests.support.agents.model import Model
from tests.support.agents.terminal import Terminal
from tests.support.network import is_isolated
from tests.support.processes import end
from tests.support.programs import need
from tests.support.waiting import until


class Agent(Conversation):
    """A host's binary in one clone on one machine. Make it before `agentroom join`: it writes the settings.

    A subclass supplies the host's command lines, its settings and its model's wire format.
    """

    def __init__(self, machine, clone):
        if not is_isolated():
            raise RuntimeError("Agent binaries run only in a loopback-only network namespace")
        super().__init__(self)
        machine.install(self.program, need(self.program))
        self.machine = machine
        self.clone = self.cwd = clone
        self.process = self.terminal = None
        self._id = uuid.uuid4().hex[:8]
        self.log = machine.tmp / f"agent-{self._id}.log"
        self._subagents = {}
        self.model = Model(self.model_path, self._receive)
        self.env = {"TERM": "xterm-256color", "AGENT_RIG": self._id} | self.prepare()
        machine.on_exit(self.close)

    def start(self, prompt="Carry on.", *, cwd=None, resume=False, flags=()):
        """Begin a headless run, and return the text of its first request."""
        assert self.process is None or self.has_exited(), "The last run has not finished"
        self.cwd = cwd or self.clone
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self.headless_command(prompt, resume, flags),
                cwd=self.cwd,
                env=self.machine.env | self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self.next_request()

    def follow(self, hired):
        """For a host that a runner has started, or started again. Returns the text of its next request."""
        self.process, self.screen = hired.up.process, hired.explain
        # What an ended process was asking has no reader.
        while self.arrived and self.arrived[0].events.done():
            self.arrived.popleft()
        told = self.next_request(60)
        self.cwd = hired.tree
        return told

    def open_terminal(self, *, cwd=None, flags=()):
        """Open the host's terminal interface, and wait until it takes a prompt."""
        self.cwd = cwd or self.clone
        socket = self.machine.tmp / f"tmux-{self._id}"
        self.terminal = Terminal(socket, self.terminal_command(flags), self.cwd, self.machine.env | self.env)
        self.terminal.wait_for(self.ready_sign)

    def type(self, text):
        self.terminal.type(text)

    def prompt(self, text="Carry on."):
        """Type a prompt into the terminal, and return the text of the request that it causes."""
        self.type(text)
        return self.next_request()

    def finish(self, text="Done."):
        """Close the turn. Returns None if it ended, or what the model is told if it was continued."""
        turns = self.ended_turns() if self.terminal else 0
        super().finish(text)

        def ended():
            return self.has_exited() or (self.terminal and self.ended_turns() > turns)

        until(lambda: self.arrived or ended(), 40, self.screen)
        if not ended():
            return self.next_request()
        assert self.terminal or self.process.returncode == 0, self.screen()
        return None

    def start_subagent(self, **options):
        """Delegate, and return the subagent's Conversation. Both then have a request pending."""
        task = f"Subtask {uuid.uuid4().hex}"
        subagent = self._subagents[task] = Conversation(self)
        self.do(lambda agent: agent.spell_delegate(task, **options))
        subagent.next_request()
        return subagent

    def screen(self):
        """The terminal's screen, or what a headless run has printed."""
        return self.terminal.screen() if self.terminal else self.log.read_text()

    def has_exited(self):
        return self.terminal.has_exited() if self.terminal else self.process.poll() is not None

    def ended_turns(self):
        """By the host's own transcripts: a screen does not tell an ended turn from a running Stop hook."""
        return sum(
            file.read_bytes().count(self.turn_end) for file in self.machine.home.glob(self.transcripts)
        )

    def close(self):
        if self.terminal:
            self.terminal.close()
        while pids := self._descendants():
            for pid in pids:
                end(pid)
        if self.process:
            self.process.wait()
        self.model.close()

    def _descendants(self):
        """Daemons leave the process tree, but they keep the variable that marks them as this rig's."""
        pids = []
        for file in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if f"AGENT_RIG={self._id}".encode() in file.read_bytes():
                    pids.append(int(file.parent.name))
        return pids

    def _receive(self, request):
        if self.is_aside(request.body):
            request.events.set_result(self.stream(request.body, self.spell_say("Shop")))
            return
        prompts = self.prompts(request.body)
        subagents = (subagent for task, subagent in self._subagents.items() if task in prompts)
        next(subagents, self).arrived.append(request)
