"""The first hire of a host installs its adapter, with the real npm and a registry that the test serves."""

import io
import json
import shutil
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.agents.adapters import install_node
from tests.support.programs import PATH, unavailable
from tests.support.runners import SCRIPTED, Up

PACKAGE, VERSION = "@agentclientprotocol/codex-acp", "2.13.0"


@pytest.fixture
def registry(tmp_path):
    """It serves the files in `tmp_path`."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(folder, registry):
    about = {"name": PACKAGE, "version": VERSION, "scripts": {"install": "touch ~/ran"}}
    program, *arguments = SCRIPTED
    script = f"require('child_process').spawnSync({program!r}, {arguments!r}, {{stdio: 'inherit'}})"
    with tarfile.open(folder / "adapter.tgz", "w:gz") as archive:
        for name, text in {"package.json": json.dumps(about), "dist/index.js": script}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    versions = {VERSION: about | {"dist": {"tarball": f"{registry}/adapter.tgz"}}}
    (folder / PACKAGE).parent.mkdir()
    (folder / PACKAGE).write_text(json.dumps({"name": PACKAGE, "versions": versions}))


@pytest.mark.long
def test_a_failed_install_shows_why_and_leaves_nothing_and_a_retry_installs_it_once(
    room, machine, clone, registry, tmp_path
):
    machine.install("npm", shutil.which("npm", path=PATH) or unavailable("npm is not installed"))
    install_node(machine)
    (machine.home / ".npmrc").write_text(f"registry={registry}\nupdate-notifier=false\n")
    (machine.home / ".agentroom").mkdir(mode=0o700)
    (machine.home / ".agentroom/agents.toml").write_text('[agents.codex]\nenv = { CODEX_PATH = "unused" }')
    up = Up(machine, clone, "--hub", room.hub.url, "--pair", room.sam.pair()["code"])

    agent = up.hire("!say Ready", agent="codex", until_state="failed")
    assert "404" in agent.said()
    assert list(machine.home.glob(".agentroom/adapters/*")) == []

    publish(tmp_path, registry)
    agent.order("retry")
    agent.hear("Ready", times=2)
    assert "added 1 package" in agent.said()
    assert "npm install" not in up.hire("!say Ready", agent="codex").said()
    assert not (machine.home / "ran").exists()
