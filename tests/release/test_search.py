"""Today's search covers what a release's hub stored, and what it still stores beside today's."""

from tests.support.room import Room
from tests.support.waiting import until


def test_what_the_released_hub_stored_before_the_migration_is_found(rollout):
    sam = rollout.tours[0].room.sam.via(rollout.new)
    notes = {
        (receipt["message"], receipt["note"])
        for event in rollout.tours[0].events()
        for receipt in event.get("receipts", [])
        if receipt["note"]
    }
    assert notes
    until(lambda: sam.search_room(query="pears")["complete"])
    for message, note in notes:
        assert ("message", message) in [
            (hit["kind"], hit["id"]) for hit in sam.search_room(query=note)["hits"]
        ]


def test_what_the_released_hub_stores_after_the_migration_is_found(rollout):
    room = Room(rollout.old)
    ada, today = room.sam.bring("ada"), room.sam.via(rollout.new)
    assert today.search_room(query="backoff")["hits"] == []
    ada.send_message(text="logic—backoff")
    ada.propose_contract_change(doc="api", reason="First", content="The “ledger” has backoff")
    assert [hit["kind"] for hit in today.search_room(query="backoff")["hits"]] == ["proposal", "message"]
