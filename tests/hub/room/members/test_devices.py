import uuid

import pytest
from websockets.exceptions import ConnectionClosed

from agentroom_hub.api.user_agents import device_name
from tests.support.room import Member, http, post, refused


def join(room, **arguments):
    return post(f"{room.hub.url}/api/join", **arguments)


def paired(room, person, agent):
    """A further terminal of the person, and the agent that it brings."""
    joined = join(room, pair=person.pair()["code"], name=agent, agent="other")
    return Member(room.hub.url, person.name, joined["seat"]), Member(room.hub.url, agent, joined["token"])


def id_of(device):
    (current,) = [each["id"] for each in device.list_devices()["devices"] if each["current"]]
    return current


def assert_ended(*members):
    for member in members:
        with refused("unauthorized"):
            member.head()


def test_a_person_sees_their_own_devices_with_the_agents_that_each_brought(room, ada, bob):
    browser = room.sam.in_browser()
    paired(room, browser, "cy")
    devices = browser.list_devices()["devices"]
    assert [(each["is_browser"], each["current"], each["agents"]) for each in devices] == [
        (True, True, []),
        (False, False, ["cy"]),
        (False, False, ["ada"]),
    ]
    assert all(each["name"].startswith("python-httpx") and each["created_at"] for each in devices)


def test_a_use_is_recorded(room):
    browser = room.sam.in_browser()
    room.sql("UPDATE secrets SET used_at = '2020-01-02' WHERE room = %s", room.id)
    assert room.sam.list_devices()["devices"][1]["used_at"].startswith("2020")
    browser.snapshot()
    other = room.sam.list_devices()["devices"][1]
    assert other["used_at"] >= other["created_at"]


def test_ending_a_terminal_closes_its_sockets_removes_its_agent_and_spares_the_rest(room, ada):
    terminal, cy = paired(room, room.sam, "cy")
    cy.claim_paths(paths=["src/"])
    code, link = terminal.pair()["code"], terminal.new_link()["link"]
    with terminal.socket() as its, cy.socket() as agents, room.sam.socket() as own:
        room.sam.end_device(id=id_of(terminal))
        for socket, reason in ((its, "terminal has been signed out"), (agents, "agent has been removed")):
            with pytest.raises(ConnectionClosed, match=f"1008.*{reason}"):
                socket.next("never")
        assert own.call("head")["kind"] == "result"
    assert_ended(terminal, cy)
    assert ada.held() == {}
    assert http.get(link).status_code == 401
    with refused("unauthorized"):
        join(room, pair=code)


@pytest.mark.parametrize("everywhere", [False, True])
def test_nothing_that_came_through_a_leaked_link_outlasts_ending_all(room, ada, bob, everywhere):
    stranger = room.sam.in_browser()
    terminal, cy = paired(room, stranger, "cy")
    code = stranger.pair()["code"]
    if everywhere:
        link = room.sam.new_link(replace="devices")["link"]
        assert_ended(room.sam, ada)
        back = Member(room.hub.url, "Sam", None, link).in_browser()
    else:
        (back := room.sam).end_other_devices()
        ada.head()
    assert_ended(stranger, terminal, cy)
    with refused("unauthorized"):
        join(room, pair=code)
    assert len(back.list_devices()["devices"]) == 1
    bob.head()


def test_signing_out_the_browsers_ends_pairing_codes_and_spares_terminals(room, ada):
    browser = room.sam.in_browser()
    code = browser.pair()["code"]
    room.sam.new_link(replace="browsers")
    assert_ended(browser)
    with refused("unauthorized"):
        join(room, pair=code)
    room.sam.head(), ada.head()


def test_neither_a_ticket_nor_a_retry_brings_an_ended_terminal_back(room):
    room.sam.update_room(waiting_room=True)
    ticket = join(room, code=room.code, you="Lee")["ticket"]
    room.sam.admit(name="Lee")
    lee = Member(room.hub.url, "Lee", join(room, ticket=ticket)["seat"])
    retry = {"json": {"pair": lee.pair()["code"]}, "headers": {"Idempotency-Key": str(uuid.uuid4())}}
    assert http.post(f"{room.hub.url}/api/join", **retry).status_code == 200
    lee.end_other_devices()
    assert http.post(f"{room.hub.url}/api/join", **retry).status_code == 401
    with refused("forbidden"):
        join(room, ticket=ticket)


def test_nobody_ends_anothers_device_or_their_own_last(room, kim):
    with refused("not_found"):
        room.sam.end_device(id=id_of(kim))
    with refused("conflict", "only way"):
        kim.end_device(id=id_of(kim))


def test_secrets_that_the_release_stored_are_listed_and_their_agents_go_with_the_last_terminal(room, ada):
    browser, (second, cy) = room.sam.in_browser(), paired(room, room.sam, "cy")
    first_id, second_id = id_of(room.sam), id_of(second)
    room.sql(
        "UPDATE secrets SET (device_name, created_at, used_at, terminal) = (NULL, NULL, NULL, NULL) "
        "WHERE room = %s",
        room.id,
    )
    listed = browser.list_devices()
    assert [bool(each["created_at"]) for each in listed["devices"]] == [True, False, False]
    assert listed["other_agents"] == ["ada", "cy"]
    browser.end_device(id=first_id)
    ada.head()
    browser.end_device(id=second_id)
    assert_ended(room.sam, second, ada, cy)


@pytest.mark.parametrize(
    ("user_agent", "name"),
    [
        ("Mozilla/5.0 (Windows NT 10.0) Chrome/140.0 Safari/537.36 Edg/140.0", "Edge on Windows"),
        ("Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Version/18 Safari/604", "Safari on iPhone"),
        ("Mozilla/5.0 (Linux; Android 10; K) Chrome/140.0 Mobile Safari/537.36", "Chrome on Android"),
        ("agentroom (sams-laptop)", "agentroom on sams-laptop"),
        ("curl\0" + "x" * 900, "curl" + "x" * 59),
    ],
)
def test_a_device_is_named_from_its_user_agent(user_agent, name):
    assert device_name(user_agent) == name
