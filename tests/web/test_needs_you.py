"""The queue of what waits on one person, with two people in the room."""

from tests.support.page import CATCH_NOTIFICATIONS, expect
from tests.support.room import refused
from tests.support.waiting import until
from tests.web.controls import keep_prompts


def prompt(room, agent, key, detail="alembic upgrade head"):
    answer = agent.ask_approval(key=key, tool="Bash", detail=detail, seconds=600)
    keep_prompts(room)
    return answer


def test_a_prompt_is_shown_exactly_and_to_its_own_person_alone(room, bob, view, kims):
    prompt(room, bob, "first-prompt", "echo <b>\u202eok\u200b\n" + "x" * 3000 + " end")
    expect(kims.needs.locator("pre")).to_have_text("echo <b>U+202EokU+200B\n" + "x" * 3000 + " end")
    expect(kims.page).to_have_title("(1) shop · agentroom")
    expect(kims.needs).to_contain_text(" left")
    bob.send_message(text="Later")
    expect(view.feed).to_contain_text("Later")
    assert "echo" not in view.page.content() + view.page.request.get(view.page.url).text()

    kims.needs.get_by_role("textbox").fill("Not on that database")
    prompt(room, bob, "second-prompt")
    prompt(room, bob, "third-prompt")
    expect(kims.needs).to_have_count(3)
    kims.page.keyboard.press("Enter")
    expect(kims.needs).to_have_count(2)
    kims.needs.first.get_by_role("button", name="Allow").dblclick(delay=100)
    expect(kims.needs).to_have_count(1)
    answers = [prompt(room, bob, f"{which}-prompt") for which in ("first", "second", "third")]
    assert [each["state"] for each in answers] == ["denied", "allowed", "waiting"]
    assert answers[0]["note"] == "Not on that database"

    bob.withdraw_approval(key="third-prompt")
    expect(kims.page).to_have_title("shop · agentroom")


def test_a_prompt_whose_link_has_gone_leaves_by_itself(room, ada, view):
    prompt(room, ada, "lapsing-prompt")
    expect(view.needs).to_have_count(1)
    room.sql("UPDATE approvals SET lapses_at = now() WHERE room = %s", room.id)
    expect(view.needs).to_have_count(0)


def test_a_message_waits_until_it_is_answered_or_dismissed(room, ada, kim, view, kims):
    first = ada.send_message(text="Which port?", to=["Sam", "Kim"])["id"]
    kims.press("Dismiss")
    expect(kims.needs).to_have_count(0)
    view.press("Reply", within="#needs")
    view.page.keyboard.type("8080\n")
    expect(view.needs).to_have_count(0)
    expect(view.feed.locator(".quote")).to_contain_text("Which port?")
    (answer,) = ada.read_inbox()["messages"]
    assert (answer["text"], answer["reply_to"]) == ("8080", first)
    with refused("forbidden"):
        kim.dismiss(id=answer["id"])

    ada.report_activity(turn="needs_you")
    expect(view.needs).to_contain_text("ada waits for you")
    expect(kims.needs).to_have_count(0)


def test_notifications_come_only_after_opting_in(room, ada, view):
    view.page.evaluate(CATCH_NOTIFICATIONS)
    ada.send_message(text="Unannounced", to="Sam")
    expect(view.page).to_have_title("(1) shop · agentroom")
    view.press("Notify me")
    prompt(room, ada, "announced-prompt", "deploy --token secret")
    (shown,) = until(lambda: view.page.evaluate("shown"))
    assert (shown["title"], shown["body"]) == ("shop", "ada wants to run")


def test_newcomers_wait_until_the_owner_lets_them_in_or_turns_them_away(browser, room, view, kims):
    view.jump("settings")
    view.press("Turn on")
    expect(view.opened).to_contain_text("Newcomers wait")
    for name, verdict, outcome in [
        ("Max", "Turn away", "You were not let in"),
        ("Lee", "Let in", "Lee took a seat"),
    ]:
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(f"{room.hub.url}/room#{room.code}")
            page.locator("#join").get_by_label("Your name").fill(name)
            page.get_by_role("button", name="Join").click()
            expect(page.get_by_role("heading")).to_have_text("Waiting to join shop")
            expect(view.needs).to_contain_text(f"{name} asks to join")
            expect(kims.needs).to_have_count(0)
            view.press(verdict)
            expect(page.locator("main")).to_contain_text(outcome)
