import pytest

from tests.support.room import http, post, refused


@pytest.fixture
def door(room):
    room.sam.update_room(waiting_room=True)
    return f"{room.hub.url}/api/join"


def people(room):
    return [person["name"] for person in room.sam.snapshot()["people"]]


def test_a_newcomer_gets_nothing_but_a_ticket_until_the_owner_lets_them_in(room, door):
    knocked = http.post(door, json={"code": room.code, "you": "Lee", "name": "lee-codex", "agent": "codex"})
    assert (knocked.status_code, knocked.json().keys()) == (
        202,
        {"ticket", "room_name", "room_id", "you", "seq"},
    )
    ticket = knocked.json()["ticket"]
    assert http.post(door, json={"ticket": ticket}).status_code == 202
    assert people(room) == ["Sam"]
    with refused("unauthorized"):
        post(f"{room.hub.url}/api/snapshot", ticket)

    room.sam.admit(name=" lee ")
    seated = post(door, ticket=ticket)
    assert post(f"{room.hub.url}/api/snapshot", seated["token"])["you"] == "lee-codex"


def test_those_already_seated_do_not_wait(room, door):
    assert "token" in post(door, code=room.code, seat=room.sam.secret, name="one")
    assert "seat" in post(door, pair=room.sam.pair()["code"])


def test_one_who_is_turned_away_or_later_removed_has_a_useless_ticket(room, door):
    first = post(door, code=room.code, you="Lee")["ticket"]
    room.sam.remove(name="Lee")
    second = post(door, code=room.code, you="Lee")["ticket"]
    room.sam.admit(name="Lee")
    room.sam.remove(name="Lee")
    for ticket, why in ((first, "turned you away"), (second, "since been removed")):
        with refused("forbidden", why):
            post(door, ticket=ticket)


def test_two_people_cannot_wait_under_one_name_but_one_who_gave_up_can_come_back(room, door):
    ticket = post(door, code=room.code, you="Lee")["ticket"]
    with refused("name_taken", "already waiting"):
        post(door, code=room.code, you="LEE")
    post(door, ticket=ticket, give_up=True)
    with refused("not_found", "Waiting: nobody"):
        room.sam.admit(name="Lee")
    assert "ticket" in post(door, code=room.code, you="Lee")


def test_turning_the_waiting_room_off_lets_in_those_who_wait(room, door):
    ticket = post(door, code=room.code, you="Lee")["ticket"]
    room.sam.update_room(waiting_room=False)
    assert post(door, ticket=ticket)["you"] == "Lee"
