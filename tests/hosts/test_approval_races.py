"""One permission prompt gets opposite answers, in the host's terminal and on the page."""

from contextlib import closing, contextmanager
from threading import Timer

import pytest

from tests.support.agents import ClaudeCode, Codex, write
from tests.support.agents.steps import risky
from tests.support.page import RoomPage, expect
from tests.support.relay import Relay
from tests.support.team import join
from tests.support.waiting import until

# It lasts until the test ends it, since a call that is still running has fired no hook.
COMMAND = "touch runs && echo ran >> runs && until test -e finish; do sleep 0.05; done"
YES, NO = "Enter", "Escape"
DENIED = "Sam, your user, denied this"
OVERRULED = "I ran the call that you denied"

claude_code = pytest.mark.parametrize("rig", [ClaudeCode])
opposites = pytest.mark.parametrize(("key", "button"), [(YES, "Deny"), (NO, "Allow")])


class Race:
    def __init__(self, agent, sam, relay):
        self.agent, self.sam, self.relay = agent, sam, relay
        self.toast = sam.page.locator("#toast")
        self.card = sam.needs.filter(has_text="wants to")

    def ask(self, step=None):
        self.agent.answer(step or risky(COMMAND))
        expect(self.card.get_by_role("button", name="Allow")).to_be_enabled()
        if isinstance(self.agent, ClaudeCode):
            self.agent.terminal.wait_for("Do you want to")

    def click(self, button):
        self.card.get_by_role("button", name=button, exact=True).click()

    def expect_sent(self, button):
        expect(self.toast).to_contain_text(f"Sent {button} to")
        expect(self.toast).to_contain_text("unless the terminal answered first")

    @contextmanager
    def click_on_its_way(self, button):
        held = []
        self.sam.page.route(self.sam.page.url, lambda route: held.append(route))
        self.click(button)
        until(lambda: self.sam.page.evaluate("true") and held)
        yield
        held[0].continue_()

    def answer_in_terminal(self, key):
        """Returns once the host has acted on it."""
        self.agent.terminal.press(key)
        if key == YES:
            until(self.runs, explain=self.agent.screen)
        else:
            until(lambda: "interrupted" in self.agent.screen().lower(), explain=self.agent.screen)

    def runs(self):
        file = self.agent.clone / "runs"
        return file.read_text().count("ran") if file.exists() else 0

    def carry_on(self, key):
        """Lets the command end, and gives what the model is told next."""
        (self.agent.clone / "finish").touch()
        return self.agent.next_request() if key == YES else self.agent.prompt("What happened?")


@pytest.fixture
def start_race(agent, room, browser):
    with closing(Relay(room.hub.port)) as relay, RoomPage(browser, room.sam.link) as sam:

        def start(*join_flags, flags=agent.asking):
            join(room, agent.machine, agent.clone, agent.host, "--remote-approvals", *join_flags, hub=relay)
            agent.open_terminal(flags=flags)
            agent.prompt()
            return Race(agent, sam, relay)

        yield start


@opposites
def test_a_click_that_comes_after_the_terminals_answer_is_refused(start_race, rig, key, button):
    # Codex asks in its terminal only once the page's time is up.
    race = start_race(*(["--approval-seconds", "6"] if rig is Codex else []))
    race.ask()
    with race.click_on_its_way(button):
        if rig is Codex:
            race.agent.terminal.wait_for("Would you like to run")
        race.answer_in_terminal(key)
        expect(race.card).to_have_count(0)
    expect(race.toast.get_by_role("alert")).to_be_visible()
    assert DENIED not in race.carry_on(key)
    assert race.runs() == (key == YES)


@pytest.mark.parametrize(
    ("rig", "key", "button"), [(ClaudeCode, YES, "Deny"), (ClaudeCode, NO, "Allow"), (Codex, NO, "Allow")]
)
def test_a_click_that_the_terminal_overtakes_claims_no_outcome(start_race, key, button):
    race = start_race()
    race.ask()
    with race.relay.answers_held():
        race.click(button)
        race.expect_sent(button)
        race.answer_in_terminal(key)
    expect(race.sam.needs.filter(has_text=OVERRULED)).to_have_count(int(key == YES))
    assert DENIED not in race.carry_on(key)
    assert race.runs() == (key == YES)


@claude_code
def test_a_yes_just_after_the_pages_deny_runs_nothing_and_a_second_try_is_asked_afresh(start_race):
    race = start_race()
    race.ask()
    race.click("Deny")
    until(lambda: "Do you want to" not in race.agent.screen())
    race.agent.terminal.press(YES)
    assert DENIED in race.agent.next_request()
    assert race.runs() == 0

    race.ask()
    race.answer_in_terminal(YES)
    expect(race.card).to_have_count(0)
    race.carry_on(YES)
    assert race.runs() == 1
    assert OVERRULED not in race.sam.page.content()


@claude_code
def test_a_no_just_after_the_pages_allow_only_interrupts_the_one_run(start_race):
    race = start_race()
    race.ask()
    race.click("Allow")
    until(race.runs)
    race.answer_in_terminal(NO)
    race.carry_on(NO)
    assert race.runs() == 1


@claude_code
def test_a_yes_and_a_deny_at_the_same_moment_have_one_outcome_which_the_page_tells(start_race):
    race = start_race()
    (race.agent.clone / "finish").touch()
    overruled = race.sam.feed.get_by_text(OVERRULED)
    for lag in (0, 0.02, 0.05, 0.1, 0.3):
        runs, told = race.runs(), overruled.count()
        race.ask()
        with (
            race.sam.page.expect_response(race.sam.page.url) as answer,
            race.click_on_its_way("Deny"),
        ):
            (pressing := Timer(lag, race.agent.terminal.press, [YES])).start()
        pressing.join()
        race.sam.page.unroute_all()
        ran = DENIED not in race.agent.next_request()
        assert race.runs() == runs + ran
        assert ran or answer.value.ok
        expect(overruled).to_have_count(told + (ran and answer.value.ok))
        expect(race.card).to_have_count(0)


@claude_code
def test_an_overruled_deny_is_told_for_an_edit_too(start_race):
    race = start_race(flags=("--settings", '{"permissions": {"ask": ["Edit(**/notes.md)"]}}'))
    race.ask(write("notes.md", "Crème\n" * 300))
    with race.relay.answers_held():
        race.click("Deny")
        race.expect_sent("Deny")
        race.agent.terminal.press(YES)
        until((race.agent.clone / "notes.md").exists)
    expect(race.sam.needs).to_contain_text([OVERRULED])
