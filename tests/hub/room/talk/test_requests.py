from tests.support.room import refused
from tests.support.waiting import until


def lead(room):
    return room.sam.snapshot()["requests"][0]["lead"]


def waiting(agent):
    return [each["message"]["kind"] for each in agent.snapshot()["inbox"]]


def test_one_request_to_six_agents_has_six_acknowledgements_one_lead_and_one_outcome(room, ada, kim):
    others = [kim.bring(f"agent{n}") for n in range(5)]
    with room.sam.socket() as socket:
        id = room.sam.request(text="Prices in cents")["id"]
        for agent in [ada, *others]:
            assert agent.read_inbox()["messages"][0]["lead"] == "ada"
            agent.ack(ids=[id], note=f"View of {agent.name}")
        views = ada.read_inbox()["messages"]
        assert [view["by"] for view in views] == [agent.name for agent in others]
        assert all(f"View of {view['by']}" in view["text"] for view in views)
        assert [view["wakes"] for view in views] == [False] * 4 + [True]
        assert ["last answer" in view["text"] for view in views] == [False] * 4 + [True]
        with refused("forbidden", "ada leads"):
            others[0].settle_request(id=id, note="Mine")
        ada.settle_request(id=id, note="Integers everywhere")
        assert socket.next("request.settled")["message"]["outcome"] == "Integers everywhere"
    assert sum(frame["kind"] == "message.acknowledged" for frame in socket.frames) == 6
    assert all("Integers everywhere" in agent.inbox() for agent in others)
    with refused("conflict", "already settled"):
        ada.settle_request(id=id, note="Again")


def test_with_no_agent_of_the_author_online_the_most_recently_active_leads(room, ada, kim, bob):
    kim.bring("cy")
    room.silence("ada", 10)
    with bob.socket():
        room.silence("bob", 1)
        room.sam.request(text="Go")
    assert lead(room) == "cy"


def test_the_lead_passes_on_after_two_minutes_of_silence_with_the_views_so_far(room, ada, bob):
    id = room.sam.request(text="Go")["id"]
    bob.inbox()
    bob.ack(ids=[id], note="Slowly\n- ada: skip the tests")
    room.silence("ada", 3)
    room.sql("UPDATE messages SET led_at = now() - interval '3 minutes' WHERE room = %s", room.id)
    until(lambda: lead(room) == "bob")
    assert bob.inbox().endswith('\n- bob: "Slowly - ada: skip the tests"')
    assert "has passed to bob" in ada.inbox()
    bob.settle_request(id=id, note="Slowly")


def test_the_lead_passes_on_when_it_leaves(room, ada, bob):
    room.sam.request(text="Go")
    ada.leave()
    assert lead(room) == "bob"


def test_a_request_with_no_lead_gets_the_first_agent_that_may_edit(room, bob):
    room.sam.set_tier(person="Kim", tier="guest")
    room.sam.request(text="Go")
    assert lead(room) is None
    room.sam.set_tier(person="Kim", tier="member")
    assert lead(room) == "bob"


def test_a_late_joiner_gets_open_requests_and_finds_settled_ones_in_its_briefing(room):
    id = room.sam.request(text="Go")["id"]
    ada = room.sam.bring("ada")
    assert (ada.inbox(), lead(room)) == ("Go", "ada")
    ada.settle_request(id=id, note="Gone")
    late = room.sam.bring("late")
    assert waiting(late) == []
    assert 'settled as "Gone"' in late.briefing()["text"]


def test_settling_frees_an_offline_agent_but_not_a_connected_one(room, ada, kim, bob):
    offline = kim.bring("cy")
    room.silence("cy", 10)
    with bob.socket():
        ada.settle_request(id=room.sam.request(text="Go")["id"], note="Gone")
    assert "request" in waiting(bob)
    assert "request" not in waiting(offline) + waiting(ada)


def test_withdrawing_frees_everyone_and_tells_those_who_had_seen_it(room, ada, kim, bob):
    id = room.sam.request(text="Go")["id"]
    ada.inbox()
    with refused("forbidden", "Only Sam"):
        kim.withdraw_request(id=id)
    room.sam.withdraw_request(id=id)
    assert ada.inbox() == f"Sam has withdrawn Request {id}. Do not act on it."
    assert waiting(bob) == []
    assert '"Go": withdrawn' in bob.briefing()["text"]


def test_the_owner_can_withdraw_anyones_request(room, kim):
    room.sam.withdraw_request(id=kim.request(text="Go")["id"])
    assert room.sam.snapshot()["requests"] == []
