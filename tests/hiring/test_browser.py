"""Profiles and the check of other sites, with Playwright's real MCP server and the scripted agent."""

import json
import stat
import subprocess
from urllib.parse import quote

import pytest

from tests.support.agents.adapters import install_adapters
from tests.support.http_server import serving
from tests.support.programs import AGENTROOM
from tests.support.room import refused
from tests.support.shop_site import OTHER_NAME, Shop, install_chromium
from tests.support.waiting import until

pytestmark = pytest.mark.long


@pytest.fixture
def shop(machine):
    install_adapters(machine)
    install_chromium(machine)
    with serving(Shop) as server:
        server.other = f"http://{OTHER_NAME}:{server.server_port}"
        yield server


def step(name, profile="", **arguments):
    return f"!tool room-browser{profile and '-'}{profile}/browser_{name} {json.dumps(arguments)}"


def sign_in(machine, clone, shop, typed, user):
    shop.seen.clear()
    command = [AGENTROOM, "browser", "sign-in", typed, f"127.0.0.1:{shop.server_port}/?as={user}"]
    with subprocess.Popen(command, cwd=clone, env=machine.env, stdin=subprocess.PIPE) as signing_in:
        until(lambda: "/stored" in shop.seen or signing_in.poll() is not None, 60)
        signing_in.communicate(b"\n", 60)
    assert signing_in.returncode == 0


def test_one_page_is_tried_as_an_admin_a_customer_and_a_stranger(machine, clone, shop, start_up, room, kim):
    sign_in(machine, clone, shop, " Admin", "root")
    sign_in(machine, clone, shop, "customer", "pat")
    kept = {file: file.read_bytes() for file in machine.home.glob(".agentroom/runners/*/profiles/*")}
    assert [stat.S_IMODE(file.stat().st_mode) for file in kept] == [0o600, 0o600]
    up = start_up("--for", "Kim")
    assert "no browser profile boss" in up.run("hire", "--profile", "boss", check=False).stderr
    with refused("forbidden", "Only Sam"):
        kim.hire(profiles=["admin"])

    agent = up.hire(profiles=["ADMIN", "customer"])
    with serving(Shop, agent.status["ports"][0]) as own:
        for profile, user in {
            "admin": "root, token root",
            "customer": "pat, token pat",
            "": "nobody",
        }.items():
            assert f"/cart for {user}" in agent.do(step("navigate", profile, url=f"{own.url}/cart"))
        agent.do(step("navigate", "admin", url=f"{own.url}/?as=mallory"))
    pages = kim.read_browser(agent=agent.name)["pages"]
    assert [(each["profile"], each["picture"][:4]) for each in pages] == [
        (name, "/9j/") for name in ("", "admin", "customer")
    ]
    with refused("forbidden"):
        room.seat("Lee").read_browser(agent=agent.name)

    for profile in ("admin", "customer"):
        agent.say(step("navigate", profile, url=f"{shop.other}/{profile}"))
        card = up.prompt_card(room)
        assert json.loads(card["detail"])["signed in as"] == profile
        up.browser.answer_approval(key=card["key"], allow=True)
        agent.hear(f"/{profile} for nobody")
    assert {file: file.read_bytes() for file in kept} == kept
    up.run("browser", "forget", "customer")
    assert json.loads(up.run("browser", "list", "--json").stdout) == {"profiles": ["admin"]}


def test_a_redirect_and_a_new_window_are_asked_about_and_a_late_answer_wakes_the_agent(shop, start_up, room):
    up = start_up("--allow", "all", site_minutes=0.03)
    agent = up.hire(browser=True)
    redirect = step("navigate", url=f"{shop.url}/?to={quote(f'{shop.other}/secret')}")
    agent.say(redirect)
    agent.hear("Your user is being asked")
    up.browser.answer_approval(key=up.prompt_card(room)["key"], allow=False, note="Not <them>")
    agent.hear("Not <them>")
    agent.wait("idle")

    agent.do(step("navigate", url=f"{shop.url}/?link={quote(f'{shop.other}/window')}"))
    agent.say(step("click", target="a[target]"))
    card = up.prompt_card(room)
    assert json.loads(card["detail"])["address"] == f"{shop.other}/window"
    assert shop.seen == ["/", "/"]
    up.browser.answer_approval(key=card["key"], allow=True)
    agent.hear("take that step again")
    agent.wait("idle")

    agent.order("park")
    agent.wait("parked")
    agent.say(redirect)
    agent.hear("/secret for nobody")


def test_a_machine_with_no_chromium_says_so_at_the_hire(machine, start_up, room):
    install_adapters(machine)
    up = start_up(env={"PATH": str(machine.bin)})
    with refused("conflict", "Neither Chromium nor Chrome"):
        up.person.hire(browser=True)
    with refused("invalid", "cannot name a profile"):
        up.person.hire(profiles=["../seats"])


def test_a_late_answer_does_not_make_an_outsiders_turn_the_persons_own(shop, start_up, room, kim):
    up = start_up("--allow", "all", site_minutes=0.01)
    agent = up.hire("!say Ready", browser=True)
    up.script("usual", step("navigate", url=shop.other))
    kim.ask(text="What does the supplier say?")
    agent.hear("Your user is being asked")
    up.script("usual", "!ask touch done")
    up.browser.answer_approval(key=up.prompt_card(room)["key"], allow=False)
    assert up.prompt_card(room)["detail"] == "touch done"
