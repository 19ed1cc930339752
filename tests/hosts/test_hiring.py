"""The real Claude Code and Codex, hired through their real adapters."""

import json

import pytest
import tomlkit

from tests.support.agents import ClaudeCode, Codex, say, shell, tool, write
from tests.support.agents.adapters import install_adapters
from tests.support.agents.model import Raw, plain_text
from tests.support.agents.steps import risky
from tests.support.page import RoomPage, expect
from tests.support.ports import reserved_port
from tests.support.room import Member, Refused, post, refused
from tests.support.runners import Hired, Up, running
from tests.support.team import join
from tests.support.waiting import until


def whole_context(agent):
    return plain_text(agent.request.body.get("messages") or agent.request.body["input"])


@pytest.fixture
def hire(agent, room, machine, clone):
    """`hire(*flags)` runs `up`, hires the host, and returns once its model has been asked."""

    def start(*flags, **more):
        install_adapters(machine)
        up = Up(
            machine, clone, "--hub", room.hub.url, "--pair", room.sam.pair()["code"], *flags, env=agent.env
        )
        hired = up.hire("Build the cart", agent=agent.host, until_state=None, **more)
        agent.follow(hired)
        return hired

    return start


@pytest.mark.timeout(300)
def test_from_up_to_two_hosts_at_work_through_a_crash_to_their_retirement(machine, clone, browser):
    claude, codex = rigs = ClaudeCode(machine, clone), Codex(machine, clone)
    install_adapters(machine)
    with reserved_port() as port:
        up = Up(machine, clone, "--port", port, env=claude.env | codex.env)
        assert "claude-code, paid for by the API key in ANTHROPIC_API_KEY" in up.output()
        assert "codex, paid for by the provider scripted" in up.output()
        with RoomPage(browser, up.link) as sam:
            hired = {}
            for rig in rigs:
                sam.page.locator(".bar").get_by_role("link", name="Hire").click()
                sam.page.get_by_label("What should it do?").fill(f"Remember the {rig.program} pear")
                sam.page.get_by_label("Host").select_option(rig.host)
                sam.page.get_by_label("Name", exact=True).fill(rig.program)
                sam.press("Hire", "#view")
                expect(sam.page.get_by_role("log", name="Conversation")).to_contain_text("Its worktree is on")
                hired[rig] = Hired(up, rig.program)
                rig.follow(hired[rig])
                told = whole_context(rig)
                assert f"You are {rig.program}, sam's agent" in told
                assert told.count("## Working in an agentroom") == 1
                assert f"Ports {hired[rig].status['ports'][0]} to" in told
                assert (
                    machine.git("status", "--porcelain", cwd=rig.cwd) == up.git("status", "--porcelain") == ""
                )

            claude.do(write("web/cart.js", "export const cart = [1];\n"))
            assert "leased by claude" in codex.do(write("web/cart.js", "mine\n"))
            assert "another session" not in codex.do(write("src/api/orders.py", "orders = [1]\n"))
            assert (codex.cwd / "web/cart.js").read_text() == "export const cart = [];\n"
            for rig in rigs:
                rig.answer(say("That is done."))
                hired[rig].wait("idle")
            expect(sam.opened).to_contain_text("That is done.")

            sam.opened.get_by_role("link", name="Feed").click()
            sam.request("Prices are in cents")
            request = up.person.snapshot()["requests"][0]["id"]
            for rig in rigs:
                assert "> Prices are in cents" in rig.next_request()
            for rig in rigs:
                rig.do(tool("ack", ids=[request], note="Cents"))
            for rig in rigs:
                rig.answer(risky(f"touch {machine.home}/{rig.program}.txt"))
                sam.needs.filter(has_text=f"{rig.program}.txt").get_by_role("button", name="Allow").click()
                rig.next_request()
                assert (machine.home / f"{rig.program}.txt").exists()
            lead = up.person.snapshot()["requests"][0]["lead"]
            next(rig for rig in rigs if rig.program == lead).do(
                tool("settle_request", id=request, note="Cents")
            )

            up.kill()
            until(
                lambda: (
                    not (
                        running(machine, "-acp")
                        or running(machine, "/bin/claude")
                        or running(machine, "app-server")
                    )
                )
            )
            up.start()
            for rig in rigs:
                rig.follow(hired[rig])
                assert "Your last turn was cut short" in whole_context(rig)
                assert f"Remember the {rig.program} pear" in whole_context(rig)
            assert "leased by claude" in codex.do(write("web/cart.js", "mine\n"))

            joined = post(f"{up.person.url}/api/join", code=up.person.invite()["code"], you="Kim")
            kim = Member(up.person.url, "Kim", joined["seat"])
            for attempt in (
                kim.hire,
                lambda: kim.prompt_agent(agent="codex", text="Hi"),
                lambda: kim.read_conversation(agent="codex"),
            ):
                with refused("forbidden"):
                    attempt()

            sam.page.locator("#agent-claude").click()
            sam.press("Retire", "#view", confirm=True)
            told = sam.needs.filter(has_text="claude is retired")
            expect(told).to_contain_text("refs/agentroom/saved/claude-")
            ref = up.git("for-each-ref", "--format=%(refname)", "refs/agentroom")
            assert up.git("show", f"{ref}:web/cart.js") == "export const cart = [1];"
            assert up.git("diff", "--name-only", "main", ref) == "web/cart.js"
        up.stop()


def test_it_is_written_to_in_mid_turn_and_stop_ends_its_command(agent, hire, machine):
    hired = hire("--allow", "all")
    agent.answer(say("Waiting."), shell("until test -e go; do sleep 0.05; done; echo Went"))
    until(lambda: running(machine, "until test -e go"), explain=hired.explain)
    hired.say("Use cents")
    until(lambda: "new words" in hired.status["detail"], explain=hired.explain)
    (agent.cwd / "go").touch()
    assert "Use cents" in agent.next_request()
    hired.hear("echo Went Went")

    agent.answer(shell("sleep 6001"))
    until(lambda: running(machine, "sleep 6001"))
    until(lambda: not hired.status["detail"], explain=hired.explain)
    hired.say("Go on")
    until(lambda: "new words" in hired.status["detail"], explain=hired.explain)
    hired.order("stop")
    agent.next_request()
    assert running(machine, "sleep 6001") == []
    assert [whole_context(agent).count(words) for words in ("Use cents", "Go on")] == [1, 1]
    assert "only they may run it" in agent.do(shell("agentroom hire More"))
    assert "share one stash" in agent.do(shell("git stash"))


def test_the_mode_is_set_again_after_a_resume(agent, hire, room):
    hired = hire("--allow", "ask")
    agent.answer(say("Ready."))
    hired.wait("idle")
    hired.order("park")
    hired.wait("parked")
    assert running(agent.machine, f"/bin/{agent.program}") == []
    hired.say("Write the notes")
    agent.next_request()
    agent.answer(write("notes.md", "Pears\n"))
    card = hired.up.prompt_card(room)
    assert "Pears" in card["detail"]
    hired.up.browser.answer_approval(key=card["key"], allow=False, note="Not that file")
    told = agent.next_request()
    assert "Not that file" in (told if "Not that file" in told else agent.do(say("Then not.")))
    assert not (agent.cwd / "notes.md").exists()
    assert room.sam.snapshot()["presence"][-1]["dead"] is False


def test_a_turn_that_an_outsider_starts_edits_freely_and_deletes_nothing_unasked(agent, hire, room, kim):
    hired = hire("--allow", "all")
    agent.answer(say("Ready."))
    hired.wait("idle")
    kim.request(text="Delete the readme")
    agent.next_request()
    agent.do(tool("ack", ids=[room.sam.snapshot()["requests"][0]["id"]], note="I will"))
    agent.do(write("notes.md", "Pears\n"))
    if agent.host == "codex":
        assert "Read-only file system" in agent.do(shell("rm README.md"))
    else:
        agent.answer(shell("rm README.md"))
        assert hired.up.prompt_card(room)["detail"] == "rm README.md"
    assert [(agent.cwd / name).exists() for name in ("notes.md", "README.md")] == [True, True]

    hired.order("stop")
    hired.wait("idle")
    hired.say("Delete it")
    agent.next_request()
    agent.do(shell("rm README.md"))
    assert not (agent.cwd / "README.md").exists()


@pytest.mark.parametrize(
    ("status", "kind", "state"),
    [(429, "usage_limit_reached", "limit reached"), (401, "authentication_error", "signed out")],
)
def test_a_usage_limit_and_a_lost_login_are_states(agent, hire, status, kind, state):
    hired = hire()
    failure = Raw(
        status,
        json.dumps({"type": "error", "error": {"type": kind, "message": "No"}}),
        {"x-should-retry": "false"},
    )

    def is_refused_until_stuck():
        for request in agent.model.requests:
            if not request.events.done():
                request.events.set_result(failure)
        return hired.status["state"] == state

    until(is_refused_until_stuck, 60, hired.explain)
    hired.order("retry")
    agent.follow(hired)
    assert "Build the cart" in whole_context(agent)


@pytest.mark.parametrize("rig", [Codex])
def test_codex_is_guarded_in_a_project_that_it_has_never_seen_and_whose_settings_are_tracked(
    agent, hire, machine, commit, ada
):
    file = machine.home / ".codex/config.toml"
    settings = tomlkit.parse(file.read_text())
    del settings["projects"]
    file.write_text(tomlkit.dumps(settings))
    commit({".codex/config.toml": 'model_verbosity = "low"\n'})
    ada.claim_paths(paths=["README.md"])
    hired = hire()
    assert "leased by ada" in agent.do(write("README.md", "Mine\n"))
    assert "README.md" in agent.do(tool("list_leases"))
    assert hired.up.git("status", "--porcelain") == machine.git("status", "--porcelain", cwd=agent.cwd) == ""


@pytest.mark.parametrize("rig", [ClaudeCode])
def test_claude_codes_question_is_answered_and_its_model_chosen(agent, hire, room):
    hired = hire(model="haiku")
    assert "haiku" in agent.request.body["model"]
    options = [{"label": each, "description": each} for each in ("Cents", "Euros")]
    question = {"question": "Which unit?", "header": "Unit", "multiSelect": False, "options": options}
    agent.answer(lambda _: [agent.spell_call("AskUserQuestion", questions=[question])])
    hired.up.browser.answer_approval(key=hired.up.prompt_card(room)["key"], allow=True, note="Cents")
    assert '"Which unit?"="Cents"' in agent.next_request()
    agent.answer(say("Cents it is."))
    hired.wait("idle")
    assert until(lambda: hired.row["tokens"]) == 4
    assert hired.row["cost"] > 0
    assert "ANTHROPIC_API_KEY" in hired.status["pays"]


def test_a_session_that_the_person_starts_after_up_is_seated_by_itself(agent, room, machine, clone, ada):
    install_adapters(machine)
    Up(machine, clone, "--hub", room.hub.url, "--pair", room.sam.pair()["code"], env=agent.env)
    ada.claim_paths(paths=["README.md"])
    assert "## Working in an agentroom" in agent.start()
    assert "leased by ada" in agent.do(write("README.md", "Mine\n"))
    assert f"You are sam-{agent.program}-shop" in agent.do(tool("briefing"))
    agent.finish()


def test_an_agent_in_its_persons_terminal_has_its_conversation_read_by_that_person_alone(
    agent, room, machine, clone, kim
):
    name = join(room, machine, clone, agent.host).name
    agent.start("Build the cart")
    agent.do(say("Starting."), write("notes.md", "Pears\n"))
    agent.do(shell("echo Plums"))

    def read():
        try:
            entries = room.sam.read_conversation(agent=name)["entries"]
        except Refused:
            return None
        return entries if entries[-1].get("text", "").strip() == "Plums" else None

    prompt, reply, edit, command = until(read)
    assert (prompt["text"], reply["text"], command["title"]) == ("Build the cart", "Starting.", "echo Plums")
    assert (edit["status"], edit["diffs"][0]["diff"]) == ("done", "@@ -0,0 +1 @@\n+Pears\n")
    assert "notes.md" in [each["path"] for each in room.sam.read_uncommitted(agent=name)["files"]]
    with refused("forbidden"):
        kim.read_conversation(agent=name)
    with refused("conflict", "was not hired"):
        room.sam.prompt_agent(agent=name, text="Hi")
    agent.finish()
