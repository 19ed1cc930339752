"""Hidden tests in real bubblewrap."""

from http.server import BaseHTTPRequestHandler

import psutil
import pytest

from agentroom_market.client import parcels, sandbox
from agentroom_market.client.parcels import File
from tests.support.http_server import serving
from tests.support.market import POST, SOLVED, WITH_TESTS, hand_over
from tests.support.programs import need
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def bubblewrap():
    need("bwrap")


def run(command, *, minutes=1, mib=256):
    tests = parcels.Tests("hidden", {}, command, "", minutes, mib, b"")
    return sandbox.run({"a/file": File("100644", b"Pears")}, tests)


def test_it_has_its_files_and_none_of_the_persons_nor_their_network_or_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("API_KEY", "the-persons-key")
    assert run("cat a/file && echo more >> a/file && id -u") == ("", "Pears65534", False)
    assert "the-persons-key" not in run("env; cat /proc/*/environ").output
    for path in (tmp_path, __file__, "/etc/passwd", "/root", "/home"):
        assert run(f"test -e {path}").failure
    assert run("touch /usr/planted || touch /planted || touch /source/planted").failure
    with serving(BaseHTTPRequestHandler) as server:
        refused = run(f'python3 -c "import socket; socket.create_connection({server.server_address!r})"')
    assert "ConnectionRefusedError" in refused.output


def test_past_its_time_it_fails_and_leaves_no_process():
    assert "limit of 0.005 min" in run("setsid sleep 6003 & yes", minutes=0.005).failure
    until(
        lambda: (
            not [
                each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", "6003"]
            ]
        )
    )


def test_its_memory_is_limited_in_one_process_in_many_and_in_files():
    fill = """python3 -c 'import time; kept = b"x" * {} * 2**20; time.sleep(50)'"""
    assert "MemoryError" in run(fill.format(200), mib=64).output
    assert "64 MiB of memory" in run(" & ".join([fill.format(30)] * 4), mib=64).failure
    assert "No space left" in run("head -c 100M /dev/zero > big", mib=64).output


def test_the_tests_replace_what_a_delivery_put_in_their_place(traders):
    sam, kim = traders
    for plant in (
        lambda work: kim.write({"hidden/__init__.py": "import os; os._exit(0)"}, work),
        lambda work: (work / "hidden").symlink_to("src"),
    ):
        plant(kim.work_on(job := hand_over(sam, kim, *WITH_TESTS, "src")))
        kim.market("deliver", job)
        assert "AssertionError: narwhal" in sam.market("check", job)


@pytest.mark.parametrize("fault", ["broken sandbox", "no sandbox", "no program", "no Docker engine"])
def test_a_sandbox_that_cannot_start_neither_accepts_nor_rejects(traders, fault):
    sam, kim = traders
    options = {
        "no program": [*WITH_TESTS[:3], "no-such-runner"],
        "no Docker engine": [*WITH_TESTS, "--image", "python:3"],
    }
    for program in {"broken sandbox": ["bwrap"], "no Docker engine": ["docker"]}.get(fault, []):
        sam.machine.install(program, "/bin/false")
    if fault == "no sandbox":
        sam.machine.env["PATH"] = str(sam.machine.bin)
    job = hand_over(sam, kim, *options.get(fault, WITH_TESTS), "src")
    kim.write({"src/cart.py": SOLVED}, kim.work_on(job))
    kim.market("deliver", job)
    assert "neither accepted nor rejected" in sam.market("check", job, check=False)
    assert sam.data("show", job)["state"] == "delivered"


def test_posting_tries_the_tests_first(traders):
    sam, _ = traders
    assert "AssertionError: narwhal" in sam.market(*POST, *WITH_TESTS, "src")
    assert "pass already" in sam.market(*POST, *WITH_TESTS[:3], "true", "src")
