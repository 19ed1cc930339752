"""The limits that an operator can change, on one hub where each is set low."""

from functools import partial

import pytest

from agentroom_hub.settings import CannotStart, Settings
from tests.support.hubs import running_hubs
from tests.support.room import Room, refused

LONG = "word " * 6000


@pytest.fixture(scope="module")
def hub(tmp_path_factory, new_database):
    limits = {"HUB_MAX_AGENT_LEASES": 3, "HUB_MAX_ROOM_LEASES": 5, "HUB_MAX_ROOM_MIB": 3}
    limits |= {"HUB_MAX_READ_MIB": 1, "HUB_MIB_PER_MINUTE": 2}
    with running_hubs(1, tmp_path_factory, DATABASE_URL=new_database(), **limits) as (hub,):
        yield hub


def test_leases_are_limited_for_an_agent_and_for_a_room(ada, bob):
    ada.claim_paths(paths=["a", "b", "c"])
    with refused("too_large", "An agent can hold 3 leases.*HUB_MAX_AGENT_LEASES"):
        ada.claim_edit(files=["d"])
    with refused("too_large", "A room can have 5 leases.*HUB_MAX_ROOM_LEASES"):
        bob.claim_paths(paths=["x", "y", "z"])
    bob.claim_paths(paths=["x", "y"])
    with refused("leased"):
        ada.claim_edit(files=["x"])
    ada.claim_edit(files=["a"])
    ada.release_paths(paths=["a"])
    ada.claim_edit(files=["d"])
    assert sorted(ada.held()) == ["b", "c", "d", "x", "y"]


def test_lending_files_counts_against_the_rooms_limit_alone(ada, bob):
    ada.claim_paths(paths=["web/"])
    ada.release_paths(paths=["web/a", "web/b", "web/c", "web/d"], to="bob")
    with refused("too_large", "A room can have 5 leases"):
        ada.release_paths(paths=["web/e"], to="bob")
    assert len(ada.held()) == 5


def test_a_full_room_takes_no_more_text_but_work_can_be_finished(room, ada):
    ada.create_task(title="Last", paths=["a"])
    with refused("too_large", "can store 3 MiB.*HUB_MAX_ROOM_MIB"):
        for _ in range(60):
            ada.send_message(text=LONG)
    ada.claim_task(id=1)
    ada.update_task(id=1, status="done")
    room.sam.pause()
    assert room.sam.list_tasks()["tasks"][0]["status"] == "done"


def test_a_list_that_is_too_large_is_refused_and_can_be_read_in_parts(ada):
    for number in range(36):
        ada.create_task(title=f"Task {number}", description=LONG)
    for read in (ada.list_tasks, ada.snapshot):
        with refused("too_large", "1 MiB.*`limit`.*HUB_MAX_READ_MIB"):
            read()
    assert [task["id"] for task in ada.list_tasks(offset=30, limit=2)["tasks"]] == [31, 32]
    ada.claim_task(id=7)
    assert [task["id"] for task in ada.brief_snapshot()["tasks"]] == [7]


def test_a_writer_who_sends_too_much_text_is_slowed_and_can_still_claim(ada, bob):
    propose = partial(ada.propose_contract_change, doc="a", reason="B", content="x" * 500_000, base_version=1)
    for _ in range(5):
        with refused("not_found"):
            propose()
    with refused("rate_limited", "2 MiB written a minute.*HUB_MIB_PER_MINUTE"):
        propose()
    ada.claim_edit(files=["a"])
    bob.send_message(text=LONG)


def test_rooms_are_limited_in_all_and_for_each_minute(start_hub):
    hub = start_hub(HUB_MAX_ROOMS=2, HUB_ROOMS_PER_MINUTE=3)
    Room(hub), Room(hub)
    with refused("too_large", "can have 2 rooms.*HUB_MAX_ROOMS"):
        Room(hub)
    with refused("rate_limited", "3 new rooms a minute.*HUB_ROOMS_PER_MINUTE"):
        Room(hub)


def test_a_limit_must_be_a_whole_number():
    assert Settings.read({}).quotas.max_agent_leases >= 5000
    with pytest.raises(CannotStart, match="HUB_MAX_ROOMS is 'many'"):
        Settings.read({"HUB_MAX_ROOMS": "many"})
