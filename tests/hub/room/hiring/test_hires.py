"""Who may hire and steer, and what the hub keeps for a runner."""

import pytest

from agentroom_hub.protocol import limits
from tests.support.played_runner import OFFER, PlayedRunner
from tests.support.room import Member, Refused, Room, post, refused
from tests.support.waiting import until

STEERING = {
    "prompt_agent": {"text": "Go"},
    "retry_agent": {},
    "stop_agent": {},
    "park_agent": {},
    "retire_agent": {},
    "read_conversation": {},
    "read_uncommitted": {},
    "pause": {},
}


def may_do(person, agent):
    allowed = set()
    for operation in sorted(STEERING, key="retire_agent".__eq__):
        try:
            getattr(person, operation)(agent=agent, **STEERING[operation])
            allowed.add(operation)
        except Refused as refusal:
            if refusal.code != "forbidden":
                raise
    return allowed


def orders_of(runner):
    return [(each["action"], each["by"], each["text"]) for each in runner.at_hub.sync_runner()["orders"]]


def test_a_machine_is_closed_to_other_members_and_the_owner_can_only_stop_or_pause_there(room, kim):
    lee = room.seat("Lee")
    with PlayedRunner(kim) as runner:
        runner.hire("cy", worktree="/home/kim/cy")
        for outsider in (room.sam, lee):
            with refused("forbidden", "Kim's machine"):
                outsider.hire()
            assert outsider.list_agents()["agents"][0]["status"] is None
        assert may_do(lee, "cy") == set()
        assert may_do(room.sam, "cy") == {"stop_agent", "pause"}
        assert may_do(kim, "cy") == set(STEERING)


def test_a_machine_that_is_opened_to_someone_is_so_only_while_they_are_that_member(room, kim):
    with PlayedRunner(room.sam, open_to=[" KIM "]) as runner:
        name = kim.hire(text="Build it", agent="Claude Code")["name"]
        assert (name, orders_of(runner)) == ("claude-1", [("prompt", "Kim", "Build it")])
        assert room.sam.list_agents()["agents"][0]["person"] == "Sam"
        assert kim.read_conversation(agent=name)["entries"] == []

        room.sam.set_tier(person="Kim", tier="guest")
        assert may_do(kim, name) == set()
        room.sam.remove(name="Kim")
        room.code = room.sam.invite()["code"]
        assert may_do(room.seat("Kim"), name) == set()


def test_with_no_runner_hiring_is_refused_and_an_order_waits(room):
    with refused("offline", "agentroom up"):
        room.sam.hire()
    with PlayedRunner(room.sam) as runner:
        runner.hire("cy")
    until(lambda: not runner.is_online())
    for call in (room.sam.hire, lambda: room.sam.read_conversation(agent="cy")):
        with refused("offline"):
            call()
    assert "offline" in room.sam.prompt_agent(agent="cy", text="Later")["summary"]
    assert orders_of(runner) == [("prompt", "Sam", "Later")]


def test_an_order_is_given_until_it_is_taken_and_the_room_hears_only_who_gave_it(room, laptop):
    laptop.hire("cy")
    room.sam.prompt_agent(agent="cy", text="The pears are secret")
    (order,) = laptop.at_hub.sync_runner()["orders"]
    with PlayedRunner(room.sam, id="cd" * 8) as other:
        assert other.name == "laptop-2"
        assert other.at_hub.sync_runner(taken=[order["key"]])["hires"] == []
        with refused("not_found"):
            other.at_hub.seat_hire(key=laptop.key_of("cy"), tree="x")
        with refused("invalid", "laptop, laptop-2"):
            room.sam.hire()
    assert laptop.at_hub.sync_runner()["orders"] == [order]
    assert laptop.at_hub.sync_runner(taken=[order["key"]])["orders"] == []
    events = room.sam.list_events()["events"]
    assert [(each["by"], each["action"]) for each in events if "action" in each] == [("Sam", "prompt")]
    assert "secret" not in str(events)


def test_orders_that_no_runner_takes_have_a_limit(room, laptop):
    laptop.hire("cy")
    for _ in range(limits.ORDERS_FOR_AN_AGENT):
        room.sam.prompt_agent(agent="cy", text="Again")
    with refused("too_large"):
        room.sam.prompt_agent(agent="cy", text="Again")
    room.sam.retire_agent(agent="cy")


def test_the_page_cannot_raise_the_machines_mode_or_its_number_of_agents(room):
    with PlayedRunner(room.sam, max_agents=1) as runner:
        with refused("forbidden", "at most edits"):
            room.sam.hire(allow="all")
        runner.hire("cy")
        with refused("conflict", "at most 1"):
            room.sam.hire()
        runner.report("cy", "parked")
        room.sam.hire(allow="ask")


def test_a_hire_that_cannot_work_is_refused_with_its_cause_and_seats_nobody(room, ada):
    hosts = [{"name": "claude-code", "problem": "Install Node."}, {"name": "codex"}]
    ada.claim_task(id=ada.create_task(title="Taken")["id"])
    with PlayedRunner(room.sam, hosts=hosts):
        for arguments, code, cause in [
            ({"agent": "claude"}, "conflict", "Install Node"),
            ({"agent": "vim"}, "invalid", "claude-code, codex"),
            ({"name": "ADA"}, "name_taken", None),
            ({"task": 1}, "conflict", "not open"),
            ({"task": 9}, "not_found", None),
            ({"machine": "desk"}, "not_found", "desk"),
        ]:
            with refused(code, cause):
                room.sam.hire(**arguments)
        assert [each["name"] for each in room.sam.list_agents()["agents"]] == ["ada"]
        assert room.sam.hire()["name"].startswith("codex-")


def test_only_a_terminal_opens_a_runner_and_ending_it_ends_the_runner_and_its_agents_tokens(room, laptop):
    browser, cy = room.sam.in_browser(), laptop.hire("cy")
    with refused("forbidden", "terminal"):
        browser.open_runner(**OFFER)
    with refused("forbidden", "Sam's"):
        room.seat("Kim").open_runner(**OFFER)
    browser.end_other_devices()
    for call in (laptop.at_hub.sync_runner, cy.briefing):
        with refused("unauthorized"):
            call()


def test_its_agents_go_with_the_terminal_that_opened_the_runner_last(room, laptop):
    laptop.hire("cy")
    seat = post(f"{room.sam.url}/api/join", pair=room.sam.pair()["code"])["seat"]
    (later := Member(room.sam.url, "Sam", seat)).open_runner(**OFFER)
    room.sam.end_device(id=later.list_devices()["devices"][0]["id"])
    assert room.sam.list_agents()["agents"] == []


@pytest.mark.parametrize("state", ["failed", "signed out", "limit reached"])
def test_a_stuck_agent_needs_only_its_person(room, kim, laptop, state):
    laptop.hire("cy", state, detail="Its host says no.")
    (need,) = room.sam.list_needs()["needs"]
    assert state in need["text"]
    assert kim.list_needs()["needs"] == []


def test_retiring_frees_its_work_and_tells_its_person_where_the_rest_is(room, laptop, bob):
    cy = laptop.hire("cy")
    cy.claim_task(id=cy.create_task(title="API", paths=["api/"])["id"])
    room.sam.retire_agent(agent="cy")
    with refused("conflict", "being retired"):
        room.sam.prompt_agent(agent="cy", text="Wait")
    with refused("claimed"):
        bob.claim_task(id=1)
    laptop.at_hub.end_hire(key=laptop.key_of("cy"), note="Its work is under a ref.")
    bob.claim_task(id=1)
    assert "under a ref" in room.sam.list_needs()["needs"][0]["text"]


def test_a_conversation_crosses_two_hub_processes_and_reaches_no_other_socket(hubs):
    room = Room(hubs[0])
    with PlayedRunner(room.sam.via(hubs[1])) as runner, room.seat("Kim").socket() as kims:
        runner.hire("cy")
        runner.entries = [{"kind": "reply", "text": "The pears are secret"}]
        assert room.sam.read_conversation(agent="cy")["entries"][0]["text"] == "The pears are secret"
        room.sam.create_task(title="Last")
        kims.next("task.created")
    assert [frame for frame in kims.frames if frame["kind"].startswith("private")] == []
