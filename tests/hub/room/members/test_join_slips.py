"""Ordinary slips on the way into a room lock nobody out."""

import uuid
from functools import partial

import pytest

from agentroom_hub.protocol.codes import read_code
from tests.support.room import http, post, refused


@pytest.fixture
def join(room):
    room.sam.update_room(waiting_room=True)
    return partial(post, f"{room.hub.url}/api/join")


@pytest.mark.parametrize(
    "pasted",
    [
        "https://blue-fish-lake.example/room#K7QX-M3PA-9TRW",
        "<https://hub.example/room#k7qxm3pa9trw>. See you there",
        "https://hub.example/room#K7QX M3PA 9TRW",
        "uv tool install 'git+https://x#subdirectory=y'\r\nagentroom join --code K7QX-M3PA-9TRW --you A",
        "agentroom join --hub http://blue-fish-lake --pair='k7qx-m3pa-9trw'",
        "Pairing code: K7QX-M3PA-9TRW\nIt works once.",
    ],
)
def test_a_code_is_found_in_what_was_pasted_around_it(pasted):
    assert read_code(pasted) == "K7QX-M3PA-9TRW"


def test_turn_away_touches_neither_an_agent_nor_someone_just_let_in(room, join):
    ticket = join(code=room.code, you="Robin")["ticket"]
    robin = room.sam.bring("robin")
    with refused("name_taken", "taken meanwhile"):
        room.sam.admit(name="Robin")
    room.sam.turn_away(name=" robin ")
    with refused("forbidden", "turned you away"):
        join(ticket=ticket)

    ticket = join(code=room.code, you="Lee")["ticket"]
    room.sam.admit(name="Lee")
    for name in ("Lee", "robin"):
        with refused("not_found"):
            room.sam.turn_away(name=name)
    assert (join(ticket=ticket)["you"], robin.snapshot()["you"]) == ("Lee", "robin")


def test_an_agent_named_as_its_person_is_refused_before_the_knock(room, join):
    with refused("name_taken", "Give the agent another name"):
        join(code=room.code, you="Max", name="max", agent="codex")
    with refused("not_found", "Waiting: nobody"):
        room.sam.admit(name="Max")


def test_a_ticket_can_bring_another_agent_if_the_first_ones_name_was_taken_meanwhile(room, join):
    ticket = join(code=room.code, you="Max", name="robin", agent="codex")["ticket"]
    room.sam.bring("robin")
    room.sam.admit(name="Max")
    with refused("name_taken", "Give the agent another name"):
        join(ticket=ticket)
    assert join(ticket=ticket, name="wren", agent="codex")["name"] == "wren"


def test_a_retried_knock_gets_the_same_ticket_and_later_the_seat(room, join):
    key = {"Idempotency-Key": str(uuid.uuid4())}
    send = partial(http.post, f"{room.hub.url}/api/join", json={"code": room.code, "you": "Lee"}, headers=key)
    ticket = send().json()["ticket"]
    assert send().json()["ticket"] == ticket
    assert ticket[-48:] not in str(room.sql("SELECT * FROM knocks WHERE room = %s", room.id))
    room.sam.admit(name="Lee")
    assert send().json()["you"] == "Lee"
    assert join(ticket=ticket)["seat"]


def test_a_programs_ticket_lapses_after_three_minutes(room, join):
    ticket = join(code=room.code, you="Lee")["ticket"]
    room.sql("UPDATE knocks SET expires_at = expires_at - interval '3 minutes' WHERE room = %s", room.id)
    with refused("forbidden", "has lapsed"):
        join(ticket=ticket)


def test_a_pairing_code_given_as_a_join_code_works_once(room, join):
    code = room.sam.pair()["code"]
    assert join(code=code, you="sam")["tier"] == "owner"
    with refused("unauthorized"):
        join(code=code, you="sam")
