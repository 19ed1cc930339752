"""`agentroom watch`."""

import random
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from websockets.exceptions import WebSocketException

from agentroom_cli import hub_api
from agentroom_cli.commands.person import USUAL, Options
from agentroom_cli.hub_api import HubAway
from agentroom_cli.identity.select import persons_seat
from agentroom_cli.terminal import feed
from agentroom_cli.terminal.output import exit_when_unread, show
from agentroom_hub.protocol import operations
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.events import Event, Frame
from agentroom_hub.protocol.frames import Reset, read_frame

_RECENT_EVENTS = 50


def watch(*, options: Options = USUAL) -> None:
    exit_when_unread()
    with suppress(KeyboardInterrupt):
        for data, frame in _follow(options):
            lines = feed.lines(frame)
            if options.json or lines:
                show(msgspec.Raw(data), "\n".join(lines), as_json=options.json)


def _follow(options: Options) -> Iterator[tuple[bytes, Frame]]:
    """Ends only by raising, when the hub no longer knows the seat."""
    hub, seat = persons_seat(options.name, options.room)
    snapshot = options.call(operations.SNAPSHOT, Nothing())
    epoch, after = snapshot.epoch, max(snapshot.seq - _RECENT_EVENTS, 0)
    failures = 0
    while True:
        with (
            suppress(OSError, WebSocketException),
            hub_api.socket(hub, seat.secret, f"?after={after}&epoch={epoch}") as socket,
        ):
            if failures:
                print("Connected again.", file=sys.stderr)
            failures = 0
            while not isinstance(frame := read_frame(data := socket.recv(decode=False)), Reset):
                if isinstance(frame, Event):
                    after = frame.seq
                yield data, frame
        # A closed socket does not say whether the seat and our position still hold. This does.
        with suppress(HubAway, Refusal):
            snapshot = options.call(operations.SNAPSHOT, Nothing(), seconds=5)
            if snapshot.epoch != epoch or snapshot.seq < after:
                print("The hub's database was restored. Going on from there.", file=sys.stderr)
                epoch, after = snapshot.epoch, snapshot.seq
        if not failures:
            print("The connection to the hub is lost. Trying again.", file=sys.stderr)
        failures += 1
        time.sleep(random.uniform(0.5, 1) * min(0.2 * failures, 5))
