"""The package works when installed, away from this checkout."""

import json
import re
import shutil
import sys

import httpx
import pytest

from tests.deploy.building import release, uv
from tests.support.hubs import HubProcess
from tests.support.ports import reserved_port


def from_git(source):
    return f"git+{source.as_uri()}"


def from_a_wheel(source):
    """Built from the source archive, so that a file which either one lacks is missed."""
    uv("build", "--python", sys.executable, "--out-dir", source.parent / "dist", source)
    (wheel,) = source.parent.glob("dist/*.whl")
    return wheel


@pytest.mark.long
@pytest.mark.timeout(400)
@pytest.mark.parametrize("build", [from_git, from_a_wheel])
def test_an_install_runs_the_hub_a_join_and_the_page(build, tmp_path, machine, clone):
    source = release(tmp_path, machine)
    venv, package = tmp_path / "my tools", build(source)
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv / "bin/python", package)
    shutil.rmtree(source)
    agentroom = venv / "bin/agentroom"

    with reserved_port() as port:
        hub = HubProcess(port, tmp_path, program=agentroom)
        hub.start()
        machine.on_exit(hub.stop)
        founded = json.loads(
            machine.run(
                agentroom, "create-room", "--hub", hub.url, "--name", "shop", "--you", "Sam", "--json"
            ).stdout
        )
        joining = [
            "join",
            "--hub",
            hub.url,
            "--code",
            founded["code"],
            "--name",
            "sam-claude",
            "--agent",
            "claude-code",
        ]
        machine.run(agentroom, *joining, cwd=clone)

        start = json.dumps({"session_id": "one", "cwd": str(clone), "hook_event_name": "SessionStart"})
        assert (
            "You are sam-claude"
            in machine.run("sh", clone / ".git/agentroom/claude-code-hook", input=start).stdout
        )
        with httpx.Client(
            trust_env=False, follow_redirects=True, base_url=hub.url, headers={"Accept": "text/html"}
        ) as browser:
            page = browser.get(founded["link"]).text
            assert "sam-claude" in page
            assets = re.findall(r'"(/static/[^"]+)"', page)
            assert {browser.get(asset).status_code for asset in assets} == {200}
        if build is from_git:
            assert package in founded["invitation"]["install"]
        else:
            # Teammates cannot install from a file on the hub's machine.
            assert founded["invitation"]["install"] is None
