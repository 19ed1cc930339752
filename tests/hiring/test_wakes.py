"""When a hired agent is due to start, with no process and no hub behind it."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from agentroom_cli.errors import CommandError
from agentroom_cli.link.ipc.calls import MayWake
from agentroom_cli.runner.agent import hired_agent
from agentroom_cli.runner.agent.hired_agent import HiredAgent
from agentroom_cli.runner.settings import Access
from agentroom_hub.protocol.hiring import Hire, HireStatus, Order, Wake

PARK = Order("1", "cy", "park", "Sam")


@pytest.fixture
def link(monkeypatch):
    monkeypatch.setattr(hired_agent, "ask_link_async", asked := AsyncMock(return_value=MayWake(True)))
    monkeypatch.setattr(HiredAgent, "membership", lambda _: "its membership")
    return asked


@pytest.fixture
def hire(tmp_path, request):
    settings = SimpleNamespace(access=Access("all"), trusts="Sam".__eq__)
    machine = SimpleNamespace(
        settings=settings,
        folder=SimpleNamespace(agents=tmp_path),
        has_news=asyncio.Event(),
        say=print,
        acted_at={},
    )

    def take_up(**more):
        known = {"name": "cy", "key": "ab", "runner": "", "hired_by": "Sam", "host": "", "model": ""}
        agent = HiredAgent(machine, Hire(**known | {"allow": "all", "task": None} | more))
        request.addfinalizer(agent.log.close)
        return agent

    return take_up


@pytest.fixture
def parked(hire, link):
    agent = hire()
    agent.status.started = True
    agent.park()
    return agent


def wakes(agent, **messages):
    agent.note_wakes([Wake("cy", message, person, True) for person, message in messages.items()])
    asyncio.run(agent.wake_if_due())
    return agent.is_due


def test_an_outsiders_unread_request_makes_a_turn_theirs_also_after_a_stop(parked):
    assert not wakes(parked, Kim=1)
    parked.take([Order("1", "cy", "stop", "Sam")])
    assert wakes(parked, Kim=1, Sam=2)
    assert not parked.record.prompts[0].trusted


def test_a_wake_outlasts_a_link_that_fails(parked, link):
    link.side_effect = [CommandError("The link did not start."), MayWake(True)]
    with pytest.raises(CommandError):
        wakes(parked, Sam=1)
    assert wakes(parked, Sam=1)


def test_a_wake_gives_way_to_an_order_that_comes_while_the_link_is_asked(parked, link):
    link.side_effect = lambda *_: parked.take([PARK]) or MayWake(True)
    assert not wakes(parked, Sam=1)


def test_a_restored_hubs_lower_numbers_still_wake(parked):
    assert wakes(parked, Sam=90)
    parked.take([PARK])
    assert not wakes(parked, Sam=90)
    assert not wakes(parked)
    assert wakes(parked, Sam=40)


def test_one_that_a_restored_hub_brings_back_does_not_start_its_task_again(hire):
    agent = hire(task=1, status=HireStatus(state="idle", started=True, worktree="/gone"))
    assert (agent.is_due, agent.status.state) == (False, "failed")
    agent.take([Order("1", "cy", "retry", "Sam")])
    assert agent.is_due


def test_its_task_outlasts_a_crash_just_after_its_folder_was_made(hire, tmp_path):
    (tmp_path / "ab").mkdir()
    assert "task #1" in hire(task=1).record.prompts[0].text
