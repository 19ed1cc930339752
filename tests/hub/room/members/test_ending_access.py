import pytest

from tests.support.room import http, post, refused


def test_replacing_the_code_turns_away_those_who_wait_but_not_those_let_in(room):
    door = f"{room.hub.url}/api/join"
    room.sam.update_room(waiting_room=True)
    waiting, admitted = (post(door, code=room.code, you=name)["ticket"] for name in ("Lee", "Ann"))
    room.sam.admit(name="Ann")
    room.sam.rotate_code()
    room.sam.update_room(waiting_room=False)
    with refused("forbidden", "not let in"):
        post(door, ticket=waiting)
    assert post(door, ticket=admitted)["you"] == "Ann"


def test_demoting_says_how_to_keep_the_person_from_coming_back(room, kim):
    assert "replace the code" in room.sam.set_tier(person="Kim", tier="viewer")["summary"]
    room.sam.update_room(waiting_room=True)
    assert room.sam.set_tier(person="Kim", tier="guest")["summary"] == "Kim is now guest."


def test_a_viewers_agent_does_not_rewrite_the_projects_card(room, ada, bob):
    ada.report_project(about="The shop", branch="main")
    room.sam.set_tier(person="Kim", tier="viewer")
    bob.report_project(about="Something else", branch="other")
    (project,) = ada.list_projects()["projects"]
    assert (project["about"], project["branch"]) == ("The shop", "main")


def test_a_viewers_agent_is_not_asked_for_its_files(room, kim, bob):
    web = room.sam.bring("web", project="web")
    web.request_access(project="main", path="a.py", reason="To compare")
    room.sam.set_tier(person="Kim", tier="viewer")
    assert "bob no longer shares its clone of main" in web.inbox()
    with bob.socket(), refused("forbidden", "can only read"):
        web.read_project_file(project="main", path="a.py")

    room.sam.bring("ada")
    with bob.socket(), refused("offline", "No clone of main is online"):
        web.read_project_file(project="main", path="a.py")


def test_a_viewers_agent_says_nothing_to_the_lead_through_its_ack(room, ada, bob):
    room.sam.set_tier(person="Kim", tier="viewer")
    request = room.sam.request(text="Use cents")["id"]
    bob.inbox()
    bob.ack(ids=[request], note="Use shells")
    assert "Acknowledged: no comment" in ada.inbox()


@pytest.mark.parametrize("tier", ["viewer", "member"])
def test_leaving_ends_nobody_elses_invitation(room, tier):
    room.seat("Vic", tier).remove(name="Vic")
    assert room.sam.invite()["code"] == room.code


def test_a_newcomer_inherits_nothing_with_a_removed_persons_name(room, ada, kim):
    def create_task(person):
        headers = {"Authorization": f"Bearer {person.secret}", "Idempotency-Key": "first"}
        return http.post(f"{room.hub.url}/api/create_task", json={"title": "T"}, headers=headers).json()["id"]

    def cards(person):
        cookie = {"Cookie": f"room_{room.id}={person.in_browser().secret}"}
        return http.get(f"{room.hub.url}/room/{room.id}", headers=cookie).text.count('"dismiss"')

    ada.send_message(text="Which pears?", to="Kim")
    request, task = kim.request(text="Sell plums")["id"], create_task(kim)
    assert cards(kim) == 1
    room.sam.remove(name="Kim")
    room.code = room.sam.invite()["code"]
    newcomer = room.seat("Kim")
    assert (cards(newcomer), newcomer.inbox()) == (0, "")
    assert newcomer.read_inbox(id=request)["messages"][0]["status"] == "withdrawn"
    assert create_task(newcomer) != task


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://rebound.example:8787", 403),
        ("http://localhost.rebound.example", 403),
        ("http://127.0.0.1.rebound.example", 403),
        ("https://odd-name.trycloudflare.com", 200),
        ("http://localhost:8787", 200),
        ("http://127.0.0.1:8787", 200),
        ("http://[::1]:8787", 200),
        ("http://sams-laptop.local:8787", 200),
    ],
)
def test_a_keyless_hub_on_loopback_serves_only_local_pages_and_tunnels(room, ada, origin, status):
    headers = {
        "Host": origin.partition("://")[2],
        "Origin": origin,
        "X-Forwarded-Proto": "https",
        "Authorization": f"Bearer {ada.secret}",
        "Accept": "application/json, text/event-stream",
    }
    for path, body in (
        ("/api/rooms", {"name": "shop", "you": "Sam"}),
        ("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "ping"}),
    ):
        assert http.post(room.hub.url + path, json=body, headers=headers).status_code == status


def test_a_persons_inbox_begins_with_their_seat_and_outlasts_a_change_of_tier(room, ada, bob):
    ada.send_message(text="For the agent", to="bob")
    bob.leave()
    person = room.seat("bob")
    ada.send_message(text="For the person", to="bob")
    room.sam.set_tier(person="bob", tier="guest")
    assert person.inbox() == "For the person"
