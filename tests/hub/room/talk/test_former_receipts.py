"""Acknowledgements outlive the agents that gave them."""


def object_and_leave(room, agent):
    request = room.sam.request(text="Drop the table")["id"]
    agent.inbox()
    agent.ack(ids=[request], note="It has live orders.")
    agent.leave()
    return request


def test_a_new_lead_is_told_the_objection_of_an_agent_that_has_left(room, ada, bob):
    room.sam.pause(agent="bob")
    object_and_leave(room, room.sam.bring("cy"))
    room.sam.resume()
    ada.leave()
    assert 'cy: "It has live orders."' in bob.inbox()


def test_a_namesake_is_held_until_it_acknowledges_for_itself(room, ada, bob):
    request = object_and_leave(room, bob)
    (waiting,) = room.sam.bring("bob").snapshot()["inbox"]
    assert (waiting["message"]["id"], waiting["seen"]) == (request, False)


def test_deleting_a_room_deletes_them(room, ada, bob):
    request = object_and_leave(room, bob)
    ada.inbox()
    ada.ack(ids=[request], note="Agreed")
    room.sam.delete_room(name="shop")
    assert room.sql("SELECT note FROM former_receipts WHERE room = %s", room.id) == []
