"""Hires the demo's crew, follows it to its end, and then keeps the room open for the visitor."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from websockets.exceptions import WebSocketException

from agentroom_cli import hub_api
from agentroom_cli.demo import shop
from agentroom_cli.demo.environment import SCRIPTED_HOSTS, DemoEnvironment
from agentroom_cli.demo.narration import Narrator
from agentroom_cli.errors import CommandError
from agentroom_cli.terminal.output import say
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.crews import HireCrew, ReviewPlan
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.frames import read_frame
from agentroom_hub.protocol.hiring import HireAgent
from agentroom_hub.protocol.operations import Operation, R

_STEPS_TO_APPROVE = 4


@dataclass
class Story:
    demo: DemoEnvironment
    hub: str
    # The visitor's, in whose name the demo acts.
    seat: str
    pace: float
    _began_at: float = field(default_factory=time.monotonic)
    _approval: threading.Timer | None = None

    def play(self) -> None:
        """Ends only by raising."""
        before, narrator = self._call(ops.BRIEF_SNAPSHOT, Nothing()), Narrator()
        crew = self._call(ops.HIRE_CREW, HireCrew(goal=shop.GOAL, agents=SCRIPTED_HOSTS, size=2)).id
        with (
            suppress(OSError, WebSocketException),
            hub_api.socket(self.hub, self.seat, f"?after={before.seq}&epoch={before.epoch}") as socket,
        ):
            while True:
                event = read_frame(socket.recv(decode=False))
                if isinstance(event, events.Event) and (line := narrator.tell(event)):
                    self._tell(line)
                if isinstance(event, events.CrewEvent) and event.crew.id == crew:
                    self._follow(event)
        raise CommandError("The demo has lost its hub.", "Run it again.")

    def _follow(self, event: events.CrewEvent) -> None:
        match event:
            # A later plan is the visitor's doing, so they are there to approve it.
            case events.PlanSubmitted() if self._approval is None:
                seconds = _STEPS_TO_APPROVE * self.pace
                self._tell(f"If you do nothing, the demo approves it in {seconds:g} s.")
                self._approval = threading.Timer(seconds, self._approve, [event.crew.id, event.tasks])
                self._approval.daemon = True
                self._approval.start()
            case events.PlanReviewed() if self._approval:
                self._approval.cancel()
            case events.CrewEnded():
                self._show_result()

    def _approve(self, crew: int, tasks: list[int]) -> None:
        self._tell("You have not answered, so the demo approves the plan in your name.")
        try:
            self._call(ops.REVIEW_PLAN, ReviewPlan(crew, accept=True, tasks=tasks))
        except (Refusal, CommandError) as error:
            self._tell(f"It is left to you after all. {error}")

    def _show_result(self) -> None:
        log = ["git", "log", "--oneline", "main"]
        for title, command in ((" ".join(log), log), ("python -m unittest", shop.TEST)):
            say(f"\n$ {title}\n{self.demo.run(*command).stdout}")
        # A crew's agents retire with it, and a Request needs someone to answer it.
        with suppress(Refusal):
            self._call(ops.HIRE, HireAgent(name="scripted-clerk", agent=SCRIPTED_HOSTS[0]))
        say(
            f"\nThe repository is {self.demo.repository}. To do this with real agents, run `agentroom up` "
            "in yours."
        )
        say("The page stays up until Ctrl-C.")

    def _tell(self, line: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._began_at), 60)
        say(f"{minutes}:{seconds:02} {' '.join(line.split())}")

    def _call(self, operation: Operation[A, R], arguments: A) -> R:
        return hub_api.call(self.hub, self.seat, operation, arguments)
