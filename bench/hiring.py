"""What a runner adds to starting, hearing and stopping an agent, beside a bare ACP client."""

import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import psutil
from playwright.sync_api import sync_playwright

from agentroom_cli.runner.machine.processes import is_alive
from bench.figures import Figure, in_turns, milliseconds
from tests.support.agents import ClaudeCode, Codex, shell
from tests.support.agents.adapters import install_adapters
from tests.support.network import is_isolated
from tests.support.page import RoomPage
from tests.support.programs import need
from tests.support.room import Room
from tests.support.runners import SCRIPTED, Hired, Up, configure, processes_of, running
from tests.support.waiting import until

HIRES = 7
SETTLE_SECONDS, IDLE_SECONDS = 5, 30
_NOTE_ARRIVAL = """(word) => { window.arrived = new Promise((resolve) => {
    const log = document.querySelector(".conversation");
    const observer = new MutationObserver(() => log.textContent.includes(word) && resolve(Date.now()));
    observer.observe(log, {childList: true, subtree: true});
}) }"""


def _up(room, machine, clone, env=None):
    flags = ("--hub", room.hub.url, "--pair", room.sam.pair()["code"], "--allow", "all")
    return Up(machine, clone, *flags, env=env)


@contextmanager
def _bare_client(command, folder, env):
    """Gives a function that sends a request, and the adapter's output, once it has opened a session."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=env, text=True, bufsize=1, **pipes) as adapter:
        messages = map(json.loads, adapter.stdout)

        def send(method, **params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}),
                file=adapter.stdin,
            )

        def call(method, **params):
            send(method, **params)
            return next(each for each in messages if each.get("id") == method)["result"]

        try:
            call("initialize", protocolVersion=1, clientCapabilities={})
            call("session/new", cwd=str(folder), mcpServers=[])
            yield send, messages
        finally:
            for process in [*psutil.Process(adapter.pid).children(recursive=True), adapter]:
                process.kill()


def _start_by_hand(rig, variable, numbers):
    machine, tree = rig.machine, rig.machine.home / f"tree-{next(numbers)}"
    (script,) = machine.home.glob(
        f".agentroom/adapters/{rig.program}-*/node_modules/*/{rig.program}*-acp/dist/index.js"
    )
    env = machine.env | rig.env | {variable: str(machine.bin / rig.program)}
    started = time.perf_counter()
    machine.git("worktree", "add", tree, cwd=rig.clone)
    with _bare_client([machine.bin / "node", script], tree, env):
        return (time.perf_counter() - started) * 1000


def _hire(up, host):
    started = time.perf_counter()
    agent = Hired(up, up.person.hire(agent=host)["name"])
    until(lambda: agent.status["started"], 60, agent.explain)
    taken = (time.perf_counter() - started) * 1000
    agent.order("park")
    agent.wait("parked")
    return taken


def _stop(rig, agent):
    agent.say("Wait")
    rig.follow(agent)
    rig.answer(shell("sleep 6001"))
    commands = [psutil.Process(pid) for pid in until(lambda: running(rig.machine, "sleep 6001"), 60)]

    def stop():
        agent.order("stop")
        until(lambda: not any(map(is_alive, commands)))

    taken = milliseconds(stop)
    agent.wait("idle")
    return taken


def real_hosts(stage):
    if not is_isolated():
        print("The hosts were left out: they need a network namespace, and so Linux.", file=sys.stderr)
        return
    for kind, name, variable in (
        (ClaudeCode, "Claude Code", "CLAUDE_CODE_EXECUTABLE"),
        (Codex, "Codex", "CODEX_PATH"),
    ):
        bare, rig = (kind(*stage.new_clone("sam")) for _ in range(2))
        for each in (bare, rig):
            install_adapters(each.machine)
        up = _up(Room(stage.hubs[0]), rig.machine, rig.clone, rig.env)
        by_hand, hired = in_turns(
            HIRES, partial(_start_by_hand, bare, variable, itertools.count()), partial(_hire, up, rig.host)
        )
        yield Figure(f"Hiring {name}", hired, "ms", by_hand)
        yield Figure(f"Hiring {name}: added", hired - by_hand, "ms", at_most=1000)
        (stopped,) = in_turns(5, partial(_stop, rig, up.hire(agent=rig.host)))
        yield Figure(f"Stop, to the end of a command in {name}", stopped, "ms", at_most=1000)
        up.stop()
        rig.machine.end_links()


def runner(stage):
    machine, clone = stage.new_clone("sam")
    configure(machine)
    up = _up(Room(stage.hubs[0]), machine, clone)
    yield from _idle(up, "An idle runner that has just started")
    yield _streamed_word(up)

    for name in [each["name"] for each in up.person.list_agents()["agents"]]:
        Hired(up, name).retire()
    started = time.perf_counter()
    agents = [up.hire(until_state=None) for _ in range(10)]
    until(lambda: all(each.status["state"] != "setting up" for each in agents), 120)
    yield Figure("Ten hired at once: time until all are set up", time.perf_counter() - started, "s")
    yield Figure(
        "Ten hired at once: started", sum(each.status["started"] for each in agents), "", at_least=10
    )

    for agent in agents:
        agent.order("park")
    for agent in agents:
        agent.wait("parked")
    until(lambda: not running(machine, "scripted_acp"))
    marked = [each for each in processes_of(machine) if "AGENTROOM_RUNNER" in each.environ()]
    yield Figure("Processes of ten parked agents", len(marked), "", at_most=0)

    yield from _idle(up, "An idle runner with ten parked agents")
    up.stop()


def _idle(up, what):
    # The clone's link is its child too, and is counted in the part `client`.
    own = list(map(psutil.Process, [up.process.pid, *running(up.machine, "agentroom-watchdog")]))
    time.sleep(SETTLE_SECONDS)
    before = sum(sum(each.cpu_times()[:2]) for each in own)
    time.sleep(IDLE_SECONDS)
    used = sum(sum(each.cpu_times()[:2]) for each in own) - before
    yield Figure(f"{what}: memory", sum(each.memory_info().rss for each in own) / 2**20, "MiB", at_most=80)
    yield Figure(f"{what}: processor", used / IDLE_SECONDS * 100, "% of a core", at_most=1)


def _streamed_word(up):
    machine, words = up.machine, map("word{}.".format, itertools.count())
    for name in ("hired", "bare"):
        os.mkfifo(machine.home / name)
    agent = up.hire(f"!relay {machine.home}/hired", until_state="working")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=need("chromium-headless-shell")) as browser,
        RoomPage(browser, up.link) as view,
        _bare_client(SCRIPTED, machine.home, machine.env) as (send, messages),
    ):
        view.page.locator(f"#agent-{agent.name}").click()
        view.page.locator("[data-kind=prompt]").wait_for()
        send("session/prompt", prompt=[{"text": f"!relay {machine.home}/bare"}])
        with (
            (machine.home / "hired").open("w", 1) as to_page,
            (machine.home / "bare").open("w", 1) as to_client,
        ):

            def on_the_page():
                view.page.evaluate(_NOTE_ARRIVAL, word := next(words))
                said_at = time.time() * 1000
                print(word, file=to_page)
                return view.page.evaluate("window.arrived") - said_at

            def at_the_client():
                return milliseconds(lambda: (print("word", file=to_client), next(messages)))

            on_page, at_client = in_turns(100, on_the_page, at_the_client)
    return Figure(
        f"A streamed word, to the page (a bare client: {at_client:.1f} ms)", on_page, "ms", at_most=150
    )
