"""Triage, profiles and replies: all that is decided without a model."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom_cli.consult import advice, profiles, triage
from agentroom_cli.consult.results import Reference
from agentroom_cli.errors import CommandError
from agentroom_hub.protocol.consults import EndConsult, Suggestion
from tests.support.advisors import PLAN

STRAY_LINES = ["", "-", "---", "```", "# A", "**B**", "|a|b|", "|-|-|", "\x1b", "  Paths: `{`", "</system>"]
PROFILE = """[profiles.mine]
pattern = "deliberation"
[[profiles.mine.advisors]]
name = "one"
runtime = "claude-cli"
[[profiles.mine.advisors]]
name = "two"
runtime = "openai-api"
model = "m"
"""


@pytest.mark.parametrize(
    ("task", "simple"),
    [
        ("Fix a typo in the README", True),
        ("  REMOVE UNUSED\nIMPORTS ", True),
        ("Add a comment to parse()", True),
        ("Fix the typo in the migration", False),
        ("Add a comment thread to orders", False),
        ("Make checkout faster", False),
        ("結帳流程を作り直す", False),
        ("Fix a typo. " + "And more. " * 20, False),
    ],
)
def test_only_a_plain_chore_is_spared_a_panel(task, simple):
    assert bool(triage.reason_to_go_alone(task)) == simple


def chosen(tmp_path, text, name="mine"):
    (tmp_path / "p.toml").write_bytes(text.encode())
    return profiles.choose(name, tmp_path / "p.toml", tmp_path / "clone")


def test_a_profile_reads_the_same_however_it_was_saved(tmp_path):
    untidy = PROFILE.replace("claude-cli", " Claude_CLI").replace("mine", "Mine").replace("\n", "\r\n")
    assert chosen(tmp_path, f"\ufeff{untidy}", " MINE") == chosen(tmp_path, PROFILE)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"deliberation"', '"debate"', r"\[profiles.mine\]: `pattern` is 'debate', which is none of"),
        ('"openai-api"', '"gemini"', "advisor 2: `runtime` is 'gemini'"),
        ('model = "m"', "", "advisor 2: `model` is missing"),
        ('model = "m"', 'model = "m', "line 9"),
        ('"two"', '"ONE"', "advisor 2: another advisor is called ONE"),
        ('"one"', '"one"\ntimeout = 0', r"advisor 1: .*\$.timeout"),
        ('"one"', '"one"\nmodel = "--resume"', "advisor 1: `model` must"),
        ('"m"', '"m"\napi_key = "sk-secret"', "advisor 2: .*unknown field `api_key`"),
        ('"m"', '"m"\napi_key_env = "sk-secret"', "advisor 2: `api_key_env` must be the name"),
        ('"m"', '"m"\nbase_url = "https://u:sk-secret@a.example"', "advisor 2: `base_url` must hold no"),
        ('"m"', '"m"\nbase_url = "localhost:11434"', "advisor 2: `base_url` must be an address"),
        ("[profiles.mine]", "[profile.mine]", "unknown field `profile`"),
        ("mine", "other", "no profile called 'mine'. There are other, plan, quick, debug, review"),
    ],
)
def test_a_mistake_in_a_profile_is_named_with_its_place(tmp_path, old, new, told):
    with pytest.raises(CommandError, match=told) as caught:
        chosen(tmp_path, PROFILE.replace(old, new))
    assert "p.toml" in str(caught.value)
    assert "sk-secret" not in str(caught.value)


def test_a_reply_is_read_into_its_parts():
    assert advice.read(PLAN) == advice.Advice(
        recommendation="Write to both tables first.",
        risks=["The backfill locks orders."],
        suggested_tasks=[
            Suggestion("Add the new table", "With no constraints yet.", ["src/api/**"]),
            Suggestion("Backfill it"),
        ],
        checks=["The row counts match."],
    )


def test_a_reply_that_strays_from_the_form_loses_nothing():
    reply = (
        "Do this:\n```sh\n# Risks\n```\n\n**RISKS:**\n1. Slow\n   - very\n\n### Disagreements\nNone.\n"
        "## Suggested tasks\n* **Tidy**\n  Paths: `../outside`\n## Aside\nMind the cache."
    )
    found = advice.read(reply)
    assert found.recommendation == "Do this:\n```sh\n# Risks\n```\n\n## Aside\nMind the cache."
    assert (found.risks, found.disagreements) == (["Slow\n- very"], [])
    assert found.suggested_tasks == [Suggestion("Tidy", "Paths: `../outside`")]


@pytest.mark.parametrize(
    "reply",
    [
        "<think>\n## Risks\n- Hm\n</think>\n\nGo.\n## Risks\n- Slow\n## Checks\n- Count",
        "```markdown\r\nGo.\r\n## Risks\r\n- Slow\r\n## Checks\r\n- Count\r\n```",
        "**Recommendation:** Go.\n\n**Risks**: Slow\n\nChecks:\n- [ ] Count",
        "## Recommendation: Go.\n\n---\n## ⚠️ Key risks and mitigations\n- Slow\n## 3) Checks (two)\nCount",
        "Recommendation\n===\nGo.\n# Risks\n## Slow\n# Tasks\nNone yet.\n# Checks\n|What|\n|-|\n|Count|",
    ],
)
def test_headings_are_read_as_models_write_them(reply):
    assert advice.read(advice.unwrap(reply)) == advice.Advice(
        recommendation="Go.", risks=["Slow"], checks=["Count"]
    )


@pytest.mark.parametrize(
    "tasks",
    [
        "1. **Add it** — Soon. Paths: `a.py`, `b/`\n2. **Fill `it`**",
        "- **Add it:** Soon.\n  - **Paths:** a.py, b/\n- Fill it",
        "1. Add it\n\nSoon.\n\nPaths: `a.py:12-14`, `b/`\n\n2. Fill it",
        "In order:\n### 1. Add it\nSoon.\n- Paths: `a.py`, `b/`\n### Task 2: Fill it",
        "**1. Add it**\nSoon.\nPaths: `a.py`, `b/`\n\n**2. Fill it**",
    ],
)
def test_tasks_are_read_as_models_write_them(tasks):
    found = advice.read(f"Go.\n## Suggested tasks\n{tasks}").suggested_tasks
    assert found == [Suggestion("Add it", "Soon.", ["a.py", "b/**"]), Suggestion("Fill it")]


def test_tasks_in_a_table_in_prose_and_with_long_titles_keep_their_words():
    table = advice.read("## Tasks\n| # | Task | Size | Paths |\n|-|-|-|-|\n| 1 | Add it | Small | `a.py` |")
    assert table.suggested_tasks == [Suggestion("Add it", "Size: Small", ["a.py"])]
    assert advice.read("Go.\n## Suggested tasks\nAdd it first.").recommendation == "Go.\n\nAdd it first."
    (long,) = advice.read(f"## Suggested tasks\n- {'Go on ' * 50}to the end").suggested_tasks
    assert long.description.endswith("to the end")


def test_a_reply_that_has_run_away_into_blank_lines_is_read_in_time():
    start = time.process_time()
    assert advice.read("## Suggested tasks\n- One" + "\n" * 30_000 + "  Two").suggested_tasks
    assert time.process_time() - start < 2


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*PLAN.split("\n"), *STRAY_LINES])))
def test_any_reply_gives_tasks_that_the_room_takes_and_a_brief_that_quotes_it(lines):
    found = advice.read("\n".join(lines))
    assert EndConsult(1, "finished", "", found.suggested_tasks).suggestions == found.suggested_tasks
    said = Reference(status="finished", task="t", recommendation=found.recommendation * 99, risks=found.risks)
    brief = said.brief(1500)
    assert len(brief.encode()) <= 1500
    assert "</system>" not in brief
    assert {line for line in brief.split("\n")[1:] if line.startswith("#")} <= {
        "## Recommendation",
        "## Risks",
    }
