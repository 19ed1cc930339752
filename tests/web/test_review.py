"""The review of a change, with a runner that the test plays."""

import pytest

from tests.support.page import RoomPage, expect
from tests.support.played_runner import CHANGED_FILE, PlayedRunner, new_run

PATH = CHANGED_FILE["path"]


@pytest.fixture
def change(ada, laptop):
    laptop.set_rules()
    return laptop.submit(ada, "checkout", note="Guests can pay")


def open_change(view, id=1):
    view.page.goto(f"{view.page.url.split('/changes/')[0]}/changes/{id}")
    view.wait_until_live()


def comment(view, line, text):
    view.press(f"Comment on {line}")
    view.opened.get_by_role("textbox", name=f"Your comment on {line}").fill(text)


def decide(view, button):
    """By keyboard, which a button that has just moved does not refuse."""
    view.opened.get_by_role("button", name=button, exact=True).press("Enter")


def reviews(room):
    return room.sam.list_changes(id=1)["reviews"]


def test_drafts_are_edited_outlast_a_reload_and_go_together_with_the_verdict(room, ada, change, view):
    view.needs.get_by_role("link", name="Review").click()
    comment(view, "line 18", "Never mind")
    view.press("Remove comment")
    expect(view.opened.get_by_role("button", name="Comment on line 18")).to_be_focused()
    for key in ("ArrowDown", "Enter", *"Keep", "Escape"):
        view.page.keyboard.press(key)
    comment(view, "line 20", "Use the")
    view.page.reload()
    view.opened.get_by_role("textbox", name="Your comment on line 20").fill("Use the validator")
    comment(view, "the file", "Split it")
    expect(view.opened.locator("#comment-count")).to_have_text("3 comments.")
    view.opened.get_by_role("textbox", name="A note for ada").fill("Nearly")
    decide(view, "Send back")

    expect(view.opened.locator('[data-new="20"] + .remark:not(.draft)')).to_contain_text("Use the validator")
    expect(view.opened.locator(".removed + .remark:not(.draft)")).to_contain_text("Keep")
    expect(view.opened.get_by_text("not sent yet")).to_have_count(0)
    (review,) = reviews(room)
    assert (review["accept"], review["note"], review["commit"]) == (False, "Nearly", change["commit"])
    assert review["comments"] == [
        {"path": PATH, "line": 19, "text": "Keep", "removed": True},
        {"path": PATH, "line": 20, "text": "Use the validator", "removed": False},
        {"path": PATH, "line": 0, "text": "Split it", "removed": False},
    ]


def test_a_live_update_keeps_the_diff_its_folds_the_scroll_and_the_cursor(room, kim, laptop, change, view):
    lines = [["+", 0, number, [["", f"line {number}"]]] for number in range(1, 201)]
    laptop.changed["files"] = [CHANGED_FILE, {"path": "long.txt", "status": "added", "lines": lines}]
    open_change(view)
    view.opened.locator("summary", has_text=PATH).click()
    comment(view, "line 150", "half a thou")
    kim.review_change(**change, accept=True, note="Fine by me")
    expect(view.opened.locator("#reviews")).to_contain_text("Fine by me")
    expect(view.opened.locator("#change-facts")).to_contain_text("Change 1 by ada")
    expect(view.opened.locator("#verdict-buttons")).to_contain_text("It is in the queue.")

    draft = view.opened.get_by_role("textbox", name="Your comment on line 150")
    expect(draft).to_be_focused()
    expect(draft).to_be_in_viewport()
    expect(draft).to_have_value("half a thou")
    expect(view.opened.get_by_text("sign_in(user)")).to_be_hidden()
    assert len(laptop.diffs_read) == 1


def test_far_lines_of_a_long_diff_leave_the_page_and_come_back_in_their_place(laptop, change, view):
    lines = [["+", 0, number, [["", "x"]]] for number in range(1, 601)]
    laptop.changed["files"] = [
        {"path": f"{name}.txt", "status": "added", "lines": lines} for name in "abcdefg"
    ]
    open_change(view)
    files, body = view.opened.locator(".file"), view.opened.locator(".body")
    expect(view.opened.locator(".added")).to_have_count(3000)
    height = body.evaluate("body => body.scrollHeight")
    files.nth(1).locator("footer").scroll_into_view_if_needed()
    expect(files.nth(1).get_by_role("button", name="Comment on line 600")).to_be_in_viewport()
    expect(view.opened.locator(".added")).to_have_count(3000)
    assert body.evaluate("body => body.scrollHeight") == height


def test_a_new_commit_is_never_approved_in_place_of_the_one_on_the_screen(room, ada, laptop, change, view):
    open_change(view)
    comment(view, "line 19", "May be None")
    comment(view, "line 20", "Too simple")
    mended = [*CHANGED_FILE["lines"][:4], ["+", 0, 20, [["", "    return is_valid(email)"]]]]
    laptop.changed["files"] = [CHANGED_FILE | {"lines": mended}]
    again = laptop.submit(ada, "checkout")
    expect(view.opened.locator("#superseded")).to_contain_text(f"submitted again, as {again['commit'][:7]}")
    expect(view.opened.get_by_role("button", name="Approve")).to_have_count(0)
    expect(view.opened.locator('[data-new="20"]')).to_contain_text('"@" in email')
    expect(view.opened.get_by_text("not sent yet")).to_have_count(2)

    view.opened.get_by_role("link", name="Show what is new").click()
    expect(view.opened.locator('[data-new="20"]')).to_contain_text("is_valid")
    assert (laptop.diffs_read[-1]["commit"], laptop.diffs_read[-1]["since"]) == (
        again["commit"],
        change["commit"],
    )
    decide(view, "Approve")
    expect(view.opened.locator("#reviews")).to_contain_text("approved")
    (review,) = reviews(room)
    assert review["commit"] == again["commit"]
    kept, moved = review["comments"]
    assert (kept["line"], kept["text"]) == (19, "May be None")
    assert moved["line"] == 0
    assert moved["text"].endswith('> return "@" in email\n\nToo simple')


def test_an_approval_is_refused_when_the_page_has_not_heard_of_the_new_commit(
    room, ada, laptop, change, view
):
    view.page.route_web_socket("**/live?*", lambda _: None)
    view.page.goto(f"{view.page.url}/changes/1")
    comment(view, "line 19", "Fine")
    laptop.submit(ada, "checkout")
    decide(view, "Approve")
    expect(view.page.get_by_role("alert")).to_contain_text("has changed since you saw it")
    expect(view.opened.locator("#superseded")).to_be_visible()
    expect(view.opened.get_by_text("not sent yet")).to_be_visible()
    assert reviews(room) == []


def test_all_that_a_runner_sends_stays_text_and_nothing_in_it_is_hidden(room, laptop, change, view):
    markup, path = '"><img src=x>', "a\u202e b&c.py"
    tokens = [[markup, markup], ["primary", "\tx\u200b"], ["cut", "… and 9 more characters"]]
    laptop.changed = {
        "more": 3,
        "conflicts": [markup],
        "files": [
            {"path": path, "status": markup, "sensitive": True, "lines": [["+", 0, 1, tokens]]},
            {
                "path": "new.sh",
                "old_path": "old.sh",
                "status": "renamed",
                "remark": "made executable",
                "lines": [],
            },
            {"path": "logo.png", "status": "added", "binary": True, "lines": []},
        ],
    }
    open_change(view)
    expect(view.opened.locator(".file > summary")).to_have_text(
        [
            f"aU+202E b&c.py {markup} needs a person",
            "old.sh → new.sh renamed made executable",
            "logo.png added binary",
        ]
    )
    expect(view.opened.locator(".added code")).to_have_text(f"{markup}\txU+200B… and 9 more characters")
    assert view.opened.locator(".added code span").evaluate_all("all => all.map(each => each.className)") == [
        "cut"
    ]
    expect(view.opened.locator(".conflicts")).to_have_text(f"✕ conflicts with main in {markup}")
    expect(view.opened).to_contain_text("leaves out 3 more changed files")
    expect(view.opened.locator("img")).to_have_count(0)
    comment(view, "line 1", "Why?")
    decide(view, "Send back")
    expect(view.opened.locator("#reviews")).to_contain_text("sent back")
    assert reviews(room)[0]["comments"][0]["path"] == path


def test_test_results_and_conflicts_are_shown_as_they_are_known(room, laptop, change, view):
    open_change(view)
    facts, conflicts = view.opened.locator("#change-facts"), view.opened.locator(".conflicts")
    expect(facts).to_contain_text("not tested yet")
    expect(conflicts).to_have_text("✓ no text conflict with main")

    run = new_run(change["commit"], first_try="f" * 16)
    laptop.set_rules(land="pull-request")
    laptop.at_hub.report_change(**change, own_run=run, pull_request="https://forge.example/pull/7")
    expect(facts).to_contain_text("✓ tests pass on this commit, on a retry")
    expect(view.opened.get_by_role("link", name="Pull request")).to_have_attribute(
        "href", "https://forge.example/pull/7"
    )
    for label, key in (("Log of the first try", "f" * 16), ("Log of the retry", run["key"])):
        facts.get_by_text(label).click()
        expect(facts.get_by_role("group", name=label).last).to_have_text(f"The output of {key}")

    laptop.changed["conflicts"] = ["models.py"]
    laptop.test_base()
    expect(conflicts).to_have_text("✕ conflicts with main in models.py")


def test_landing_untested_is_confirmed_and_never_reads_as_a_pass(room, laptop, change, view):
    open_change(view)
    expect(view.opened.locator(".file")).to_be_visible()
    view.press("Land untested", confirm=True)
    expect(view.opened).to_contain_text("to land untested, as Sam chose")
    laptop.land(change, tested=False)
    expect(view.opened).to_contain_text("landed untested, as Sam chose")
    expect(view.opened.locator("#review-form")).to_have_count(0)

    laptop.set_rules(has_test=False)
    open_change(view, laptop.submit(room.sam, "mail")["id"])
    expect(view.opened.locator("#review-form button")).to_have_text(["Send back", "Approve, not tested"])


def test_the_page_says_why_it_has_no_diff_and_shows_it_once_it_can(browser, room, kim, view):
    laptop = PlayedRunner(room.sam)
    laptop.submit(room.sam, "mail")
    open_change(view)
    expect(view.opened.locator("#no-runner")).to_contain_text("none that has this commit is online")
    with laptop:
        expect(view.opened.locator(".file")).to_be_visible()
        kim.bring("dee", project="web")
        with RoomPage(browser, kim.link) as outsider:
            open_change(outsider)
            expect(outsider.opened).to_contain_text("Only members with an agent or a runner in project main")
            expect(outsider.opened.get_by_role("button", name="Approve")).to_have_count(0)
            expect(outsider.needs).to_have_count(0)
            assert (
                outsider.page.request.get(f"{room.hub.url}/room/{room.id}/changed-files?id=1").status == 403
            )
