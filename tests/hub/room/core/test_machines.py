"""Asking machines, with a query and a reply that the hub has never heard of."""

import asyncio
from contextlib import contextmanager
from types import SimpleNamespace

import msgspec
import pytest

from agentroom_cli.waiting import within
from agentroom_hub.protocol.frames import MachineQuery, MachineReply
from agentroom_hub.room.core import machines

ACT = SimpleNamespace(room=SimpleNamespace(id="room"), head=0)
FOREVER = 3600


class ShowLog(MachineQuery, tag="show_log"):
    runner: str
    key: str
    machine = property(lambda self: self.runner)


class Log(MachineReply, tag="log"):
    runner: str
    key: str
    text: str
    machine = property(lambda self: self.runner)
    query_key = property(lambda self: self.key)


class Runners:
    """A broker that answers the queries with `reply(key)`."""

    def __init__(self, reply):
        self.reply, self.on_frame = reply, None

    @contextmanager
    def subscribe(self, room, head, on_frame):
        self.on_frame = on_frame
        yield
        self.on_frame = None

    def publish(self, room, frames):
        for frame in self.reply(msgspec.json.decode(frames[0], type=ShowLog).key):
            self.on_frame(frame)


def logs(reply, **options):
    broker = Runners(reply)
    asking = machines.ask(broker, ACT, lambda key: [ShowLog("a", key), ShowLog("b", key)], Log, **options)
    found = asyncio.run(within(asking, 20))
    assert broker.on_frame is None
    return [each.text for each in found]


def test_it_ends_when_all_have_replied_and_keeps_the_order_of_asking():
    assert logs(lambda key: [Log("b", key, "2"), Log("a", key, "1")], seconds=FOREVER) == ["1", "2"]


def test_a_reply_from_another_machine_or_to_another_query_is_ignored():
    def reply(key):
        return [Log("c", key, "not asked"), Log("a", "old", "stale"), ShowLog("a", key), Log("b", key, "2")]

    assert logs(reply, seconds=0.05) == ["2"]


@pytest.mark.parametrize(("seconds", "straggler_seconds"), [(FOREVER, 0.05), (0.05, FOREVER)])
def test_a_useful_reply_shortens_the_wait_and_never_lengthens_it(monkeypatch, seconds, straggler_seconds):
    monkeypatch.setattr(machines, "_STRAGGLER_SECONDS", straggler_seconds)
    assert logs(lambda key: [Log("a", key, "1")], seconds=seconds, is_useful=lambda _: True) == ["1"]
