"""The page's routes over plain HTTP: cookies, origins, forms and errors."""

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.room import Room


@pytest.fixture
def client(room):
    """Signed in as the room's owner."""
    with httpx.Client(base_url=room.hub.url, headers={"Accept": "text/html"}, trust_env=False) as client:
        client.get(room.sam.link)
        yield client


def live(room, cookies, origin=None):
    return connect(
        f"{room.hub.url.replace('http', 'ws')}/room/{room.id}/live",
        origin=origin or room.hub.url,
        additional_headers={"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())},
        proxy=None,
    )


def test_the_front_is_a_page_for_browsers_and_json_for_programs(client):
    assert "Create a room" in client.get("/").text
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
    assert client.get("/", headers={"Accept": "*/*"}).json()["service"] == "agentroom hub"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_link_sets_a_guarded_cookie_and_leaves_a_clean_address(room, client, scheme):
    response = client.get(room.sam.link, headers={"X-Forwarded-Proto": scheme})
    assert (response.status_code, response.headers["location"]) == (303, f"/room/{room.id}")
    flags = response.headers["set-cookie"].lower().split("; ")
    assert {"httponly", "samesite=lax"} <= set(flags)
    assert ("secure" in flags) == (scheme == "https")


def test_a_browser_sits_in_several_rooms_and_sees_no_other(hub, room, client):
    garden, attic = Room(hub, "garden"), Room(hub, "attic")
    client.get(garden.sam.link)
    client.cookies.set(f"room_{attic.id}", client.cookies[f"room_{room.id}"])
    listing = client.get("/room").text
    assert [f"/room/{each.id}" in listing for each in (room, garden, attic)] == [True, True, False]
    assert client.get(f"/room/{attic.id}").status_code == 401


def test_a_code_for_a_room_one_sits_in_keeps_the_seat(room, client):
    response = client.post("/room", data={"code": room.code.lower().replace("-", " "), "you": "Samuel"})
    assert response.headers["location"] == f"/room/{room.id}"
    assert [person["name"] for person in room.sam.snapshot()["people"]] == ["Sam"]


def test_a_pairing_code_brings_a_seat_to_a_browser(room, client):
    client.cookies.clear()
    response = client.post("/room", data={"code": room.sam.pair()["code"], "you": ""}, follow_redirects=True)
    assert 'data-me="Sam"' in response.text


def test_the_form_asks_for_the_admin_key_and_never_repeats_it(start_hub):
    with httpx.Client(base_url=start_hub(HUB_ADMIN_KEY="sesame").url, trust_env=False) as client:
        wrong = client.post("/room", data={"name": "shop", "you": "Sam", "key": "barley"})
        assert (wrong.status_code, "Admin key" in wrong.text, "barley" in wrong.text) == (401, True, False)
        assert client.post("/room", data={"name": "shop", "you": "Sam", "key": "sesame"}).status_code == 303


def test_forms_and_sockets_refuse_other_origins(room, client):
    head, foreign = room.sam.snapshot()["seq"], "http://elsewhere.invalid"
    for path, form in [
        (f"/room/{room.id}", {"operation": "request", "text": "Hi"}),
        ("/room", {"code": room.code, "you": "Kim"}),
    ]:
        assert client.post(path, data=form, headers={"Origin": foreign}).status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        live(room, client.cookies, foreign)
    assert room.sam.snapshot()["seq"] == head


def test_a_socket_with_no_seat_is_told_so_and_shown_nothing(room):
    with live(room, {}) as socket, pytest.raises(ConnectionClosed, match="1008"):
        socket.recv(20)


def test_every_page_is_sent_the_same_text_holding_only_what_changed(room, client):
    ada = room.sam.bring("ada")
    with live(room, client.cookies) as one, live(room, client.cookies) as two:
        assert all("opened the room" in socket.recv(20) for socket in (one, two))
        ada.send_message(text="Pears")
        first, second = (next(text for text in socket if "Pears" in text) for socket in (one, two))
    assert first == second
    assert "opened the room" not in first


def test_any_operation_can_be_a_form(room, client):
    room.sam.create_task(title="Old")
    form = {"operation": "update_task", "id": "1", "title": "42", "note": ""}
    assert client.post(f"/room/{room.id}", data=form).status_code == 200
    assert room.sam.list_tasks()["tasks"][0]["title"] == "42"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("operation=request&text=+", 400, "is empty"),
        ("operation=request&text=a%00", 400, "NUL"),
        ("operation=request&text=%ff", 400, "UTF-8"),
        ("operation=withdraw_request&id=x", 400, "must be a whole number"),
        ("operation=shout", 404, "no operation"),
        ("operation=claim_task&id=1", 403, "Only agents"),
        pytest.param("operation=request&text=" + "a" * 40_000, 413, "32 KiB", id="too long"),
    ],
)
def test_a_bad_form_is_refused_with_its_cause(room, client, body, status, cause):
    response = client.post(f"/room/{room.id}", content=body, headers={"HX-Request": "true"})
    assert response.status_code == status
    assert cause in response.text


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/nowhere", 404),
        ("/link/stale", 401),
        ("/room/unknown", 401),
        ("/room/{}/contract/none", 404),
        ("/room/{}/contract/a%00", 400),
        ("/room/{}/agents/nobody", 404),
        ("/room/{}/tasks/1/edit", 404),
        ("/room/{}/messages/1", 404),
        ("/room/{}/tasks?offset=-1", 400),
        ("/room/{}/earlier?before=x", 400),
        ("/room/{}/search?q=" + "a" * 201, 413),
        ("/room/{}/proposals/99999999999", 400),
    ],
)
def test_a_browsers_errors_are_pages(room, client, path, status):
    response = client.get(path.format(room.id))
    assert response.status_code == status
    assert response.text.startswith("<!doctype html>")


def test_a_long_diff_is_cut_in_the_feed_and_whole_on_its_own_page(room, client):
    content = "".join(f"rule {number}\n" for number in range(1000))
    room.sam.bring("ada").propose_contract_change(doc="api", reason="Rules", content=content)
    shown = [
        "rule 999" in client.get(f"/room/{room.id}{path}").text
        for path in ("", "/proposals/1", "/contract/api")
    ]
    assert shown == [False, True, True]
