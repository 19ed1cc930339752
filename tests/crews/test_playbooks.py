"""A playbook from a scripted agent's conversation, with a real runner."""

import json

import pytest

from tests.support.crews import call, follow
from tests.support.runners import Hired
from tests.support.waiting import until

pytestmark = pytest.mark.processes

DRAFT = """\
Here is the card:

```markdown
# Stamp

## Goal
Write the version into a file.

## Inputs
- version: which one

## Steps
1. Look around. [review]
2. Write it.

## Checks
- `echo "wanted $INPUT_VERSION"; test "$(cat stamp)" = "$INPUT_VERSION"`

## Allowed
- `curl *`
```
Tell me if it fits."""
VERSION = "2; $(touch pwned)"


def answer(up, room, *, allow=True):
    card = up.prompt_card(room)
    up.browser.answer_approval(key=card["key"], allow=allow)
    until(lambda: not room.sql("SELECT FROM approvals WHERE room = %s AND key = %s", room.id, card["key"]))
    return card["detail"]


def test_a_run_asks_only_for_what_is_never_remembered_and_a_failed_check_goes_back_to_it(room, start_up):
    up = start_up()
    follow(
        up,
        ("Write down the work", [f"!say {DRAFT}"]),
        (
            "1. Look around",
            ["!ask git log -q README.md", "!ask rm -f junk", call("report_steps", note="Looked")],
        ),
        (
            "2. Write it",
            ["!run echo 1 > stamp", call("submit_task", note="Stamp"), call("report_steps", note="Written")],
        ),
        (
            "has work that change 1 lacks",
            [call("submit_task", note="Mend"), call("report_steps", note="Submitted")],
        ),
        ("> wanted (.*)", [r"!run echo '\1' > stamp", call("report_steps", note="Mended")]),
    )
    first = up.hire("!ask git log\n!ask rm -f junk\n!ask ls && ls", until_state=None)
    assert [answer(up, room) for _ in range(3)] == ["git log", "rm -f junk", "ls && ls"]
    first.wait("idle")
    draft = json.loads(up.run("playbook", "make", first.name, "--json").stdout)
    assert draft["text"].startswith("# Stamp\n")
    assert draft["text"].endswith('"$INPUT_VERSION"`\n\n## Allowed\n- `git log *`')
    up.run("playbook", "edit", "1", env={"EDITOR": "sed -i s/Stamp/Stamps/"})

    runner = Hired(
        up,
        json.loads(up.run("playbook", "run", "stamps", "--input", f"Version={VERSION}", "--json").stdout)[
            "agent"
        ],
    )
    assert answer(up, room) == "rm -f junk"
    until(lambda: "waits for your review: Looked" in str(up.person.list_needs()), 60, runner.explain)
    up.run("playbook", "continue", "1")
    until(lambda: up.person.list_playbooks()["playbooks"][0]["last_run"], 60, runner.explain)
    assert sorted(each.name for each in runner.tree.glob("[sp][tw]*")) == ["stamp"]
    assert f"+{VERSION}" in up.run("change", "diff", "1").stdout
    shown = up.run("playbook", "show", "Stamps").stdout
    assert "1 message · 3 prompts" in shown.partition("First time")[2]
    assert "finished  0 messages · 1 prompt " in shown


def test_commands_that_were_typed_onto_a_card_run_only_once_this_machine_has_accepted_them(room, start_up):
    up = start_up()
    steps = ["!ask git status", "!ask rm -f junk", call("report_steps", note="Done")]
    follow(up, ("Write down the work", ["!say No."]), ("1. Do it", steps))
    id = up.person.make_playbook(agent=up.hire("!say Done").name)["id"]
    card = (
        "# Typed\n## Goal\nG\n## Steps\n1. Do it\n## Checks\n- `touch ran`\n## Allowed\n- git status *\n- "
        "rm *\n- rm -f junk"
    )
    up.person.save_playbook(id=id, text=card)
    agent = Hired(up, up.person.run_playbook(name="Typed")["agent"])
    assert answer(up, room, allow=False) == "touch ran"
    assert "checks were not accepted" in agent.wait("failed")
    agent.order("retry")
    assert [answer(up, room) for _ in range(3)] == [
        "touch ran",
        "git status *\nrm *\nrm -f junk",
        "rm -f junk",
    ]
    until(lambda: up.person.list_playbooks()["playbooks"][0]["last_run"], 60, agent.explain)
    assert (agent.tree / "ran").exists()
