"""The real Claude Code and Codex, hired on two machines with one remote, take their work to main."""

import sys

import pytest

from tests.support.agents import ClaudeCode, Codex, say, tool, write
from tests.support.agents.adapters import install_adapters
from tests.support.landing import Change, Developer
from tests.support.page import RoomPage, expect
from tests.support.runners import Up

PRICES = "def {}(items):\n    return sum(items)\n"
RECEIPT = "import prices\n\nassert prices.{}([1, 2]) == 3\n"
PROJECT = {
    "agentroom.toml": f"""test = 'for file in *.py; do {sys.executable} "$file" || exit 1; done'\n""",
    "prices.py": PRICES.format("total"),
}


def hire(kind, developer, task):
    rig, person = kind(developer.machine, developer.clone), developer.person
    install_adapters(developer.machine)
    flags = ("--hub", person.url, "--pair", person.pair()["code"], "--accept-commands")
    developer.up = Up(developer.machine, developer.clone, *flags, env=rig.env)
    hired = developer.up.hire(agent=rig.host, task=task, until_state=None)
    rig.follow(hired)
    assert f"submit_task(id={task}" in rig.do(tool("claim_task", id=task))
    return rig, hired


def submit(rig, hired, task):
    assert "End your turn" in rig.do(tool("submit_task", id=task, note="Ready"))
    rig.answer(say("Submitted."))
    hired.wait("idle")


def approve(view, title):
    view.needs.filter(has_text=title).get_by_role("link", name="Review", exact=True).click()
    view.opened.get_by_text("prices").first.wait_for()
    view.press("Approve", "#view")
    expect(view.needs.filter(has_text=title).get_by_role("link", name="Review", exact=True)).to_have_count(0)


@pytest.mark.timeout(400)
def test_a_rename_and_a_call_that_pass_alone_reach_main_one_after_the_other(
    room, kim, new_machine, origin, browser
):
    sams, kims = (
        Developer(person, machine, machine.clone(origin))
        for person, machine in ((room.sam, new_machine("sam")), (kim, new_machine("kim")))
    )
    sams.push_to_main(PROJECT)
    kims.git("pull")
    room.sam.create_task(title="Rename total", paths=["prices.py"])
    room.sam.create_task(title="Print a receipt", paths=["receipt.py"])
    claude, claude_hired = hire(ClaudeCode, sams, 1)
    codex, codex_hired = hire(Codex, kims, 2)
    room.sam.create_task(title="Checkout", depends_on=[1, 2], assignee=claude_hired.name)

    claude.do(write("prices.py", PRICES.format("subtotal")))
    codex.do(write("receipt.py", RECEIPT.format("total")))
    assert "submit_task" in codex.do(tool("update_task", id=2, status="done"))
    submit(claude, claude_hired, 1)
    submit(codex, codex_hired, 2)
    rename, call = Change(sams, 1), Change(kims, 2)
    assert [each.wait_for("own_run")["passed"] for each in (rename, call)] == [True, True]

    with RoomPage(browser, room.sam.link) as view:
        approve(view, "Rename total")
        rename.wait("landed")
        assert room.sam.held() == {"receipt.py": codex_hired.name}
        with RoomPage(browser, kim.link) as kims_view:
            approve(kims_view, "Print a receipt")
            told = codex.next_request(60)
            assert "came back. Tests fail on `origin/main`" in told
            assert "AttributeError: module 'prices' has no attribute 'total'" in told
            assert "has been merged into your worktree" in told
            assert (codex.cwd / "prices.py").read_text() == PRICES.format("subtotal")
            assert sams.main == rename["landed_as"]

            codex.do(write("receipt.py", RECEIPT.format("subtotal")))
            submit(codex, codex_hired, 2)
            kims_view.opened.get_by_role("link", name="Board").click()
            approve(kims_view, "Print a receipt")
            call.wait("landed")

    assert 'Task #3 "Checkout" can be claimed now' in claude.next_request(60)
    assert "is yours" in claude.do(tool("claim_task", id=3))
    assert sams.git("rev-parse", "HEAD", cwd=claude.cwd) == sams.main == call["landed_as"]
    assert (claude.cwd / "receipt.py").read_text() == RECEIPT.format("subtotal")
    assert room.sam.held() == {}
    assert sams.base_run()["passed"]
