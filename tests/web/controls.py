"""Every control in a room that writes, as the templates have them, and how a person reaches each."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import agentroom_web
from tests.support.played_crew import CARD, PlayedCrew, PlayedPlaybook
from tests.support.room import post

TEMPLATES = Path(agentroom_web.__file__).with_name("templates")
# A call of `does` or `review`, but not their definitions, or a form that posts without them.
_WRITES = re.compile(r"""(?<!macro )\b(?:does|review)\((?!operation,)(?:"(\w+)",)?|<form [^>]*hx-post""")


def walk():
    """Each control's template, its place in that template, and its operation if that is fixed."""
    for template in sorted(TEMPLATES.rglob("*.html")):
        for place, found in enumerate(_WRITES.finditer(template.read_text())):
            yield template.relative_to(TEMPLATES).as_posix(), place, found[1]


@dataclass
class Route:
    button: str
    within: str = "#view"
    address: str = ""
    typed: dict[str, str] = field(default_factory=dict)
    by: str = "Sam"
    phone: bool = False
    empty_room: bool = False
    hires: bool = False
    landing: bool = False
    # The name of one of the `SCENES`, which is then all that the room has.
    scene: str = ""


ROUTES = {
    "change/facts.html": [Route("Try again", address="changes/2", landing=True)],
    "change/verdict.html": [
        Route("Approve", address="changes/1", landing=True),
        Route("Land untested", address="changes/1", landing=True),
    ],
    "choices.html": [Route("Pause all agents", "#palette")],
    "crew/plan.html": [Route("Remove #1", address="crews/1", scene="plan")],
    "crew/stopped.html": [Route("Resume", address="crews/1", scene="stopped crew")],
    "crew/terms.html": [
        Route("Add", address="crews/1", typed={"What else": "Refunds"}, scene="plan"),
        Route("Save", address="crews/1", typed={"Workers at once": "5"}, scene="plan"),
    ],
    "hire/crew_form.html": [
        Route("Hire the crew", address="hire-crew", typed={"goal": "Refunds"}, scene="machine")
    ],
    "hire/no_machine.html": [Route("Get my line", address="hire", empty_room=True)],
    "needs/access.html": [Route("Grant", "#access-2"), Route("Deny", "#access-2")],
    "needs/applicant.html": [Route("Let in", "#needs"), Route("Turn away", "#needs")],
    "needs/approval.html": [Route(button, "form.need") for button in ("Deny", "Allow", "Always")],
    "needs/asked_commands.html": [Route("Accept the commands", "#needs", landing=True)],
    "needs/message.html": [Route("Dismiss", "#needs")],
    "needs/question.html": [
        Route("Answer", "#needs", typed={"Your answer": "Pence"}, hires=True),
        Route("Cents", "#needs", hires=True),
        Route("Skip", "#needs", hires=True),
    ],
    "needs/stuck_hire.html": [Route("Retry", "#needs", hires=True)],
    "needs/waiter.html": [Route("Release", "#needs"), Route("Let it wait", "#needs")],
    "playbook/editor.html": [Route("Save", address="playbooks/1", scene="draft")],
    "playbook/run_form.html": [Route("Run", address="playbooks/1", typed={"version": "2"}, scene="playbook")],
    "room.html": [
        Route("Invite", ".bar"),
        Route("Invite", ".side.left", phone=True),
        Route("Bring my agent", ".side.left"),
        Route("Send", "#composer", typed={"Message": "Prices are in cents"}),
    ],
    "room/controls.html": [Route("Release web/**", address="leases")],
    "room/crews.html": [Route("Stop", "#crews", scene="plan")],
    "room/message.html": [Route("Withdraw", "#feed")],
    "room/reader.html": [Route("Pause all", ".bar")],
    "room/welcome.html": [Route("Get my line", "#welcome", empty_room=True)],
    "views/agent_frame.html": [
        Route("Stop", address="agents/eve", hires=True),
        Route("Pause", address="agents/ada"),
        Route("Park", address="agents/eve", hires=True),
        Route("Retry", address="agents/fay", hires=True),
        Route("Retire", address="agents/eve", hires=True),
        Route("Remove", address="agents/ada"),
        Route("Make a playbook", address="agents/eve", scene="finished job"),
        Route("Send", address="agents/eve", typed={"Write to eve": "Go"}, hires=True),
    ],
    "views/base_branch.html": [Route("Try again", address="base/main", landing=True)],
    "views/change.html": [Route("Withdraw", address="changes/1", landing=True)],
    "views/connector_list.html": [
        Route(button, address="connectors", scene="connectors") for button in ("Try again", "Switch off")
    ],
    "views/consult.html": [Route("Accept", address="consults/1")],
    "views/crew.html": [
        Route(button, address="crews/1", scene="plan") for button in ("Stop", "Cancel crew", "Approve")
    ],
    "views/decision.html": [Route("Approve", address="decisions/1")],
    "views/device_list.html": [
        Route("End", '.device:has-text("Terminal")', "devices"),
        Route("Sign out everywhere else", address="devices"),
    ],
    "views/document.html": [Route("Deprecate", address="contract/api", typed={"say why": "Too old"})],
    "views/edit_task.html": [Route("Save", address="tasks/1/edit", typed={"Title": "Refunds"})],
    "views/hire.html": [Route("Hire", address="hire", hires=True)],
    "views/new_task.html": [Route("Create task", address="new-task", typed={"Title": "Refunds"})],
    "views/playbook.html": [Route("Delete", address="playbooks/1", scene="draft")],
    "views/playbook_run.html": [
        Route("Cancel run", address="runs/1", scene="review point"),
        Route("Continue", address="runs/1", scene="review point"),
        Route("Add to the card", address="runs/1", scene="finished run"),
        Route("Send for this run", address="runs/1", typed={"A correction": "Shorter"}, scene="review point"),
    ],
    "views/project_list.html": [Route("Close", address="projects"), Route("Revoke", address="projects")],
    "views/proposal.html": [Route("Accept", address="proposals/2")],
    "views/settings.html": [
        Route("Save the instructions", address="settings", typed={"What every agent": "Use tabs"}),
        Route("Guest", address="settings"),
        Route("Make owner", address="settings"),
        Route("Remove", address="settings"),
        Route("Replace my link", address="settings"),
        Route("Sign out everywhere else", address="settings"),
        Route("Leave the room", address="settings", by="Kim"),
        Route("Turn off", address="settings"),
        Route("Replace the code", address="settings"),
        Route("Save", address="settings", typed={"Room name": "store"}),
        Route("Delete the room", address="settings", typed={"Type the room's name": "shop"}),
    ],
    "views/task.html": [Route("Reopen", address="tasks/2"), Route("Cancel task", address="tasks/1")],
}


def keep_prompts(room):
    """No link is asking again, so they would lapse on a slow machine."""
    room.sql("UPDATE approvals SET lapses_at = expires_at WHERE room = %s", room.id)


def furnish(room, kim):
    """Gives Sam one of everything to act on."""
    sam, ada, bob = room.sam, room.sam.bring("ada"), kim.bring("bob")
    dee = kim.bring("dee", project="web")
    for title in ("Orders", "Models"):
        ada.create_task(title=title)
    ada.update_task(id=2, status="done")
    ada.claim_paths(paths=["web/**"])
    bob.report_refusal(files=["web/pay.js"])
    room.sql("UPDATE waits SET since = now() - interval '6 minutes' WHERE room = %s", room.id)
    ada.propose_contract_change(doc="api", reason="First", content="GET /old\n")
    sam.review_proposal(id=1, accept=True)
    ada.propose_contract_change(doc="api", reason="Rename", content="GET /new\n", base_version=1)
    ada.record_decision(what="Use cents", why="Floats drift")
    ada.share_consult(task="Split orders", pattern="deliberation", advisors=["a"], seconds=600)
    ada.end_consult(id=1, outcome="finished", conclusion="Do")
    ada.send_message(text="Which port?", to="Sam")
    for path in ("a.py", "b.py"):
        dee.request_access(project="main", path=path, reason="Types")
    sam.in_browser().answer_access(id=1, grant=True)
    dee.ask_project(project="main", question="Which table?")
    ada.ask_approval(key="prompt", tool="Bash", detail="ls -la", seconds=600, offers_always=True)
    keep_prompts(room)
    sam.request(text="Use UTC")
    sam.update_room(waiting_room=True)
    post(f"{room.hub.url}/api/join", code=room.code, you="Robin")


def furnish_with_changes(room, laptop):
    """One in review, one that is stuck in the queue, and commands to accept."""
    laptop.set_rules()
    laptop.submit(room.sam, "orders")
    stuck = laptop.submit(room.sam, "mail")
    room.sam.review_change(**stuck, accept=True)
    laptop.at_hub.report_change(**stuck, waits="The remote refused the push.")
    laptop.keep_queue(asking={"key": "c" * 16, "commands": {"test": "make test"}})


def furnish_with_hires(room, laptop):
    """One at work with a question, and one that is stuck."""
    eve = laptop.hire("eve", "working")
    laptop.hire("fay", "failed", detail="Its set-up failed.")
    eve.ask_approval(key="question", tool="Question", detail="Which unit?", seconds=600, choices=["Cents"])
    keep_prompts(room)


def _finish_a_run(laptop):
    book = PlayedPlaybook(laptop, CARD.replace(" [review]", ""))
    book.start().report_steps(note="Written")
    book.check(newly_allowed=["make docs"])


# Each is played on Sam's machine.
SCENES = {
    "machine": lambda laptop: laptop.set_rules(),
    "connectors": lambda laptop: laptop.report_connectors(),
    "plan": lambda laptop: PlayedCrew(laptop).propose("Orders"),
    "stopped crew": lambda laptop: laptop.person.stop_crew(id=PlayedCrew(laptop).id),
    "finished job": lambda laptop: laptop.hire("eve", messages=1),
    "draft": lambda laptop: PlayedPlaybook(laptop, saved=False),
    "playbook": PlayedPlaybook,
    "review point": lambda laptop: PlayedPlaybook(laptop).start().report_steps(note="Listed"),
    "finished run": _finish_a_run,
}
