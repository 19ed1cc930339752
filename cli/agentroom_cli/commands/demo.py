"""`agentroom demo`."""

import signal
import sys
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter, validators

from agentroom_cli import hub_api
from agentroom_cli.demo.environment import demo_environment
from agentroom_cli.demo.story import Story
from agentroom_cli.terminal.output import say
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.results import Founded


def demo(
    *, port: int = 0, pace: Annotated[float, Parameter(validator=validators.Number(gte=0.1))] = 2
) -> None:
    """
    Args:
        port: The port of its hub. Without it, any that is free.
        pace: Seconds between the agents' steps.
    """
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with suppress(KeyboardInterrupt), demo_environment() as demo:
        say("Starting a throw-away hub…")
        demo.make_repository()
        hub = demo.start_hub(port)
        room = hub_api.post(hub, "rooms", takes.CreateRoom(name="Demo shop", you="Visitor"), Founded)
        say(f"Open {room.link}")
        say("The agents are scripted: no model runs. Git, the tests and the merge queue are real.")
        say("Ctrl-C ends the demo and deletes it.")
        if sys.stdout.isatty():
            demo.open_in_browser(room.link)
        demo.start_runner(hub, hub_api.call(hub, room.seat, ops.PAIR, takes.Nothing()).code, pace)
        Story(demo, hub, room.seat, pace).play()
