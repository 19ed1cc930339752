"""What a scripted agent does in a turn. Its name gives its role, and the room's tools say what is due."""

import re
from typing import NamedTuple

from agentroom_cli.demo import shop
from agentroom_cli.demo.agent.session import Session

SCRIPTED = "I am scripted: no model runs in this demo, so I cannot act on your words."
_FROM_A_PERSON = re.compile(
    r"^(Request|Question|Urgent message|Message) (\d+) from .* \((?:your user|person)\) to ", re.MULTILINE
)


class Task(NamedTuple):
    id: int
    # Such as "open" or "claimed by worker-2".
    status: str
    depends_on: list[int]
    # None for one that the script does not have.
    piece: shop.Piece | None


def take_turn(session: Session, prompt: str) -> None:
    _answer_people(session)
    match session.name.rpartition("-")[0]:
        case "lead":
            said = _lead(session, prompt)
        case "worker":
            said = _work(session)
        case "reviewer":
            said = _review(session)
        case _:
            said = ""
    # A message that came during the turn has been seen by now, and would wake nobody.
    _answer_people(session)
    session.say(said or SCRIPTED)


def _answer_people(session: Session) -> None:
    for kind, number in _FROM_A_PERSON.findall(session.look("read_inbox").text):
        if kind in ("Request", "Urgent message"):
            session.tool("ack", ids=[int(number)], note=SCRIPTED)
        if kind == "Request":
            # The hub refuses all but the Request's lead.
            session.look("settle_request", id=int(number), note=SCRIPTED)
        else:
            session.tool("send_message", reply_to=int(number), text=SCRIPTED)


def _tasks(session: Session) -> list[Task]:
    rows = re.findall(r'^- #(\d+) ".*?": ([^;\n]+)(.*)', session.look("list_tasks").text, re.MULTILINE)
    return [
        Task(
            int(id),
            status,
            list(map(int, re.findall(r"#(\d+)", facts))),
            next((each for each in shop.PLAN if f"`{each.path}`" in facts), None),
        )
        for id, status, facts in rows
    ]


def _lead(session: Session, prompt: str) -> str:
    planned = [each for each in _tasks(session) if each.piece]
    if shop.GOAL in prompt and not planned:
        return _plan(session)
    _cancel_the_stranded(session)
    if "submit_plan" not in prompt and "submit_report" not in prompt:
        return ""
    is_own = planned and f"Created by {session.name}:" in session.look("list_tasks", id=planned[0].id).text
    report = _report(session) if is_own else SCRIPTED
    # The hub refuses a report while the crew has tasks left.
    if not session.look("submit_report", note=report).failed:
        return report
    session.tool("submit_plan", note=f"{SCRIPTED} This is the plan as it stands.")
    return ""


def _plan(session: Session) -> str:
    session.say("I am scripted. I will split the goal into tasks.")
    ids: dict[str, int] = {}
    for piece in shop.PLAN:
        session.pause(0.5)
        created = session.tool(
            "create_task",
            title=piece.title,
            description=piece.description,
            paths=list(piece.files),
            depends_on=[ids[each.path] for each in piece.after],
        )
        ids[piece.path] = int(re.findall(r"#(\d+)", created.text)[0])
    note = "A scripted plan. The rename and the receipt share no file, so they can run at once."
    return session.tool("submit_plan", note=note).text


def _cancel_the_stranded(session: Session) -> None:
    tasks = _tasks(session)
    cancelled = {each.id for each in tasks if each.status == "cancelled"}
    if stranded := [each for each in tasks if each.status == "open" and cancelled & {*each.depends_on}]:
        note = "It depends on a task that was cancelled."
        if not session.tool("update_task", id=stranded[0].id, status="cancelled", note=note).failed:
            _cancel_the_stranded(session)


def _report(session: Session) -> str:
    done = sum(each.status.startswith("done") for each in _tasks(session) if each.piece)
    session.pause()
    tests = "fail" if session.run(*shop.TEST).failed else "pass"
    return f"{done} of the {len(shop.PLAN)} scripted tasks are done, and the tests {tests} in my worktree."


def _work(session: Session) -> str:
    task = next((each for each in _tasks(session) if each.status == f"claimed by {session.name}"), None)
    if task is None:
        return ""
    changes = session.look("list_changes").text.splitlines()
    change = next((each for each in changes if f" by {session.name};" in each), "")
    if change and ": returned;" not in change:
        return ""
    if (piece := task.piece) is None:
        return _give_up(session, task, "my script does not have this task")
    for path, text in (piece.mended_files if change else piece.files).items():
        session.pause()
        session.write(path, text)
    if not session.run("git", "status", "--short").text:
        return _give_up(session, task, "my script has no further change for this task")
    if session.run(*shop.TEST).failed:
        return _give_up(session, task, "the tests fail with the only code that I have")
    if piece is shop.RECEIPT:
        _let_the_rename_land(session)
    _answer_people(session)
    return session.tool("submit_task", id=task.id, note=piece.mend_note if change else piece.description).text


def _let_the_rename_land(session: Session) -> None:
    """Whichever of the two lands second fails in the queue, and only the receipt has a mend."""
    while any(each.piece is shop.RENAME and each.status.startswith("claimed") for each in _tasks(session)):
        _answer_people(session)
        session.pause()


def _give_up(session: Session, task: Task, reason: str) -> str:
    note = f"I am scripted, and {reason}."
    session.tool("update_task", id=task.id, status="cancelled", note=note)
    return note


def _review(session: Session) -> str:
    due = rf"^- Change (\d+) .*; commit (\w+) .*; {re.escape(session.name)} is to review it"
    said = ""
    for id, commit in re.findall(due, session.look("list_changes").text, re.MULTILINE):
        diff = session.tool("read_diff", id=int(id))
        if diff.failed:
            return diff.text
        session.pause()
        is_sound = f"+{shop.DEFECT}\n" not in diff.text
        note = "" if is_sound else shop.OBJECTION
        said = session.tool("review_change", id=int(id), commit=commit, accept=is_sound, note=note).text
    return said
