import re

import pytest

from agentroom_hub.protocol.operations import OPERATIONS
from tests.support.played_runner import OFFER
from tests.support.room import Member, Refused, Room, http, post, refused


def join(room, **arguments):
    return post(f"{room.hub.url}/api/join", **arguments)


def test_one_call_seats_a_member_and_their_agent_with_the_code_as_people_type_it(room):
    assert re.fullmatch(r"\w{4}-\w{4}-\w{4}", room.code)
    joined = join(room, code=room.code.lower().replace("-", " "), you=" Kim  Lee ", name="bob", agent="codex")
    briefing = Member(room.hub.url, "bob", joined["token"]).briefing()["text"]
    assert briefing.startswith('# Room "shop"')
    assert "- Kim Lee (member)\n  - bob: codex, online" in briefing


@pytest.mark.parametrize("name", ["SAM", "Ada", "hub"])
def test_a_taken_name_is_refused_in_any_case_and_seats_nobody(room, ada, name):
    with refused("name_taken"):
        join(room, code=room.code, you=name)
    with refused("name_taken"):
        join(room, code=room.code, you="Kim", name=name, agent="other")
    assert len(room.sam.snapshot()["people"]) == 1


def test_an_agent_joins_again_with_its_seat_keeps_its_leases_and_loses_its_old_token(room, ada):
    ada.claim_paths(paths=["src/"])
    room.sam.rotate_code()
    joined = join(room, code=room.code, seat=room.sam.secret, name="ADA", agent="codex")
    assert (joined["name"], joined["seat"], room.sam.held()) == ("ada", room.sam.secret, {"src/**": "ada"})
    with refused("unauthorized"):
        ada.briefing()


def test_a_pairing_code_brings_the_same_seat_once_and_for_ten_minutes(room):
    code = room.sam.pair()["code"]
    with refused("name_taken"):
        join(room, pair=code, name="Sam", agent="other")
    assert {"you": "Sam", "tier": "owner"}.items() <= join(room, pair=code.lower()).items()
    with refused("unauthorized"):
        join(room, pair=code)
    code = room.sam.pair()["code"]
    room.sql("UPDATE secrets SET expires_at = expires_at - interval '10 minutes' WHERE room = %s", room.id)
    with refused("unauthorized", "10 minutes"):
        join(room, pair=code)


def test_secrets_are_stored_hashed_and_each_works_only_as_what_it_is(room, ada):
    link, pairing = room.sam.link.rpartition("/")[2], room.sam.pair()["code"]
    stored = str(
        room.sql("SELECT secrets::text FROM secrets")
        + room.sql("SELECT frame FROM events WHERE room = %s", room.id)
    )
    assert not [
        secret for secret in (room.sam.secret, ada.secret, link, pairing, room.code) if secret in stored
    ]
    for secret in (link, pairing, room.code, None):
        with refused("unauthorized"):
            Member(room.hub.url, "", secret).snapshot()
    with refused("unauthorized"):
        join(room, seat=ada.secret)


def test_rooms_do_not_see_each_other(room, ada):
    ada.claim_task(id=ada.create_task(title="API", paths=["api/"])["id"])
    other = Room(room.hub).sam.bring("ada")
    with refused("not_found"):
        other.claim_task(id=1)
    assert other.held() == {}


def test_removing_a_person_removes_their_agents_frees_their_work_and_rotates_the_code(room, ada, kim, bob):
    bob.claim_task(id=bob.create_task(title="API", paths=["api/"], assignee="bob")["id"])
    bob.propose_contract_change(doc="api", reason="Carts", content="x")
    room.sam.remove(name="kim")
    for gone in (kim.snapshot, bob.snapshot, lambda: room.seat("Kim")):
        with refused("unauthorized"):
            gone()
    assert ada.get_contract()["proposals"] == []
    ada.claim_task(id=1)
    join(room, code=room.sam.invite()["code"], you="Kim")


def test_a_member_acts_only_on_their_own_agents_and_the_owner_on_all(room, ada, kim, bob):
    (lease,) = ada.claim_paths(paths=["a"])["leases"]
    for act in (
        lambda: kim.pause(agent="ada"),
        lambda: kim.release_lease(id=lease["id"]),
        lambda: kim.remove(name="ada"),
        lambda: kim.remove(name="Sam"),
    ):
        with refused("forbidden"):
            act()
    kim.pause()
    assert [agent["paused"] for agent in kim.snapshot()["agents"]] == [False, True]
    assert "has paused you" in bob.briefing()["text"]
    room.sam.resume()
    room.sam.release_lease(id=bob.claim_paths(paths=["b"])["leases"][0]["id"])
    assert re.search("resumed you.*\n.*ended your lease on `b`", bob.inbox())


def test_a_room_always_has_one_owner(room, kim):
    with refused("conflict", "needs an owner"):
        room.sam.set_tier(person="Sam", tier="member")
    with refused("conflict", "needs an owner"):
        room.sam.remove(name="Sam")
    room.sam.set_tier(person="Kim", tier="owner")
    assert [person["tier"] for person in kim.snapshot()["people"]] == ["member", "owner"]


def test_a_guest_brings_no_agent_and_those_they_had_let_go(room, kim, bob):
    bob.claim_task(id=bob.create_task(title="API", paths=["api/"])["id"])
    room.sam.set_tier(person="Kim", tier="guest")
    assert (bob.held(), bob.list_tasks()["tasks"][0]["status"]) == ({}, "open")
    with refused("forbidden"):
        kim.bring("cy")


def test_deleting_a_room_takes_its_name_and_leaves_no_row(room, ada):
    ada.propose_contract_change(doc="api", reason="Carts", content="x")
    ada.claim_edit(files=["a", "package.json"])
    room.sam.request(text="Go")
    with refused("invalid", "shop"):
        room.sam.delete_room(name="other")
    room.sam.delete_room(name="Shop")
    for (table,) in room.sql("SELECT table_name FROM information_schema.columns WHERE column_name = 'room'"):
        assert room.sql(f"SELECT * FROM {table} WHERE room = %s", room.id) == [], table


# Written out from the rules, and not read from the table that is being checked.
ANYONE = {
    "briefing",
    "read_inbox",
    "list_tasks",
    "list_leases",
    "get_contract",
    "get_proposal",
    "snapshot",
    "brief_snapshot",
    "head",
}
ANYONE |= {
    "list_decisions",
    "search_room",
    "list_events",
    "get_proposed_text",
    "list_projects",
    "list_access",
    "get_consult",
    "list_changes",
}
SHARED_WORK = {"create_task", "update_task", "review_proposal", "deprecate_document", "record_decision"}
SHARED_WORK |= {"ask_project", "close_question", "read_project_file", "read_diff", "review_change"}
VIEWER = ANYONE | {"dismiss", "pair", "new_link", "remove", "answer_access"}
VIEWER |= {"list_devices", "end_device", "end_other_devices"}
VIEWER |= {"list_needs", "list_agents", "read_conversation", "read_uncommitted", "read_browser"}
VIEWER |= {"stop_agent", "park_agent", "retire_agent"}
VIEWER |= {"list_crews", "stop_crew", "cancel_crew", "cancel_run"}
GUEST = VIEWER | {"ask"}
MEMBER = GUEST | SHARED_WORK | {"request", "withdraw_request", "pause", "resume", "release_lease", "invite"}
MEMBER |= {"review_decision", "review_consult", "end_wait"}
MEMBER |= {"hire", "prompt_agent", "retry_agent", "open_runner", "try_connectors", "switch_connector"}
MEMBER |= {"submit_change", "withdraw_change", "read_changed_files", "read_test_log", "retry_landing"}
MEMBER |= {"hire_crew", "review_plan", "extend_crew", "change_crew", "resume_crew"}
MEMBER |= {"make_playbook", "list_playbooks", "save_playbook", "delete_playbook", "run_playbook"}
MEMBER |= {"continue_run", "correct_run", "remember_allowed"}
OWNER = MEMBER | {"set_tier", "update_room", "delete_room", "rotate_code", "admit", "turn_away"}
READER = ANYONE | {"wait_for_messages", "ack", "mark_seen", "report_activity", "report_stall", "leave"}
READER |= {
    "ask_approval",
    "withdraw_approval",
    "get_drift",
    "set_baseline",
    "report_project",
    "report_worktree",
    "report_host",
    "report_hindrance",
    "report_guards",
    "answer_inquiry",
    "answer_reading",
    "report_panel",
}
LEASING = {
    "claim_task",
    "claim_paths",
    "release_paths",
    "claim_edit",
    "report_refusal",
    "report_edited",
    "hand_over",
}
BUILDER = READER | SHARED_WORK | LEASING | {"send_message", "settle_request"}
BUILDER |= {"propose_contract_change", "withdraw_proposal", "report_tests", "request_access"}
BUILDER |= {"share_consult", "renew_consult", "share_turn", "end_consult", "submit_task", "report_steps"}

EXAMPLES = {"id": 999, "ids": [999], "paths": ["a"], "files": ["a"], "accept": True, "tier": "guest"}
EXAMPLES |= {"allow": True, "seconds": 1, "passed": True, "grant": False, "release": False}
EXAMPLES |= {"advisors": [], "outcome": "failed", "folder": "20260101-000000-abcd"}
_COMMIT = "1" * 40
EXTRAS = {
    "wait_for_messages": {"seconds": 0},
    "end_device": {"id": "x"},
    "propose_contract_change": {"content": "x"},
    "hand_over": {"commit": "", "files": []},
    "open_runner": OFFER,
    "switch_connector": {"on": True},
    "seat_hire": {"key": "ab" * 8},
    "end_hire": {"key": "ab" * 8},
    "submit_change": {"work": {"branch": "b", "commit": _COMMIT, "clone": "ab" * 8, "pushed": True}},
    "read_test_log": {"key": "ab" * 8},
    "offer_draft": {"key": "ab" * 8},
    "report_checks": {"checks": 1},
    "accept_commands": {"key": "ab" * 8},
    "report_change": {"commit": _COMMIT},
    "report_base": {"run": {"key": "ab" * 8, "commit": _COMMIT, "passed": True}},
    "begin_push": {
        "commit": _COMMIT,
        "onto": _COMMIT,
        "changes": [{"id": 1, "commit": _COMMIT}],
        "to_remote": True,
    },
    "settle_push": {"commit": _COMMIT, "arrived": True},
}


def permitted(caller):
    """Calls every operation, with `leave` last, and gives those that were not forbidden."""
    schemas = http.get(f"{caller.url}/openapi.json").json()["components"]["schemas"]
    allowed = set()
    for name in sorted(OPERATIONS, key="leave".__eq__):
        required = schemas[OPERATIONS[name].arguments.__name__]["required"]
        try:
            getattr(caller, name)(
                **{each: EXAMPLES.get(each, "x") for each in required} | EXTRAS.get(name, {})
            )
        except Refused as refusal:
            if refusal.status in (401, 403):
                continue
        allowed.add(name)
    return allowed


@pytest.mark.parametrize(
    ("tier", "person_may", "agent_may"),
    [
        ("viewer", VIEWER, READER),
        ("guest", GUEST, READER),
        ("member", MEMBER, BUILDER),
        ("owner", OWNER, BUILDER),
    ],
)
def test_each_kind_of_caller_may_call_exactly_its_operations(room, kim, bob, tier, person_may, agent_may):
    room.sam.set_tier(person="Kim", tier=tier)
    assert permitted(bob) == agent_may
    assert permitted(kim) == person_may


def test_a_runner_may_call_exactly_its_operations(laptop):
    own = {"sync_runner", "seat_hire", "end_hire", "answer_reading"}
    own |= {"sync_landing", "report_change", "report_base", "begin_push", "settle_push"}
    own |= {"offer_draft", "report_checks", "report_connectors"}
    assert permitted(laptop.at_hub) == own | {"brief_snapshot", "head", "list_changes"}


def test_the_invitations_line_leaves_only_the_persons_name_to_fill_in(room):
    line = f"agentroom join --hub {room.hub.url} --code {room.code} --you YOUR_NAME"
    assert room.sam.invite()["join"] == line
