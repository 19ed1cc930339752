"""A crew and a playbook of the real Claude Code and Codex."""

import json
import re
import sys

import pytest

from tests.support.agents import ClaudeCode, Codex, shell, tool, write
from tests.support.agents.adapters import install_adapters
from tests.support.agents.hires import Hires
from tests.support.agents.steps import risky
from tests.support.crews import REVIEW, Crew
from tests.support.landing import Change, Developer
from tests.support.page import RoomPage, expect
from tests.support.runners import Up
from tests.support.waiting import until

PHONE = {"width": 390, "height": 844}
PRICES = "def {}(items):\n    return sum(items)\n"
CALL = "import prices\n\nassert prices.{}([1, 2]) == 3\n"
PROJECT = {
    "agentroom.toml": f"""review = "agent"
test = 'for file in *.py; do {sys.executable} -B "$file" || exit 1; done'
""",
    "prices.py": PRICES.format("total"),
}
CARD = """# Stamp
## Goal
Stamp a release.
## Inputs
- version: its number
## Steps
1. Run the stamping script.
## Checks
- `test -e stamp`
"""


def start(kind, developer, *flags):
    rig, person = kind(developer.machine, developer.clone), developer.person
    install_adapters(developer.machine)
    room = ("--hub", person.url, "--pair", person.pair()["code"], "--accept-commands")
    developer.up = Up(developer.machine, developer.clone, *room, *flags, env=rig.env)
    return Hires(rig, developer.up)


def submit(worker, files):
    worker.do(*(write(path, text) for path, text in files.items()))
    assert "reviewer is to review it" in worker.do(tool("submit_task", note="Ready"))
    worker.finish()


def review(reviewer, *, sees, **verdict):
    id, commit = re.search(REVIEW, reviewer.next_request(90)).groups()
    assert sees in reviewer.do(tool("read_diff", id=int(id)))
    reviewer.do(tool("review_change", id=int(id), commit=commit, **{"accept": True} | verdict))
    reviewer.finish()


@pytest.mark.timeout(600)
def test_a_goal_from_a_phone_reaches_main_and_the_budget_stops_a_second_crew(
    room, kim, new_machine, origin, browser
):
    sams, kims = (
        Developer(person, machine, machine.clone(origin))
        for person, machine in ((room.sam, new_machine("sam")), (kim, new_machine("kim")))
    )
    sams.push_to_main(PROJECT)
    claude, codex = start(ClaudeCode, sams), start(Codex, kims, "--for", "Sam")

    def begin(task, hosts):
        name = until(lambda: room.sam.list_tasks(id=task)["tasks"][0]["holder"], 60, crew.explain)
        assert f"## Task #{task}" in hosts[name].next_request(90)
        return hosts[name]

    def reviewer_of(change, hosts):
        return hosts[Change(sams, change).wait_for("reviewer")]

    with RoomPage(browser, room.sam.link, viewport=PHONE) as phone:
        phone.page.get_by_role("link", name="Hire a crew").click()
        phone.page.get_by_label("What is the goal?").fill("Rename total, and print receipts")
        for box in phone.opened.locator("[name=machines], [name=agents]").all():
            box.check()
        phone.page.get_by_label("Workers at once").fill("2")
        phone.press("Hire the crew")
        expect(phone.opened).to_contain_text("lead-1 is planning")
    crew, lead = Crew(sams.up, 1), claude["lead-1"]
    assert "> Rename total, and print receipts" in lead.next_request(90)
    assert "mcp__agentroom__submit_plan" in json.dumps(lead.request.body)
    assert "must pass `test` in agentroom.toml: `for file in" in json.dumps(lead.request.body)
    for title, after in (("prices", []), ("receipt", []), ("tax", [1, 2]), ("tips", [1, 2])):
        lead.do(tool("create_task", title=title, paths=[f"{title}.py"], depends_on=after))
    assert "waits for Sam's approval" in lead.do(tool("submit_plan", note="Four tasks"))
    lead.finish()
    with RoomPage(browser, room.sam.link, viewport=PHONE) as phone:
        phone.page.goto(f"{phone.page.url}/crews/1")
        expect(phone.opened.locator(".planned > li")).to_have_count(4)
        expect(phone.opened.locator("#planned-3")).to_contain_text("After #1, #2")
        phone.press("Approve")
        crew.wait("working")

    renamer, printer = begin(1, claude), begin(2, codex)
    assert "is leased by" in printer.do(write("prices.py", "mine"))
    submit(renamer, {"prices.py": PRICES.format("sub_total")})
    codex_reviewer = reviewer_of(1, codex)
    review(codex_reviewer, sees="+def sub_total", accept=False, note="Call it subtotal")
    assert "> Call it subtotal" in renamer.next_request(60)
    submit(renamer, {"prices.py": PRICES.format("subtotal")})
    review(codex_reviewer, sees="+def subtotal")
    Change(sams, 1).wait("landed")

    submit(printer, {"receipt.py": CALL.format("total")})
    claude_reviewer = reviewer_of(2, claude)
    review(claude_reviewer, sees="prices.total")
    assert "has no attribute 'total'" in printer.next_request(60)
    submit(printer, {"receipt.py": CALL.format("subtotal")})
    review(claude_reviewer, sees="prices.subtotal")

    taxer, tipper = begin(3, claude), begin(4, codex)
    assert (tipper.agent.cwd / "receipt.py").read_text() == CALL.format("subtotal")
    submit(taxer, {"tax.py": CALL.format("subtotal")})
    submit(tipper, {"tips.py": CALL.format("subtotal")})
    review(codex_reviewer, sees="tax.py")
    review(claude_reviewer, sees="tips.py")
    assert "Every task has ended" in lead.next_request(90)
    assert (lead.agent.cwd / "tips.py").exists()
    lead.do(tool("submit_report", note="Receipts print."))
    lead.finish()
    crew.wait("finished").wait_for_tasks(*["landed"] * 4)
    assert {"receipt.py", "tax.py", "tips.py"} <= sams.files_on_main()
    assert (sams.base_run()["commit"], sams.base_run()["passed"]) == (sams.main, True)

    second = Crew.hire(sams.up, "--budget", "0.01", "--check-in", "end", goal="Gift cards")
    lead = claude[second["lead"]]
    lead.next_request(90)
    lead.agent.output_tokens = 10_000
    lead.finish("Let me think about that.")
    assert "of its budget of $0.01" in until(lambda: second["stopped"], 60, second.explain)
    until(
        lambda: [each["state"] for each in room.sam.list_agents()["agents"]] == ["parked"], 60, second.explain
    )
    assert "Crew 2 is stopped" in sams.run("inbox").stdout
    assert not lead.arrived


@pytest.mark.parametrize(("kind", "command"), [(ClaudeCode, shell), (Codex, risky)])
def test_a_playbooks_run_asks_for_rm_and_for_nothing_else_that_was_allowed_the_first_time(
    room, sams, kind, command
):
    sams.push_to_main({"stamp.sh": "touch stamp\n"})
    hires = start(kind, sams, "--allow", "ask")

    def allow(model, line):
        model.answer(command(line))
        card = sams.up.prompt_card(room)
        assert line in card["detail"]
        sams.up.browser.answer_approval(key=card["key"], allow=True)
        model.next_request()

    first = sams.up.hire("Stamp 1.0", agent=kind.host, until_state=None)
    (model := hires[first.name]).next_request(90)
    allow(model, "sh stamp.sh")
    allow(model, "rm stamp.sh")
    model.finish()
    first.wait("idle")
    id = room.sam.make_playbook(agent=first.name)["id"]
    assert "Reply with the card alone" in model.next_request(60)
    model.finish(CARD)
    text = until(lambda: room.sam.list_playbooks()["playbooks"][0]["text"], 60, first.explain)
    assert text.endswith("## Allowed\n- `sh stamp.sh`")
    room.sam.save_playbook(id=id, text=text)
    first.retire()

    model = hires[room.sam.run_playbook(name="Stamp", inputs={"version": "2.0"})["agent"]]
    assert "> - version (its number): 2.0" in model.next_request(90)
    model.do(command("sh stamp.sh"))
    allow(model, "rm stamp.sh")
    assert "The checks then run" in model.do(tool("report_steps", note="Stamped"))
    model.finish()
    status = until(lambda: (each := room.sam.list_playbooks()["playbooks"][0])["last_run"] and each, 60)
    assert (status["playbook"]["first_time"]["prompts"], status["last_run"]["tally"]["prompts"]) == (2, 1)
