"""`agentroom demo`."""

import asyncio
import signal
import sys
from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter, validators

from agentroom_cli import hub_api
from agentroom_cli.demo import story
from agentroom_cli.demo.environment import DemoEnvironment, demo_environment
from agentroom_cli.demo.scripted_agent import ScriptedAgent
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.results import Founded, Seated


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
        print("Starting a throw-away hub…", flush=True)
        _run(demo, demo.start_hub(port), pace)


def _run(demo: DemoEnvironment, hub: str, pace: float) -> None:
    room = hub_api.post(hub, "rooms", takes.CreateRoom(name="Demo shop", you="Visitor"), Founded)
    teammate = hub_api.post(hub, "join", takes.Join(code=room.code, you="Scripted teammate"), Seated)
    print(
        f"Open {room.link}\nThe agents are scripted: no model runs. Ctrl-C ends the demo and deletes it.",
        flush=True,
    )
    if sys.stdout.isatty():
        demo.open_in_browser(room.link)

    def bring(name: str, seat: str, part: str) -> ScriptedAgent:
        return ScriptedAgent(
            demo.bring(name, hub, hub_api.call(hub, seat, ops.PAIR, takes.Nothing()).code), part
        )

    demo.make_repository()
    api, web = (
        bring("scripted-api", room.seat, "the orders API"),
        bring("scripted-web", teammate.seat, "the checkout page"),
    )
    asyncio.run(
        story.play(
            api, web, lambda text: hub_api.call(hub, teammate.seat, ops.REQUEST, takes.Say(text)), pace
        )
    )
