"""What the page says of tasks, leases, grants and agents is what the hub will do."""

import pytest

from tests.support.page import expect
from tests.support.room import refused
from tests.support.team import Teammate
from tests.support.waiting import until

pytestmark = pytest.mark.long


def go(view, room, path):
    view.page.goto(f"{room.hub.url}/room/{room.id}{path}")
    view.wait_until_live()


def line(view, words):
    return view.feed.locator(".line", has_text=words)


def test_an_agents_note_is_never_given_as_a_persons_words(room, ada, view):
    ada.claim_task(id=ada.create_task(title="API")["id"])
    ada.update_task(id=1, status="blocked", note="No schema yet")
    go(view, room, "/tasks/1")
    view.press("Cancel task", confirm=True)
    view.press("Reopen")
    expect(view.opened.locator("dd").first).to_have_text("open")
    expect(view.opened).to_contain_text("Note by adaNo schema yet")
    go(view, room, "")
    expect(line(view, "is blocked on")).to_contain_text("ada is blocked on #1 API: No schema yet")
    expect(line(view, "Sam cancelled")).not_to_contain_text("schema")
    expect(line(view, "Sam reopened")).not_to_contain_text("schema")


def test_a_note_that_the_release_stored_is_given_as_nobodys_words(room, ada, view):
    view.page.goto("about:blank")
    ada.update_task(id=ada.create_task(title="API")["id"], note="No schema yet")
    room.sam.update_task(id=1, status="cancelled")
    room.sql("UPDATE tasks SET note_by = DEFAULT WHERE room = %s", room.id)
    room.sql("UPDATE events SET frame = frame::jsonb - 'note' #- '{task,note_by}' WHERE room = %s", room.id)
    go(view, room, "")
    expect(line(view, "Sam cancelled")).to_contain_text("#1 API (its note then read: No schema yet)")
    go(view, room, "/tasks/1")
    expect(view.opened.get_by_role("heading", name="Note", exact=True)).to_be_visible()


def test_reopening_keeps_an_assignee_that_is_here_and_drops_old_tests(room, ada, bob, view):
    for agent in (ada, bob):
        id = room.sam.create_task(title="API", assignee=agent.name)["id"]
        agent.claim_task(id=id)
        agent.report_tests(passed=True)
        agent.update_task(id=id, status="done")
    bob.leave()
    for id, facts in [(1, ["open", "ada", "Sam"]), (2, ["open", "Sam"])]:
        go(view, room, f"/tasks/{id}")
        expect(view.opened).to_contain_text("tests pass")
        view.press("Reopen")
        expect(view.opened.locator("dd")).to_have_text(facts)
    assert "Sam has reopened your task #1" in ada.inbox()
    ada.claim_task(id=2)


def test_agents_hear_when_their_task_is_reassigned_cancelled_or_must_wait(room, ada, bob, view):
    room.sam.update_task(id=room.sam.create_task(title="Models")["id"], status="done")
    room.sam.create_task(title="API", assignee="ada", depends_on=[1])
    go(view, room, "/tasks/2/edit")
    view.page.get_by_label("Assign to").select_option("bob")
    view.press("Save")
    until(lambda: "from you, and assigned it to bob" in ada.inbox())
    go(view, room, "/tasks/1")
    view.press("Reopen")
    until(lambda: "has to wait: Sam has reopened #1" in bob.inbox())
    go(view, room, "/tasks/2")
    view.press("Cancel task", confirm=True)
    until(lambda: "to cancelled" in bob.inbox())


def test_a_task_stays_in_its_repository_as_projects_come_and_go(room, ada, kim, view):
    go(view, room, "/new-task")
    view.page.get_by_label("Title").fill("Orders")
    view.page.get_by_label("Paths").fill("src/")
    view.press("Create task")
    expect(view.page.locator("#task-1")).to_be_visible()
    web, _ = kim.bring("web", project="web"), kim.bring("app", project="app")
    ada.leave()
    go(view, room, "/tasks/1/edit")
    view.page.get_by_label("Paths").fill("lib/")
    view.press("Save")
    expect(view.opened).to_contain_text("main, which has no agent now")
    with refused("conflict", "are in project main"):
        web.claim_task(id=1)

    go(view, room, "/tasks/1/edit")
    view.page.get_by_label("Assign to").select_option("web")
    view.press("Save")
    expect(view.opened.locator("[data-for=assignee]")).to_contain_text(
        "are in project main, and web is in web"
    )


def test_paths_typed_on_one_line_are_each_protected_or_asked_about(room, ada, bob, view):
    go(view, room, "/new-task")
    view.page.get_by_label("Title").fill("Orders")
    view.page.get_by_label("Paths").fill("src, tests")
    view.press("Create task")
    expect(view.opened.locator("[data-for=paths]")).to_contain_text("could be one path or two")
    view.page.get_by_label("Paths").fill("src/a.py, src/b.py\n- `web/{a,b}/**`\ndocs/my notes.md")
    view.press("Create task")
    expect(view.page.locator("#task-1")).to_be_visible()
    ada.claim_task(id=1)
    assert list(ada.held()) == ["src/a.py", "src/b.py", "web/{a,b}/**", "docs/my notes.md"]
    with refused("leased"):
        bob.claim_edit(files=["src/b.py"])

    go(view, room, "/settings")
    view.opened.locator("[name=unleased]").fill("NEWS.md; docs/index.md")
    view.press("Save")
    until(lambda: ada.snapshot()["room"]["unleased"] == ["NEWS.md", "docs/index.md"])


def test_a_path_that_another_agent_holds_is_refused_in_a_persons_words(room, ada, bob, view):
    ada.claim_task(id=ada.create_task(title="API")["id"])
    bob.claim_paths(paths=["web/"])
    go(view, room, "/tasks/1/edit")
    view.page.get_by_label("Paths").fill("web/a.js")
    view.press("Save")
    problem = view.opened.locator("[data-for=paths]")
    expect(problem).to_contain_text("which bob holds. Release that lease first, or choose other paths.")
    expect(problem).not_to_contain_text("_")


def test_releasing_a_lease_under_a_wider_one_promises_no_edit(ada, bob, view):
    ada.claim_paths(paths=["src/a.py", "src/"])
    view.page.locator(".side .lease", has_text="src/a.py").hover()
    view.press("Release src/a.py")
    expect(view.page.locator("#confirm")).to_contain_text("another lease also covers stays leased")
    view.page.locator("#confirm .primary").click()
    expect(view.page.locator("#toast")).to_contain_text("still leased under")
    with refused("leased"):
        bob.claim_edit(files=["src/a.py"])


def test_only_a_file_that_can_be_read_is_granted(room, machine, clone, kim, view):
    (clone / ".gitignore").write_text("*.log\n")
    for name in ("debug.log", "notes.txt"):
        (clone / name).write_text("Text\n")
    keeper, web = Teammate(room, machine, clone), kim.bring("web", project="web")
    keeper.look()
    until(lambda: any(each["connected"] and each["name"] != "Sam" for each in web.snapshot()["presence"]))
    for path in ("debug.log", "missing.txt"):
        id = web.request_access(project="main", path=path, reason="To look")["id"]
        view.press("Grant", within=f"#access-{id}")
        expect(view.page.get_by_role("alert").filter(has_text=path)).to_contain_text("is not in the clone")
        view.press("Deny", within=f"#access-{id}")
        expect(view.needs).to_have_count(0)
    assert "granted" not in web.inbox()
    web.request_access(project="main", path="notes.txt", reason="To look")
    view.press("Grant")
    until(lambda: "granted" in web.inbox())
    assert web.read_project_file(project="main", path="notes.txt")["content"] == "Text\n"


def test_a_grant_that_could_not_be_checked_says_so(ada, kim, view):
    kim.bring("web", project="web").request_access(project="main", path="a.py", reason="Types")
    view.press("Grant")
    expect(view.page.locator("#toast")).to_contain_text("whether it has that file is not known")


def test_a_silent_lead_is_not_replaced_by_a_paused_agent(room, ada, bob, view):
    room.sam.pause(agent="bob")
    view.request("Use cents")
    room.silence("ada", 3)
    room.sql("UPDATE messages SET led_at = now() - interval '3 minutes' WHERE room = %s", room.id)
    # Pausing reviews every lead, as the hub does on a timer.
    room.sam.pause(agent="bob")
    assert room.sam.snapshot()["requests"][0]["lead"] == "ada"
    lead = view.feed.locator(".request span:has(> .tag)", has_text="lead")
    expect(lead).to_have_text("ada lead")
    room.sam.resume(agent="bob")
    expect(lead).to_have_text("bob lead")


def test_a_panel_stops_sitting_when_its_machine_dies_or_its_agent_leaves(room, bob, view):
    bob.share_consult(task="Split orders", pattern="solo", advisors=["a"], seconds=3600)
    sitting = view.page.get_by_role("link", name="Its advisors are sitting")
    sitting.click()
    expect(view.opened).to_contain_text("sitting, 0 turns so far")
    bob.report_host(killed=True)
    expect(view.opened).to_contain_text("no word from its machine")
    expect(sitting).to_have_count(0)
    room.sam.remove(name="bob")
    expect(view.opened).to_contain_text("cancelled")


def test_a_proposal_does_not_wait_for_a_reviewer_that_has_left(room, ada, kim, bob, view):
    ada.propose_contract_change(doc="api", reason="First", content="GET /\n")
    verdict, cy = view.feed.locator(".verdict"), kim.bring("cy")
    expect(verdict).to_have_text("● waits for bob")
    bob.leave()
    expect(verdict).to_have_text("● waits for cy")
    cy.leave()
    expect(verdict).to_have_text("● waits for a person")
    # As the release left it.
    room.sql("UPDATE proposals SET reviewer = 'cy' WHERE room = %s", room.id)
    go(view, room, "/proposals/1")
    expect(view.opened.locator(".verdict")).to_have_text("● waits for a person")


def test_only_its_own_person_reads_that_an_agent_needs_them(bob, view, kims):
    bob.report_activity(turn="needs_you")
    for page, words in [(kims, "needs you"), (view, "needs Kim")]:
        expect(page.page.locator("#agent-bob .state")).to_have_text(words)
        page.page.locator("#agent-bob").click()
        bob.report_activity(turn="needs_you", calls=[{"tool": "Bash", "detail": words.replace(" ", "-")}])
        expect(page.opened).to_contain_text(words.replace(" ", "-"))
        expect(page.page.locator("#agent-bob .state, #view .state")).to_have_text([words, words])


def test_a_command_that_was_denied_is_not_shown_as_run(room, machine, clone, view):
    teammate = Teammate(room, machine, clone)
    calls = view.feed.locator(".run summary")

    def ask(command):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        teammate.hook("PreToolUse", tool_use_id=command, **call)
        teammate.hook("PermissionRequest", **call)
        expect(calls).to_contain_text(f"needs permission Bash {command}")
        return call

    teammate.hook("PostToolUse", tool_use_id="make", **ask("make"))
    expect(calls).to_contain_text("1 tool call: Bash make")
    ask("make deploy")
    teammate.hook("UserPromptSubmit", prompt="No, not that.")
    expect(calls).to_contain_text("last not allowed Bash make deploy")
