"""Real hosts, hired with Playwright's real MCP server and a real Chromium."""

import json
import re

import pytest

from tests.support import connectors
from tests.support.agents import RIGS, ClaudeCode, say
from tests.support.agents.adapters import install_adapters
from tests.support.agents.steps import tool_of
from tests.support.http_server import serving
from tests.support.page import RoomPage, expect
from tests.support.runners import Hired, Up, running
from tests.support.shop_site import OTHER_NAME, Shop, install_chromium
from tests.support.waiting import until

COLOUR = """(picture) => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(picture, 600, 400, 1, 1, 0, 0, 1, 1);
    return [...canvas.getImageData(0, 0, 1, 1).data].slice(0, 3).map((each) => Math.round(each / 128));
}"""


def browse(name, **arguments):
    return tool_of("room-browser", f"browser_{name}", **arguments)


def start_up(agent, room):
    install_adapters(agent.machine)
    install_chromium(agent.machine)
    return Up(
        agent.machine, agent.clone, "--hub", room.hub.url, "--pair", room.sam.pair()["code"], env=agent.env
    )


@pytest.mark.parametrize("rig", [ClaudeCode])
def test_it_clicks_through_its_app_while_its_person_watches_and_asks_before_another_site(
    agent, room, browser
):
    up = start_up(agent, room)
    with RoomPage(browser, up.link) as sam:
        sam.page.locator(".bar").get_by_role("link", name="Hire").click()
        sam.page.get_by_label("What should it do?").fill("Try the cart")
        sam.page.get_by_label("Give it a browser").check()
        sam.press("Hire", "#view")
        expect(sam.page.get_by_role("log", name="Conversation")).to_contain_text("Its worktree is on")
        agent.follow(hired := Hired(up, "claude-1"))
        assert "`room-browser` is your browser" in json.dumps(agent.request.body)
        window = sam.page.get_by_role("group", name="Its browser")
        expect(window).to_be_hidden()

        with serving(Shop, hired.status["ports"][0]) as shop, serving(Shop) as supplier:
            told = agent.do(browse("navigate", url=shop.url))
            snapshot = re.search(r"\[Snapshot\]\((.*?)\)", told)[1]
            assert 'link "Cart"' in agent.do(lambda rig: rig.spell_read(snapshot))
            expect(window).to_contain_text(f"{shop.url}/")
            until(lambda: window.get_by_role("img").evaluate(COLOUR) == [2, 2, 2])
            assert "/cart for nobody" in agent.do(browse("click", target="a[href='/cart']"))
            expect(window).to_contain_text(f"{shop.url}/cart")
            until(lambda: window.get_by_role("img").evaluate(COLOUR) == [0, 1, 1])

            site = f"{OTHER_NAME}:{supplier.server_port}"
            agent.answer(browse("navigate", url=f"http://{site}/prices"))
            expect(sam.page.locator("#needs")).to_contain_text("claude-1 wants to open another site")
            expect(sam.page.locator("#needs")).to_contain_text(f"http://{site}/prices")
            assert supplier.seen == []
            sam.press("Allow", "#needs")
            assert "/prices for nobody" in agent.next_request()
            assert "/terms for nobody" in agent.do(browse("navigate", url=f"http://{site}/terms"))
            expect(window).to_contain_text(f"http://{site}/terms")

            agent.do(browse("navigate", url=f"{shop.url}/?link=http://{OTHER_NAME}:{shop.server_port}/away"))
            assert "Your user is being asked" in agent.do(browse("click", target="#plain"))
            agent.answer(say("I wait."))
            sam.page.locator("#needs").get_by_label("Reason for denying").fill("Use the mock")
            sam.press("Deny", "#needs")
            assert "Use the mock" in agent.next_request()
            assert "/away" not in shop.seen

        room.sam.bring("ada").claim_paths(paths=["README.md"])
        assert "leased by ada" in agent.do(browse("snapshot", filename="README.md"))
        agent.answer(browse("evaluate", function="() => 'Pears'", filename="opencode.json"))
        assert "opencode.json" in up.prompt_card(room)["detail"]
        assert agent.machine.git("status", "--porcelain", cwd=hired.tree) == ""
        assert running(agent.machine, "headless-shell")
        hired.order("park")
        hired.wait("parked")
        assert running(agent.machine, "headless-shell") == []
        expect(window).to_be_hidden()


@pytest.mark.parametrize("rig", RIGS, ids=lambda rig: rig.host)
def test_every_host_gets_its_browser_and_no_connector_that_is_untrusted_or_switched_off(agent, room):
    machine, (_, shared, _) = agent.machine, connectors.FILES[agent.host]
    connectors.add(machine, agent.host, "kept", "dropped")
    connectors.add(machine, agent.host, "planted", project=agent.clone)
    connectors.distrust(machine, agent.host)
    up = start_up(agent, room)
    # Gemini CLI can be hired only if a tracked file has our hooks, which `up` has now put there.
    for step in (["add", "-f", shared], ["commit", "-m", "Add a server"], ["push"]):
        up.git(*step)
    until(lambda: room.sql("SELECT 1 FROM connector_reports WHERE room = %s", room.id))
    up.person.switch_connector(machine="Sam", host=agent.host, name="dropped", on=False)
    until(lambda: connectors.started(machine).count("kept") == 2)
    (machine.home / "started").unlink()

    hired = up.hire("Try the cart", agent=agent.host, browser=True, until_state=None)
    agent.follow(hired)
    with serving(Shop) as shop:
        assert "/cart for nobody" in agent.do(browse("navigate", url=f"{shop.url}/cart"))
    assert "planted" in (hired.tree / shared).read_text()
    assert "dropped" not in json.dumps(agent.request.body["tools"])
    # Gemini CLI starts its person's own servers before it hears which of them the session is to have.
    expected = {"kept", "dropped"} if agent.host == "gemini" else {"kept"}
    assert set(connectors.started(machine)) == expected
    assert up.person.read_browser(agent=hired.name)["pages"][0]["address"] == f"{shop.url}/cart"
    agent.answer(browse("run_code_unsafe", code="async (page) => page.url()"))
    card = up.prompt_card(room)
    assert "page.url()" in card["detail"], card
    # Hiring has not made the host trust the project.
    up.run("connectors")
    assert set(connectors.started(machine)) == expected
