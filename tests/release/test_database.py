"""What a release's hub stored opens whole in today's."""

import json
import uuid

from tests.release.comparing import lost
from tests.release.tour import Tour
from tests.support.room import Member, Room, http, post, refused


def read_everything(tour):
    """Only what reading does not change."""
    sam, bob, events = tour.sam, tour.bob, tour.events()

    def ids(noun):
        return sorted({event[noun]["id"] for event in events if event.get(noun)})

    found = {
        "events": events,
        "snapshots": [each.snapshot() for each in (sam, tour.ada, bob, tour.cy)],
        "tasks": [sam.list_tasks(id=id) for id in ids("task")],
        "proposals": [[sam.get_proposal(id=id), sam.get_proposed_text(id=id)] for id in ids("proposal")],
        "decisions": [sam.list_decisions(id=id) for id in ids("decision")],
        "consults": [sam.get_consult(id=id) for id in ids("consult")],
        "messages": [sam.read_inbox(id=id) for id in ids("message")],
        "versions": [sam.get_contract(doc="models", version=version) for version in (1, 2)],
        "lists": [sam.list_leases(), sam.list_projects(), sam.list_access(), sam.get_contract()],
        "drift": [bob.get_drift(), bob.get_drift(doc="models")],
        "code": sam.invite()["code"],
    }
    for snapshot in found["snapshots"]:
        snapshot["presence"] = {each["name"]: [each["turn"], each["doing"]] for each in snapshot["presence"]}
    return found


def search(tour):
    """By record, since today's search also finds, and shows, more of a record than the release's did."""
    return {
        f"{query} {hit['kind']} {hit['id']}": hit | {"excerpt": hit["excerpt"].split(" · ")[0][:20]}
        for query in ("pears", "cents", "web")
        for hit in tour.sam.search_room(query=query)["hits"]
    }


def export(machine, build):
    exported = json.loads(machine.run(build.agentroom, "export", "--json").stdout)
    del exported["presence"]
    return exported


def test_a_room_with_every_kind_of_record_reads_the_same_and_carries_on(release, today, start_hub, machine):
    hub = start_hub(program=release.agentroom)
    tour = Tour(hub)
    room, ada, bob = tour.room, tour.ada, tour.bob
    key = str(uuid.uuid4())

    def send_once(path, secret, **arguments):
        headers = {"Idempotency-Key": key} | ({"Authorization": f"Bearer {secret}"} if secret else {})
        return http.post(f"{hub.url}/api/{path}", json=arguments, headers=headers).raise_for_status().json()

    created = send_once("create_task", ada.member.secret, title="Once", paths=["once/"])
    founded = send_once("rooms", None, name="Once", you="Sam")
    machine.git("init", "shop")
    joining = ("--hub", hub.url, "--pair", room.sam.pair()["code"], "--name", "reader", "--agent", "other")
    machine.run(release.agentroom, "join", *joining, cwd=machine.home / "shop")
    machine.end_links()
    tables = [name for (name,) in room.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]

    def counts():
        return {table: room.sql(f"SELECT count(*) FROM {table}")[0][0] for table in tables}

    hits = search(tour)
    before, exported, rows = read_everything(tour), export(machine, release), counts()
    assert [table for table in tables if not rows[table]] == [], "Extend the tour to fill these."

    hub.stop()
    hub.command[0] = today.agentroom
    hub.start()

    # A permission prompt lapses within seconds by design.
    assert [table for table, count in counts().items() if count < rows[table] and table != "approvals"] == []
    assert list(lost(before, read_everything(tour))) == []
    assert hits
    assert list(lost(hits, search(tour))) == []
    assert list(lost(exported, export(machine, today))) == []

    assert (
        list(lost(created, send_once("create_task", ada.member.secret, title="Once", paths=["once/"]))) == []
    )
    assert send_once("rooms", None, name="Once", you="Sam")["room"]["id"] == founded["room"]["id"]
    assert room.sam.head()["seq"] == len(before["events"])
    assert ada.create_task(title="Next")["id"] == created["id"] + 1

    cookie = {"Cookie": f"room_{room.id}={tour.sams_browser.member.secret}"}
    assert "make pears" in http.get(f"{hub.url}/room/{room.id}", headers=cookie).text
    assert Member(hub.url, "Kim", None, tour.kim.member.link).in_browser().snapshot()["you"] == "Kim"
    join = f"{hub.url}/api/join"
    assert post(join, pair=tour.pairing_code)["you"] == "Kim"
    assert post(join, ticket=tour.tickets["Ann"])["name"] == "Ann-agent"
    assert post(join, ticket=tour.tickets["Max"])["room_name"] == "Pear shop"

    # The rest is kept in no record that a read gives.
    assert "Weigh the pears" in bob.member.inbox()
    bob.ack(ids=[tour.open_request], note="Fine")
    with refused("leased", match="ada"):
        bob.claim_paths(paths=["web/cart.js"])
    bob.claim_edit(files=["package.json"])
    assert "package.json" in bob.member.inbox()
    ada.release_paths(paths=["README.md"])
    assert "README.md" in bob.member.inbox()
    ada.update_task(id=tour.cart_task, status="done")
    assert "Pay for pears" in bob.member.inbox()
    assert hub.failed_chores() == []


def test_an_embedded_database_is_found_and_its_backup_restores(release, today, start_hub, machine):
    hub = start_hub(program=release.agentroom, DATABASE_URL=None, HOME=machine.home)
    sam = Room(hub).sam
    sam.create_task(title="Sell pears")
    before = sam.list_events()
    machine.run(release.agentroom, "hub", "backup", "rooms.backup")
    hub.stop()

    hub.command[0] = today.agentroom
    hub.start()
    assert list(lost(before, sam.list_events())) == []
    hub.stop()

    elsewhere = ["--data-dir", machine.home / "restored"]
    machine.run(today.agentroom, "hub", "restore", "rooms.backup", *elsewhere)
    hub.command += elsewhere
    hub.start()
    assert list(lost(before, sam.list_events())) == []
