"""A host that the hub has never heard of needs no change to it."""

import pytest

from agentroom_hub.protocol.records import split_host
from tests.support.room import http, post, refused


def hosts(room):
    return {agent["name"]: (agent["host"], agent["other_host"]) for agent in room.sam.snapshot()["agents"]}


@pytest.mark.parametrize(
    ("name", "travels_as", "shown"),
    [
        ("new-host", ("other", "new-host"), " · New Host"),
        ("claude-code", ("claude-code", ""), " · Claude Code"),
        ("other", ("other", ""), ""),
    ],
)
def test_any_host_is_named_to_people_and_models_while_host_keeps_a_released_value(
    room, name, travels_as, shown
):
    host, other_host = split_host(name)
    ada = room.sam.bring("ada", host, other_host=other_host)
    assert hosts(room) == {"ada": travels_as}
    assert f"- ada: {name}, " in ada.briefing()["text"]
    cookie = {"Cookie": f"room_{room.id}={room.sam.in_browser().secret}"}
    page = http.get(f"{room.hub.url}/room/{room.id}/agents/ada", headers=cookie).text
    guarded = "before an edit" if name == "claude-code" else "only at commit"
    assert f"Sam's agent{shown} · guarded {guarded} </p>" in " ".join(page.split())


def test_a_new_host_comes_through_the_waiting_room(room):
    room.sam.update_room(waiting_room=True)
    join = f"{room.hub.url}/api/join"
    ticket = post(join, code=room.code, you="Kim", name="bob", agent="other", other_host="new-host")["ticket"]
    room.sam.admit(name="Kim")
    post(join, ticket=ticket)
    assert hosts(room) == {"bob": ("other", "new-host")}


@pytest.mark.parametrize(
    ("host", "other_host"), [("codex", "new-host"), ("other", "<b>"), ("other", "a" * 33)]
)
def test_a_hosts_name_is_one_plain_word_and_goes_only_with_other(room, host, other_host):
    with refused("invalid", "other_host"):
        room.sam.bring("ada", host, other_host=other_host)
