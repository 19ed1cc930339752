"""The page for everyone: axe-core in light and dark, a phone's width, the keyboard and local times."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.page import RoomPage, expect
from tests.support.played_crew import CARD, PlayedCrew, PlayedPlaybook
from tests.support.played_runner import CHANGED_FILE, new_run
from tests.support.programs import REPOSITORY, unavailable

AXE = REPOSITORY / ".tools/node_modules/axe-core/axe.min.js"
VIEWS = [
    "agents/ada",
    "agents/eve",
    "agents/eve/uncommitted",
    "agents/eve/details",
    "hire",
    "tasks",
    "tasks/1",
    "tasks/1/edit",
    "leases",
    "leases?q=a.py",
    "search?q=orders",
    "contract/api",
    "proposals/2",
    "settings",
    "projects",
    "decisions/1",
    "consults/1",
    "changes/1",
    "base/main",
    "hire-crew",
    "crews/1",
    "playbooks/1",
    "playbooks/1/edit",
    "runs/1",
    "connectors",
]
SERIOUS = """async (part) => (await axe.run(part, {preload: false, resultTypes: ["violations"]})).violations
    .filter(({id, impact}) => id === "region" || ["serious", "critical"].includes(impact))
    .flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""
OVERFLOWING = """() =>
    [...document.querySelectorAll("html, .bar, .side, #filters, #scroller, #composer, .body")]
    .filter((part) => part.scrollWidth > part.clientWidth)
    .map((part) => part.outerHTML.slice(0, 60))"""


@pytest.fixture
def busy(room, ada, bob, laptop):
    room.seat("Maximiliana Featherstonehaugh").bring(
        "maximilianas-second-claude-on-the-laptop", project="web"
    )
    ada.record_decision(what="Prices are in cents " * 8, why="Floats round")
    for _ in range(2):
        ada.share_consult(task="Split the orders " * 9, pattern="deliberation", advisors=["a"], seconds=600)
    ada.share_turn(id=1, advisor="a", runtime="codex-cli", stage="position", text="429 " * 40, failed=True)
    ada.end_consult(id=1, outcome="finished", suggestions=[{"title": "Split", "paths": ["deep/" * 30]}])
    bob.request_access(project="main", path="src/" + "deep/" * 20 + "a.py", reason="Types")
    ada.create_task(title="Orders " * 12, paths=["src/" + "deep/" * 20 + "**"])
    ada.claim_task(id=1)
    ada.propose_contract_change(doc="api", reason="First", content="GET /old\n")
    room.sam.review_proposal(id=1, accept=True)
    ada.propose_contract_change(doc="api", reason="Rename", content="GET /new\n", base_version=1)
    request = room.sam.request(text="Guests can **check out**")["id"]
    bob.inbox()
    bob.ack(ids=[request], note="I will drop `sign_in`")
    bob.send_message(text="See [the plan](/plan)", to="Sam", reply_to=request)
    ada.send_message(text="|" + " Column |" * 12 + "\n|" + "-|" * 12 + "\n|" + " value |" * 12)
    ada.report_activity(calls=[{"tool": "Bash", "detail": "pytest " * 20}])
    ada.ask_approval(key="a-waiting-prompt", tool="Bash", detail="make \u200bdeploy", seconds=600)
    long_path, diff = "src/" + "deep/" * 20 + "a.py", "@@ -1 +1 @@\n-old\n+" + "new " * 60
    laptop.report_connectors()
    eve = laptop.hire(
        "eve", "working", browser=True, worktree=f"/{long_path}", ports=[*range(14000, 14010)], cost=1.5
    )
    laptop.hire("fay", "signed out", detail="Run `claude auth login` on laptop, then retry.")
    laptop.files = [{"path": long_path, "diff": diff}]
    laptop.entries = [
        {"kind": "setup", "title": "npm ci", "text": "added " * 60, "status": "done"},
        {"kind": "prompt", "by": "Sam", "text": "Build the **cart**"},
        {"kind": "plan", "steps": [{"text": "Read " * 30, "status": "in_progress"}]},
        {"kind": "tool", "title": f"Edit {long_path}", "diffs": laptop.files, "status": "failed"},
        {"kind": "reply", "text": f"See `{long_path}`"},
    ]
    laptop.set_rules()
    laptop.test_base(passed=False, summary="`test` ended with status 1")
    change = laptop.submit(ada, "deep/" * 20 + "orders", task=1, note="Orders " * 30, sensitive=[long_path])
    laptop.at_hub.report_change(**change, own_run=new_run(change["commit"], first_try="f" * 16))
    comment = {"path": CHANGED_FILE["path"], "line": 19, "text": "Validate " * 20}
    room.sam.review_change(**change, accept=True, note="Good", comments=[comment])
    laptop.submit(room.sam, "mail")
    renamed = {"path": long_path, "old_path": f"old/{long_path}", "status": "renamed", "sensitive": True}
    tokens = [[name, "word " * 9] for name in ("k", "s", "c", "m", "nf", "cut")]
    laptop.changed["files"] = [
        CHANGED_FILE,
        renamed | {"lines": [["-", 12345, 0, tokens], ["+", 0, 12345, tokens]]},
    ]
    laptop.keep_queue(
        asking={"key": "c" * 16, "commands": {"test": "make " * 30}},
        conflicts=[{"one": "ada", "other": "bob", "files": [long_path]}],
    )
    crew = PlayedCrew(laptop, goal="Guest checkout " * 9, agents=["codex"]).start("Mail")
    crew.propose({"title": "Refunds " * 12, "paths": [long_path], "description": "Use `cents` " * 20})
    crew.report(crew.lead.name, "idle", cost=25)
    PlayedPlaybook(laptop, CARD.replace("NOTES.md", long_path)).start().report_steps(note="Listed " * 40)
    eve.ask_approval(key="a-question", tool="Question", detail="Which?", seconds=600, choices=["Cents " * 20])
    room.sql("UPDATE approvals SET lapses_at = expires_at WHERE room = %s", room.id)
    return room


@pytest.mark.long
@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 360)])
def test_no_part_overflows_or_has_a_serious_axe_finding(browser, busy, scheme, width):
    if not AXE.exists():
        unavailable("axe-core is not installed; run `make hosts`")
    options = {"color_scheme": scheme, "viewport": {"width": width, "height": 900}}
    with RoomPage(browser, busy.sam.link, **options) as view:
        page, home = view.page, view.page.url
        view.context.add_init_script(path=AXE)

        def check(part="html"):
            assert page.evaluate(SERIOUS, part) + page.evaluate(OVERFLOWING) == [], page.url

        page.reload()
        check()
        for pane in page.locator("#panes input:visible").all():
            pane.check()
            check()
        page.keyboard.press("Control+k")
        page.keyboard.type("a")
        expect(page.get_by_role("option", name="All results")).to_be_attached()
        check()
        for address in [f"{home}/{path}" for path in VIEWS] + [busy.hub.url, f"{busy.hub.url}/office"]:
            page.goto(address)
            expect(page.get_by_text(re.compile("Asking (its machine|a runner)"))).to_be_hidden()
            # The panels beside a view are those that were checked above.
            check("#view" if address.startswith(home) else "html")


def test_the_keyboard_reaches_the_composer_and_a_view_and_comes_back(ada, view):
    keys = view.page.keyboard
    keys.press("Tab")
    keys.press("Tab")
    keys.press("Enter")
    expect(view.draft).to_be_focused()
    keys.press("Control+k")
    keys.type("all")
    keys.press("ArrowDown")
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(view.opened.get_by_role("heading", name="Board")).to_be_focused()
    keys.press("Escape")
    expect(view.draft).to_be_focused()
    expect(view.feed).to_be_visible()


def test_times_are_the_readers_own(browser, room, ada):
    with RoomPage(browser, room.sam.link, timezone_id="Asia/Kathmandu", locale="de-DE") as view:
        ada.send_message(text="Now")
        time = view.feed.locator(".message time")
        at = datetime.fromisoformat(time.get_attribute("datetime"))
        expect(time).to_have_text(re.compile(f"{at.astimezone(ZoneInfo('Asia/Kathmandu')):%H:%M}$"))
