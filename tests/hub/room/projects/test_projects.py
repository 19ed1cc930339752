"""The hub's rules for a room that spans several repositories."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.room import refused
from tests.support.waiting import until


@pytest.fixture
def web(kim):
    return kim.bring("web-agent", project="web")


def test_task_paths_are_per_project_and_dependencies_span_the_room(room, ada, web):
    first = ada.create_task(title="Endpoint", paths=["src/"])["id"]
    second = ada.create_task(title="Page", paths=["src/"], project=" WEB ", depends_on=[first])["id"]
    with refused("conflict", "are in project main"):
        web.claim_task(id=first)
    with refused("not_ready"):
        web.claim_task(id=second)
    with refused("invalid", "main, web"):
        room.sam.create_task(title="Whose?", paths=["a"])
    with refused("conflict", "are in project web"):
        room.sam.update_task(id=second, assignee="ada")
    ada.claim_paths(paths=["src/"])
    ada.update_task(id=first, status="done")
    assert web.claim_task(id=second)["leases"][0]["project"] == "web"
    # With no paths, it belongs wherever it is claimed.
    web.claim_task(id=ada.create_task(title="Think")["id"])
    assert web.list_tasks(id=3)["tasks"][0]["project"] == "web"


def test_a_room_with_one_project_never_mentions_projects(room):
    ada, bob = (room.sam.bring(name, project="shop") for name in ("ada", "bob"))
    bob.claim_task(id=room.sam.create_task(title="API", paths=["api/"])["id"])
    assert "project" not in (ada.briefing()["text"] + room.sam.briefing()["text"]).lower()


def test_an_agent_keeps_its_project_and_changes_it_only_with_empty_hands(kim, web):
    web = kim.bring(web.name)
    web.claim_paths(paths=["a"])
    with refused("conflict", "in project web"):
        kim.bring(web.name, project="api")
    web.release_paths()
    assert kim.bring(web.name, project="api").list_projects()["projects"][0]["name"] == "api"


def test_a_question_to_an_offline_project_waits_until_it_is_answered_or_closed(room, ada, web):
    asked = web.ask_project(project="Main", question="Which port?")
    assert (asked["evidence"], asked["online"]) == ([], False)
    assert "No clone of main is online" in asked["summary"]
    with refused("offline"):
        web.read_project_file(project="main", path="a.py")
    late = room.sam.bring("late")
    assert ada.inbox() == ada.inbox() == late.inbox() == "Which port?"
    assert ada.wait_for_messages(seconds=0)["messages"] == []
    assert "Which port?" in late.briefing()["text"]
    with refused("forbidden"):
        ada.close_question(id=asked["id"])
    web.send_message(text="I mean in production.", reply_to=asked["id"], to="ada")
    assert late.inbox() == "Which port?"
    late.send_message(text="8080", reply_to=asked["id"])
    web.close_question(id=web.ask_project(project="main", question="Never mind")["id"])
    assert (late.inbox(), web.inbox()) == ("", "8080")


@pytest.mark.parametrize(("project", "code"), [("nowhere", "not_found"), ("web", "invalid")])
def test_a_question_needs_another_clone(web, project, code):
    with refused(code, "web"):
        web.ask_project(project=project, question="Hello?")


def test_an_inquiry_and_its_answer_reach_no_other_socket(room, ada, web):
    third = room.sam.bring("third", project="third")
    with (
        ada.socket() as link,
        third.socket() as witness,
        room.sam.socket() as owner,
        ThreadPoolExecutor() as threads,
    ):
        reading = threads.submit(web.read_project_file, project="main", path="a.py")
        key = link.next("inquiry")["key"]
        third.answer_inquiry(key=key, content="forged")
        link.call("answer_inquiry", key=key, content="real")
        assert reading.result()["content"] == "real"
        for socket in (witness, owner):
            assert socket.next("files.read")["paths"] == ["a.py"]
            assert not {"inquiry", "finding"} & {frame["kind"] for frame in socket.frames}


def test_only_the_clones_own_person_grants_and_only_in_a_browser(room, ada, kim, web):
    id = ada.request_access(project="web", path=".\\src\\a.ts", reason="Types")["id"]
    assert ada.request_access(project="web", path="src/a.ts", reason="Again")["id"] == id
    with refused("forbidden", "Kim's clone"):
        room.sam.in_browser().answer_access(id=id, grant=True)
    with refused("forbidden", "only on the room's page"):
        kim.answer_access(id=id, grant=True)
    kim.answer_access(id=id, grant=False, note="Ask me in words.")
    assert "denied your access to `src/a.ts` in web. Their note:\n> Ask me in words." in ada.inbox()
    with refused("conflict", "already denied"):
        kim.in_browser().answer_access(id=id, grant=True)
    with refused("forbidden", "never be shared or granted"):
        ada.request_access(project="web", path="deploy/.ENV.local", reason="Curious")
    for path in ("src/", "src/*.ts"):
        with refused("invalid", "one file"):
            ada.request_access(project="web", path=path, reason="All of it")


def test_a_grant_holds_for_every_agent_of_that_clone_and_for_no_other_clone(room, kim, web):
    first, twin = (room.sam.bring(name, project="api", tree="one") for name in ("first", "twin"))
    other = kim.bring("other", project="api", tree="one")
    with first.socket():
        id = web.request_access(project="api", path="a.py", reason="Types")["id"]
    room.sam.in_browser().answer_access(id=id, grant=True)

    def read_through(keeper):
        connected = "SELECT name FROM signs_of_life WHERE room = %s AND connected_until > now()"
        with keeper.socket() as link, ThreadPoolExecutor() as threads:
            until(lambda: room.sql(connected, room.id) == [(keeper.name,)])
            reading = threads.submit(web.read_project_file, project="api", path="a.py")
            inquiry = link.next("inquiry")
            answer = {"content": "real"} if inquiry["granted"] else {"obstacle": "unshared"}
            link.call("answer_inquiry", key=inquiry["key"], **answer)
            return reading.result()["content"]

    assert read_through(twin) == "real"
    with refused("offline", "The clone that granted"):
        read_through(other)


@pytest.mark.parametrize("goes", ["out", "to another project"])
def test_those_who_wait_on_a_clone_are_told_when_its_agent_goes(room, ada, web, goes):
    web.ask_project(project="main", question="Which port?")
    web.request_access(project="main", path="a.py", reason="Types")
    ada.leave() if goes == "out" else room.sam.bring("ada", project="other")
    told = web.inbox()
    assert "ends what you asked for or had: `a.py`" in told
    assert "No agent is left in project main" in told
    assert room.sam.bring("next").inbox() == "Which port?"
