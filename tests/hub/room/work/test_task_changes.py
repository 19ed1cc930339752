"""What a change does to a task's note, assignee, tests and project, and who hears of it."""

import pytest

from tests.support.room import refused


def task(member, id=1):
    return member.list_tasks(id=id)["tasks"][0]


@pytest.fixture
def finished(room, ada):
    room.sam.create_task(title="API", paths=["api/"], assignee="ada")
    ada.claim_task(id=1)
    ada.report_tests(passed=True)
    ada.update_task(id=1, status="done", note="Pushed")
    ada.inbox()


def test_an_event_has_only_the_note_that_was_written_with_it(room, ada, finished):
    room.sam.update_task(id=1, status="open")
    assert (task(ada)["note"], task(ada)["note_by"]) == ("Pushed", "ada")
    room.sam.update_task(id=1, status="cancelled", note="Not needed")
    moves = [each for each in room.sam.list_events()["events"] if each["kind"] == "task.moved"]
    assert [(each["by"], each["note"]) for each in moves] == [
        ("ada", "Pushed"),
        ("Sam", ""),
        ("Sam", "Not needed"),
    ]
    assert task(ada)["note_by"] == "Sam"
    assert ada.inbox().endswith("Their note:\n> Not needed")


@pytest.mark.parametrize("more", [{}, {"assignee": "ada"}])
def test_a_reopened_task_keeps_its_assignee_who_is_told_and_loses_its_tests(room, ada, finished, more):
    room.sam.update_task(id=1, status="open", **more)
    assert [task(ada)[name] for name in ("assignee", "holder", "tests")] == ["ada", None, None]
    (told,) = ada.read_inbox()["messages"]
    assert (told["text"], told["wakes"]) == (
        'Sam has reopened your task #1 "API". Claim it when you can.',
        True,
    )


def test_reopening_for_another_agent_tells_both(room, ada, bob, finished):
    room.sam.update_task(id=1, status="open", assignee="bob")
    assert ada.inbox() == 'Sam has reopened task #1 "API", which you had. It is assigned to bob.'
    assert "Claim it when you can" in bob.inbox()


def test_giving_up_unassigns_the_holder_unless_the_call_names_it(room, ada):
    room.sam.create_task(title="API", assignee="ada")
    ada.claim_task(id=1)
    room.sam.update_task(id=1, status="open", assignee="ada")
    assert task(ada)["assignee"] == "ada"
    assert "Claim it again before you go on" in ada.inbox()
    ada.claim_task(id=1)
    ada.update_task(id=1, status="open")
    assert task(ada)["assignee"] is None


@pytest.mark.parametrize("how", ["leaves", "is demoted", "changes project"])
def test_an_assignee_that_can_no_longer_claim_keeps_nobody_out(room, ada, kim, bob, how):
    for title in ("cancelled", "open"):
        room.sam.create_task(title=title, paths=[f"{title}/"], assignee="bob")
    room.sam.update_task(id=1, status="cancelled")
    with refused("claimed"):
        ada.claim_task(id=2)
    {
        "leaves": bob.leave,
        "is demoted": lambda: room.sam.set_tier(person="Kim", tier="guest"),
        "changes project": lambda: kim.bring("bob", project="web"),
    }[how]()
    assert ada.inbox() == 'Task #2 "open" can be claimed now.'
    room.sam.update_task(id=1, status="open")
    assert [task(ada, id)["assignee"] for id in (1, 2)] == [None, None]
    ada.claim_task(id=1)


def test_an_assignee_that_an_earlier_hub_left_on_an_open_task_keeps_nobody_out(room, ada):
    room.sam.create_task(title="API")
    room.sql("UPDATE tasks SET assignee = 'cy' WHERE room = %s", room.id)
    ada.claim_task(id=1)
    assert (task(ada)["holder"], task(ada)["assignee"]) == ("ada", None)


def test_taking_a_task_over_drops_the_former_holders_test_result(room, ada, bob):
    ada.claim_task(id=ada.create_task(title="API")["id"])
    ada.report_tests(passed=True)
    room.silence("ada", 31)
    bob.claim_task(id=1, take_over=True)
    assert task(bob)["tests"] is None


@pytest.mark.parametrize("status", ["cancelled", "done"])
def test_closing_an_unclaimed_task_tells_its_assignee_and_those_who_wait(room, ada, bob, status):
    room.sam.create_task(title="API", assignee="ada")
    ada.inbox()
    with refused("claimed"):
        bob.claim_task(id=1)
    room.sam.update_task(id=1, status=status)
    told = f'Sam has set task #1 "API" to {status}, so it is no longer to be claimed.'
    assert (ada.inbox(), bob.inbox()) == (told, told)


@pytest.mark.parametrize(
    ("to", "now"), [("bob", "assigned it to bob"), (None, "left it to whoever claims it")]
)
def test_reassigning_an_unclaimed_task_tells_its_former_assignee_once(room, ada, bob, to, now):
    room.sam.create_task(title="API", assignee="ada")
    ada.inbox()
    room.sam.update_task(id=1, assignee=to)
    assert ada.inbox() == f'Sam has taken task #1 "API" from you, and {now}.'
    assert bob.inbox().count("assigned you") == bool(to)


def test_reopening_a_dependency_tells_whoever_builds_on_it_and_again_when_it_is_done(room, ada, kim, bob):
    cy = kim.bring("cy")
    room.sam.create_task(title="Models")
    for title, assignee in [("Held", None), ("Assigned", "bob"), ("Wanted", None)]:
        room.sam.create_task(title=title, depends_on=[1], assignee=assignee)
    with refused("not_ready"):
        cy.claim_task(id=4)
    room.sam.update_task(id=1, status="done")
    ada.claim_task(id=2)
    assert all("can be claimed now" in each.inbox() for each in (bob, cy))

    room.sam.update_task(id=1, status="open")
    assert 'Sam has reopened #1 "Models", which your task #2 "Held" builds on.' in ada.inbox()
    assert all('has to wait: Sam has reopened #1 "Models"' in each.inbox() for each in (bob, cy))
    room.sam.update_task(id=1, status="done")
    assert "That is done now" in ada.inbox()
    assert all("can be claimed now" in each.inbox() for each in (bob, cy))
    room.sam.update_task(id=1, status="cancelled")
    assert all("cancelled" in each.inbox() for each in (ada, bob, cy))


def test_a_new_dependency_takes_back_the_word_that_a_task_can_be_claimed(room, ada):
    room.sam.create_task(title="Models")
    room.sam.create_task(title="API", assignee="ada")
    ada.inbox()
    room.sam.update_task(id=2, depends_on=[1])
    assert "has to wait: Sam has made it depend on #1" in ada.inbox()


def test_a_persons_task_stays_in_the_only_project_when_a_second_joins(room, ada, kim):
    room.sam.create_task(title="Made with paths", paths=["src/a/"])
    room.sam.update_task(id=room.sam.create_task(title="Given paths later")["id"], paths=["src/b/"])
    web = kim.bring("web", project="web")
    for id in (1, 2):
        with refused("conflict", "are in project main"):
            web.claim_task(id=id)
        ada.claim_task(id=id)


def test_paths_of_no_known_project_are_not_leased_on_a_guess(room):
    room.sam.create_task(title="Made in an empty room", paths=["src/"])
    api, web = (room.sam.bring(name, project=name) for name in ("api", "web"))
    with refused("conflict", r'which project.*update_task\(id=1, project="web"\)'):
        web.claim_task(id=1)
    api.update_task(id=1, project="api")
    api.claim_task(id=1)


def test_a_task_stays_in_a_project_that_has_no_agent(room, ada, kim):
    web = kim.bring("web", project="web")
    web.create_task(title="Cart", paths=["src/"])
    web.share_consult(task="Plan", pattern="solo", advisors=["a"], seconds=60)
    web.end_consult(id=1, outcome="finished", suggestions=[{"title": "Pay", "paths": ["pay/"]}])
    web.leave()
    room.sam.update_task(id=1, title="Basket", paths=["lib/"], project=" Web ")
    room.sam.review_consult(id=1, accept=True)
    for id, path in [(1, "lib/**"), (2, "pay/**")]:
        assert (task(ada, id)["project"], task(ada, id)["paths"]) == ("web", [path])
        with refused("conflict", "are in project web"):
            ada.claim_task(id=id)
        with refused("conflict", "are in project web"):
            room.sam.update_task(id=id, assignee="ada")


def test_work_that_was_begun_in_one_repository_is_not_continued_in_another(ada, kim):
    ada.claim_task(id=ada.create_task(title="No paths")["id"])
    ada.hand_over(branch="a", commit="ab", files=[{"path": "a.py", "reach": "pushed", "blob": "cd"}], task=1)
    ada.update_task(id=1, status="open")
    with refused("conflict", "project main"):
        kim.bring("web", project="web").claim_task(id=1)
