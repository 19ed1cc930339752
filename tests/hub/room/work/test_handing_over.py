import pytest

from tests.support.room import Room, refused


@pytest.fixture
def lent(ada, bob):
    ada.claim_paths(paths=["src/**"])
    ada.release_paths(paths=["src/a.py"], to="BOB")


def test_a_handed_file_is_the_borrowers_until_it_is_done(ada, bob, lent):
    assert "ada has handed you `src/a.py`" in bob.inbox()
    bob.claim_edit(files=["src/a.py"])
    with refused("leased", "by bob"):
        ada.claim_edit(files=["src/a.py"])
    bob.release_paths()
    assert "`src/a.py` is yours again" in ada.inbox()
    with refused("leased", "by ada"):
        bob.claim_edit(files=["src/a.py"])


def test_a_file_handed_back_rejoins_its_pattern(ada, bob, lent):
    bob.release_paths(paths=["src/a.py"], to="ada")
    assert [(each["pattern"], each["given_away"]) for each in ada.list_leases()["leases"]] == [("src/**", [])]


def test_a_borrower_keeps_its_file_when_the_lender_lets_go(ada, bob, lent):
    ada.release_paths()
    assert ada.held() == {"src/a.py": "bob"}


def test_a_lent_file_that_is_taken_over_goes_to_the_taker_and_not_to_the_lender(room, ada, lent):
    cy = room.sam.bring("cy")
    room.silence("bob", 31)
    cy.claim_paths(paths=["src/a.py"], take_over=True)
    cy.claim_edit(files=["src/a.py"])
    with refused("leased", "by cy"):
        ada.claim_edit(files=["src/a.py"])


def test_a_pattern_is_not_handed_over_while_its_holder_keeps_one_that_overlaps(ada, bob):
    ada.claim_paths(paths=["src/**", "**/*.py"])
    with refused("conflict", "Hand over both"):
        ada.release_paths(paths=["src/**"], to="bob")
    ada.release_paths(to="bob")
    assert ada.held() == {"src/**": "bob", "**/*.py": "bob"}


def test_files_go_only_to_another_agent_that_may_edit(room, ada, bob):
    ada.claim_paths(paths=["src/**"])
    room.sam.set_tier(person="Kim", tier="guest")
    for name, code in [("ada", "invalid"), ("bob", "conflict"), ("Sam", "not_found")]:
        with refused(code):
            ada.release_paths(to=name)
    assert ada.held() == {"src/**": "ada"}


def test_only_an_away_agent_is_taken_over_and_it_is_interrupted(room, ada, bob):
    ada.claim_paths(paths=["src/**"])
    room.silence("ada", 29)
    with refused("leased", "30 minutes"):
        bob.claim_paths(paths=["src/a.py"], take_over=True)
    room.silence("ada", 31)
    with refused("leased", "take_over=true"):
        bob.claim_paths(paths=["src/a.py"])
    bob.claim_paths(paths=["src/a.py"], take_over=True)
    with refused("leased", "by bob"):
        ada.claim_edit(files=["src/a.py"])
    (told,) = ada.read_inbox()["messages"]
    assert (told["kind"], "bob took over" in told["text"]) == ("urgent", True)


def test_taking_over_a_task_takes_its_leases(room, ada, bob):
    ada.claim_task(id=ada.create_task(title="API", paths=["api/"])["id"])
    ada.claim_edit(files=["notes.md"])
    with refused("claimed"):
        bob.claim_task(id=1, take_over=True)
    room.silence("ada", 31)
    bob.claim_task(id=1, take_over=True)
    assert bob.held() == {"api/**": "bob"}
    assert "bob took over task #1" in ada.inbox()


@pytest.mark.parametrize(
    ("operation", "arguments", "alive"),
    [
        ("list_tasks", {}, True),
        ("claim_edit", {"files": ["a"]}, True),
        ("report_activity", {}, True),
        ("report_activity", {"alive": False}, False),
        ("wait_for_messages", {"seconds": 0}, False),
        ("head", {}, False),
    ],
)
def test_work_is_a_sign_of_life_and_waiting_is_not(room, ada, operation, arguments, alive):
    room.silence("ada", 31)
    getattr(ada, operation)(**arguments)
    assert room.sam.head()["away"] == ([] if alive else ["ada"])


def test_a_refused_claim_is_a_sign_of_life(room, ada, bob):
    bob.claim_paths(paths=["a"])
    room.silence("ada", 31)
    with refused("leased"):
        ada.claim_paths(paths=["a"])
    assert room.sam.head()["away"] == []


def test_a_running_call_counts_for_two_hours_while_its_link_is_connected(room, ada, bob):
    with ada.socket():
        for agent in (ada, bob):
            agent.report_activity(busy=True)
            room.silence(agent.name, 40)
        assert room.sam.head()["away"] == ["bob"]
        room.silence("ada", 121)
        assert "ada" in room.sam.head()["away"]


def test_the_time_until_away_is_a_setting(room, ada):
    room.sam.update_room(away_minutes=5)
    room.silence("ada", 6)
    assert room.sam.head()["away"] == ["ada"]


def test_time_that_the_hub_was_down_does_not_count(start_hub):
    room = Room(start_hub())
    room.sam.bring("ada")
    room.sam.bring("bob")
    room.hub.kill()
    room.sql("UPDATE pulse SET at = now() - interval '60 minutes'")
    room.silence("ada", 65)
    room.silence("bob", 95)
    room.hub.start()
    assert room.sam.head()["away"] == ["bob"]
