"""A hub built and started as a platform does it, behind what a platform puts around it."""

import json
import os
import ssl
import sys

import httpx
import pytest
from playwright.sync_api import expect

from agentroom_hub.protocol.limits import PING_SECONDS
from tests.deploy.building import release, uv
from tests.deploy.platform import Platform
from tests.support import room as rooms
from tests.support.hubs import HubProcess
from tests.support.page import RoomPage
from tests.support.programs import REPOSITORY
from tests.support.room import Room
from tests.support.team import Teammate
from tests.support.waiting import until

pytestmark = pytest.mark.long

# Just longer than the hub's pings are apart. Heroku allows 55.
IDLE_SECONDS = PING_SECONDS + 4


@pytest.fixture
def platform():
    with Platform() as platform:
        yield platform


def dyno(platform, port, venv, folder, variables):
    process, _, command = (REPOSITORY / "Procfile").read_text().partition(":")
    assert process == "web"
    folder.mkdir()
    hub = HubProcess(port, folder, PATH=f"{venv}/bin:{os.defpath}", PORT=port, **variables)
    hub.command = ["sh", "-c", f"exec {command}"]
    hub.spawn()
    platform.callback(hub.stop)
    hub.wait_until_healthy()
    until(lambda: hub.log.read_text().count("Listening to Redis") == 2, explain=hub.log.read_text)
    return hub


@pytest.mark.timeout(400)
def test_the_page_an_agent_and_an_interrupt_work_through_silence_and_a_deploy(
    platform, database_url, tmp_path, machine, clone, browser, monkeypatch
):
    venv = tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    install = ["pip", "install", "--no-deps", "--python", venv, "-r", "requirements.txt"]
    uv(*install, cwd=release(tmp_path, machine))
    uv("pip", "check", "--python", venv)

    front, ports = platform.port(), [platform.port(), platform.port()]
    manifest = json.loads((REPOSITORY / "app.json").read_text())["env"]
    variables = {name: setting["value"] for name, setting in manifest.items() if "value" in setting} | {
        "DYNO": "web.1",
        "WEB_CONCURRENCY": 4,
        "FORWARDED_ALLOW_IPS": "*",
        "HEROKU_APP_DEFAULT_DOMAIN_NAME": f"localhost:{front}",
        "DATABASE_URL": platform.postgres(database_url),
        "REDIS_URL": platform.redis(),
        "HUB_ADMIN_KEY": "generated",
        "HUB_CLIENT_SOURCE": "git+https://example.com/agentroom",
    }
    old = dyno(platform, ports[0], venv, tmp_path / "old", variables)
    platform.router(front, ports, IDLE_SECONDS)
    router = HubProcess(front, tmp_path)
    router.url = f"https://localhost:{front}"
    trust = ssl.create_default_context(cafile=platform.certificate)
    client = httpx.Client(verify=trust, trust_env=False, timeout=60, headers={"X-Admin-Key": "generated"})
    monkeypatch.setattr(rooms, "http", platform.enter_context(client))
    machine.env["SSL_CERT_FILE"] = str(platform.certificate)

    room = Room(router)
    assert room.sam.link.startswith(f"{router.url}/link/")
    assert room.sam.invite()["install"] == "uv tool install git+https://example.com/agentroom"
    agent = Teammate(room, machine, clone)
    agent.hook("SessionStart")
    with RoomPage(browser, room.sam.link, ignore_https_errors=True) as page:
        assert {cookie["secure"] for cookie in page.context.cookies()} == {True}
        closed = platform.closed_sockets()
        assert client.get(f"{router.url}/silent").status_code == 504
        assert platform.closed_sockets() == closed

        new = dyno(platform, ports[1], venv, tmp_path / "new", variables)
        page.request("Prices are in cents.")
        old.stop()
        assert "Prices are in cents." in until(lambda: agent.edit("web/cart.js").refusal)
        agent.tool("ack", ids=[1], note="Cents it is.")
        expect(page.feed).to_contain_text("Cents it is.")
        assert agent.edit("web/cart.js").refusal is None
        assert room.sam.held() == {"web/cart.js": agent.name}
    for hub in (old, new):
        assert '"level":"info"' in hub.log.read_text()
        assert not {'"level":"error"', '"level":"warning"'} & {*hub.log.read_text().split(",")}, (
            hub.log.read_text()
        )


def test_a_self_signed_redis_is_not_trusted_unasked(platform, start_hub):
    hub = start_hub(REDIS_URL=platform.redis())
    until(lambda: "set HUB_REDIS_SELF_SIGNED=true" in hub.log.read_text(), explain=hub.log.read_text)
    assert Room(hub).sam.ask(text="Still there?")["id"] == 1
