"""The patterns and their failures, through the vendors' SDKs."""

import asyncio
import json
import threading

import msgspec
import pytest

from agentroom_cli.consult import panel_patterns
from agentroom_cli.consult.panel import Panel, PanelFailed
from agentroom_cli.consult.profiles import Advisor
from tests.support.advisors import PLAN, Raw

RUNTIMES = ["anthropic-api", "openai-api"]
BUSY = Raw(429, '{"error": {"message": "Slow down"}}', {"retry-after-ms": "1"})


@pytest.fixture
def talk(api, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def talk(pattern, *advisors):
        panel = Panel(msgspec.convert(advisors, list[Advisor]), tmp_path, [("The task", "Do it")], [])
        plan, views = panel_patterns.conclude(asyncio.run(panel_patterns.PATTERNS[pattern](panel)))
        return plan, views, [turn.failure for turn in panel.failures]

    return talk


def test_a_draft_is_reviewed_revised_and_checked(api, talk):
    api.script["b"] = lambda asked: f"B's {asked.stage}\n## Risks\n- Late"
    plan, views, _ = talk(
        "draft_review_revise", api.advisor("b"), api.advisor("a", RUNTIMES[0], role="Drafter")
    )
    draft, review, revision, check = api.asked
    assert [each[:2] for each in api.asked] == [
        ("a", "draft"),
        ("b", "review"),
        ("a", "revision"),
        ("b", "final check"),
    ]
    assert "> Do it" in draft.text
    assert "> The draft by a." in review.text
    assert "> B's review" in revision.text
    assert "> The revision by a." in check.text
    assert (plan.recommendation, plan.risks) == ("The revision by a.", ["Late (b)"])
    assert views == {"b, final check": "B's final check"}


def test_opinions_are_given_apart_and_at_once_and_the_heaviest_leads(api, talk):
    both = threading.Barrier(2, timeout=20)
    api.script = dict.fromkeys("ab", lambda asked: (both.wait(), f"{asked.advisor} thinks so")[1])
    plan, views, _ = talk("parallel_opinion", api.advisor("a"), api.advisor("b", weight=2))
    assert (plan.recommendation, views) == ("b thinks so", {"a, opinion": "a thinks so"})


def test_a_deliberation_ends_in_a_synthesis_of_all_that_was_said(api, talk):
    api.script["b"] = lambda asked: f"B's {asked.stage}\n## Agreements\n- Cents\n## Disagreements\n- Rounding"
    plan, _, _ = talk("deliberation", api.advisor("a"), api.advisor("b", RUNTIMES[0], weight=3))
    assert [each.stage for each in api.asked] == ["position"] * 2 + ["response"] * 2 + ["synthesis"]
    assert all(
        "> The position by a." in each.text and "> B's position" in each.text for each in api.asked[2:]
    )
    assert "# The response of b (weight 3)" in api.asked[-1].text
    assert (plan.recommendation, plan.agreements, plan.disagreements) == (
        "B's synthesis",
        ["Cents"],
        ["Rounding"],
    )


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (BUSY, "429 Too Many Requests: .*Slow down"),
        (Raw(200, "<html>"), "its reply is malformed"),
        (Raw(200, '{"choices": [], "content": 7}'), "its reply is malformed"),
        (Raw(307, "", {"Location": "/elsewhere"}), "307"),
        (" \n", "its reply is empty"),
        (None, "timed out after 0.2 s"),
    ],
)
def test_a_blocking_advisor_fails_the_panel_by_name_and_cause(api, talk, runtime, reply, cause):
    api.script = {"a": reply or api.held(), "b": api.held()}
    failing = api.advisor("a", runtime, timeout=60 if reply else 0.2)
    with pytest.raises(PanelFailed, match=rf"^a \({runtime}\) failed at its opinion: {cause}"):
        talk("parallel_opinion", failing, api.advisor("b"))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_passing_429_is_ridden_out(api, talk, runtime):
    api.script["a"] = lambda _: PLAN if api.asked[1:] else BUSY
    assert talk("parallel_opinion", api.advisor("a", runtime))[0].checks == ["The row counts match."]


@pytest.mark.parametrize(
    ("pattern", "stage", "recommendation"),
    [
        ("draft_review_revise", "draft", "The opinion by b."),
        ("draft_review_revise", "revision", "Mine"),
        ("parallel_opinion", "opinion", "The opinion by b."),
        ("deliberation", "position", "The synthesis by b."),
        ("deliberation", "synthesis", "Mine"),
    ],
)
def test_an_advisor_that_cannot_block_drops_out(api, talk, pattern, stage, recommendation):
    api.script["a"] = lambda asked: Raw(400, "No") if asked.stage == stage else "Mine"
    frail = api.advisor("a", can_block=False, role="drafter", weight=2)
    plan, _, failures = talk(pattern, frail, api.advisor("b", can_block=False))
    assert plan.recommendation == recommendation
    assert failures == [f"a (openai-api) failed at its {stage}: 400 Bad Request: No"]
    assert [each.stage for each in api.asked if each.advisor == "a"][-1] == stage


def test_a_panel_in_which_nobody_answers_has_failed(api, talk):
    with pytest.raises(PanelFailed, match="No advisor answered"):
        talk("deliberation", api.advisor("a", can_block=False, api_key_env="UNSET_KEY"))
    assert not api.asked


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_address_gets_only_the_key_named_for_it_and_none_is_repeated(api, talk, runtime, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "the-vendors-key")
    monkeypatch.setenv("THEIRS", "their-own-key\r\n")
    api.script["b"] = Raw(401, "Wrong key: their-own-key")
    named = api.advisor("b", runtime, api_key_env="THEIRS", can_block=False)
    _, _, (failure,) = talk("parallel_opinion", api.advisor("a", runtime), named)
    headers = {each.advisor: json.dumps(each.headers) for each in api.asked}
    assert "the-vendors-key" not in headers["a"] + headers["b"]
    assert ("their-own-key" in headers["a"], "their-own-key" in headers["b"]) == (False, True)
    assert failure.endswith("401 Unauthorized: Wrong key: [key]")
