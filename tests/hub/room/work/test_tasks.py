import pytest

from tests.support.room import refused


def task(member, id=1):
    return member.list_tasks(id=id)["tasks"][0]


@pytest.fixture
def claimed(ada):
    ada.claim_task(id=ada.create_task(title="API", paths=["api/"])["id"])


@pytest.mark.parametrize("status", ["done", "cancelled", "open"])
def test_the_end_of_a_task_frees_its_paths_and_the_files_edited_for_it(ada, bob, claimed, status):
    ada.claim_edit(files=["notes.md"])
    ada.claim_paths(paths=["docs/"])
    with refused("leased"):
        bob.claim_edit(files=["api/a.py"])
    assert "You still hold `docs/**`" in ada.update_task(id=1, status=status)["summary"]
    assert ada.held() == {"docs/**": "ada"}
    assert "`api/a.py` is free now" in bob.inbox()


def test_a_blocked_task_keeps_its_leases(ada, claimed):
    ada.update_task(id=1, status="blocked", note="No schema yet")
    assert (task(ada)["status"], task(ada)["note"], ada.held()) == (
        "blocked",
        "No schema yet",
        {"api/**": "ada"},
    )
    ada.update_task(id=1, status="claimed")
    assert task(ada)["status"] == "claimed"


def test_a_task_whose_paths_are_taken_stays_open(ada, bob):
    bob.claim_paths(paths=["api/a.py"])
    ada.create_task(title="API", paths=["docs/", "api/"])
    with refused("leased"):
        ada.claim_task(id=1)
    assert (task(ada)["status"], ada.held()) == ("open", {"api/a.py": "bob"})


def test_a_task_has_one_holder_and_the_next_is_told_when_it_is_given_up(ada, bob, claimed):
    with refused("claimed", "claimed by ada"):
        bob.claim_task(id=1)
    with refused("forbidden", "ada has task"):
        bob.update_task(id=1, status="done")
    ada.update_task(id=1, status="open")
    assert "can be claimed now" in bob.inbox()
    bob.claim_task(id=1)


def test_a_task_waits_for_every_dependency(ada, bob):
    ada.create_task(title="One")
    ada.create_task(title="Two")
    ada.create_task(title="Three", depends_on=[1, 2])
    with refused("not_ready", r"#1 \(open\), #2"):
        bob.claim_task(id=3)
    with refused("not_ready"):
        bob.update_task(id=3, status="done")
    ada.update_task(id=1, status="done")
    assert bob.inbox() == ""
    ada.update_task(id=2, status="done")
    assert '#3 "Three" can be claimed now' in bob.inbox()
    bob.claim_task(id=3)


def test_a_waiter_is_told_when_a_dependency_is_cancelled_and_when_it_is_dropped(ada, bob):
    ada.create_task(title="One")
    ada.create_task(title="Two", depends_on=[1])
    with refused("not_ready"):
        bob.claim_task(id=2)
    ada.update_task(id=1, status="cancelled")
    assert "which was cancelled" in bob.inbox()
    ada.update_task(id=2, depends_on=[])
    assert "can be claimed now" in bob.inbox()


def test_cycles_and_unknown_dependencies_are_refused(ada):
    ada.create_task(title="One")
    ada.create_task(title="Two", depends_on=[1])
    for depends_on in ([1], [2]):
        with refused("cycle", "#1"):
            ada.update_task(id=1, depends_on=depends_on)
    with refused("not_found", "#9"):
        ada.create_task(title="Three", depends_on=[9])
    assert ada.create_task(title="Three")["id"] == 3


def test_only_the_assignee_claims_a_task_until_it_is_unassigned(room, ada, bob):
    room.sam.create_task(title="API", assignee="ADA")
    assert "Sam has assigned you task #1" in ada.inbox()
    with refused("claimed", "assigned to ada"):
        bob.claim_task(id=1)
    room.sam.update_task(id=1, assignee=None)
    assert "can be claimed now" in bob.inbox()
    bob.claim_task(id=1)


def test_an_agent_that_only_reads_is_assigned_nothing(room, bob):
    room.sam.set_tier(person="Kim", tier="viewer")
    with refused("conflict", "can only read"):
        room.sam.create_task(title="API", assignee="bob")


def test_reassigning_a_claimed_task_interrupts_its_holder_and_frees_it(room, ada, bob, claimed):
    room.sam.update_task(id=1, assignee="bob")
    (told,) = ada.read_inbox()["messages"]
    assert (told["kind"], ada.held()) == ("urgent", {})
    assert "assigned you" in bob.inbox()
    bob.claim_task(id=1)


def test_leases_follow_a_claimed_tasks_paths_or_the_change_is_refused(room, ada, bob, claimed):
    bob.claim_paths(paths=["web/"])
    with refused("leased"):
        room.sam.update_task(id=1, title="All", paths=["web/"])
    assert task(ada)["title"] == "API"
    room.sam.update_task(id=1, paths=["server/"])
    assert ada.held() == {"web/**": "bob", "server/**": "ada"}
    assert "Sam has changed your task" in ada.inbox()


def test_moves_that_make_no_sense_are_refused(room, ada):
    ada.create_task(title="API")
    with refused("conflict", "Only a claimed task"):
        ada.update_task(id=1, status="blocked")
    with refused("invalid", "assignee"):
        room.sam.update_task(id=1, status="claimed")
    room.sam.update_task(id=1, status="done")
    with refused("conflict", "set its status to open"):
        ada.claim_task(id=1)


def test_the_board_puts_unfinished_work_first_and_can_be_filtered(ada):
    for title in "abc":
        ada.create_task(title=title)
    ada.update_task(id=1, status="done")
    ada.claim_task(id=3)
    assert [each["id"] for each in ada.list_tasks()["tasks"]] == [3, 2, 1]
    assert [each["id"] for each in ada.list_tasks(status="open")["tasks"]] == [2]
