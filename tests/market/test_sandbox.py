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
    assert run("cat a/file && echo more >> a/file && id -u") == sandbox.Outcome("", "Pears65534")
    assert "the-persons-key" not in run("env; cat /proc/*/environ").output
    for path in (tmp_path, __file__, "/etc/shadow", "/root", "/home"):
        assert run(f"test -e {path}").failure
    assert run("touch /usr/planted || touch /planted || touch /source/planted").failure
    assert run("unshare --user true").failure
    assert run("whoami && getent hosts localhost >/dev/null && grep -c . /etc/passwd").output == "nobody\n1"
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
    mapped = "import mmap, time; (kept := mmap.mmap(-1, 2**27))[::4096] = bytes(2**15); time.sleep(50)"
    for command in (fill.format(200), f"python3 -c '{mapped}'"):
        assert "64 MiB of memory" in run(command, mib=64).failure
    assert "64 MiB of memory" in run(" & ".join([fill.format(30)] * 4), mib=64).failure
    assert "No space left" in run("head -c 50M /dev/zero | tee b > c", mib=64).output


def test_pages_that_processes_share_count_once():
    forks = "import os, time; kept = b'x' * 60 * 2**20; os.fork(); os.fork(); time.sleep(0.3)"
    assert not run(f'python3 -c "{forks}"', mib=128).failure


def test_a_delivery_that_ends_as_a_missing_program_does_is_rejected(traders):
    sam, kim = traders
    job = hand_over(sam, kim, *WITH_TESTS, "src")
    kim.write({"src/cart.py": "raise SystemExit(127)"}, kim.work_on(job))
    kim.market("deliver", job)
    assert "is rejected" in sam.market("check", job)


def test_the_tests_replace_what_a_delivery_put_in_their_place(traders):
    sam, kim = traders
    for plant in (
        lambda work: kim.write({"hidden/__init__.py": "import os; os._exit(0)"}, work),
        lambda work: (work / "hidden").symlink_to("src"),
    ):
        plant(kim.work_on(job := hand_over(sam, kim, *WITH_TESTS, "src")))
        kim.market("deliver", job)
        assert "AssertionError: narwhal" in sam.market("check", job)


@pytest.mark.parametrize(
    "fault", ["broken sandbox", "no sandbox", "no program", "no module", "no Docker engine"]
)
def test_a_sandbox_that_cannot_start_neither_accepts_nor_rejects(traders, fault):
    sam, kim = traders
    options = {
        "no program": [*WITH_TESTS[:3], "no-such-runner"],
        "no module": [*WITH_TESTS[:3], "python3 -m no_such_runner"],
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
