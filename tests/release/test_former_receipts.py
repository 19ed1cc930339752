"""A release's hub deleted an agent's acknowledgements with it. Today's has them again."""

from tests.support.room import Room, http


def test_notes_of_agents_that_left_come_back_once_and_those_of_a_namesake_stay_its_own(
    release, today, start_hub
):
    hub = start_hub(program=release.agentroom)
    room = Room(hub)
    room.sam.bring("ada")
    request = room.sam.request(text="Drop the table")["id"]
    for note, leaves in (("It has live orders.", True), ("Back it up.", True), ("Fine by me.", False)):
        bob = room.sam.bring("bob")
        bob.inbox()
        bob.ack(ids=[request], note=note)
        if leaves:
            bob.leave()
    hub.stop()
    hub.command[0] = today.agentroom
    hub.start()

    cookie = {"Cookie": f"room_{room.id}={room.sam.in_browser().secret}", "HX-Request": "true"}
    thread = http.get(f"{hub.url}/room/{room.id}/messages/{request}", headers=cookie).text
    rows = thread.split('data-agent="bob"')[1:]
    assert [
        (">left<" in row, row.partition("<p")[2].partition("<")[0].partition(">")[2]) for row in rows
    ] == [
        (True, "It has live orders."),
        (True, "Back it up."),
        (False, "Fine by me."),
    ]
