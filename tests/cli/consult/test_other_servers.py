import asyncio
import json
import os
from pathlib import Path

import pytest

from agentroom_cli.consult import apis
from agentroom_cli.consult.profiles import Advisor
from agentroom_cli.consult.runtime import Failure, Question
from tests.support.agents.model import Raw

ASK = {"anthropic-api": apis.ask_anthropic, "openai-api": apis.ask_openai}
FOR_THE_VENDORS = {
    "ANTHROPIC_CUSTOM_HEADERS": "X-Team: private",
    "OPENAI_CUSTOM_HEADERS": "X-Team: private",
    "OPENAI_ORG_ID": "private",
    "OPENAI_PROJECT_ID": "private",
    "ANTHROPIC_API_KEY": "private",
    "OPENAI_API_KEY": "private",
}


@pytest.fixture
def ask(api, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def ask(runtime, **more):
        advisor = Advisor(**api.advisor("a", runtime, **more))
        return asyncio.run(ASK[runtime](advisor, Question("Advise", "# Your turn: opinion", Path())))

    return ask


@pytest.mark.parametrize("runtime", ASK)
def test_what_is_set_for_the_vendor_goes_to_the_vendor_alone(api, ask, monkeypatch, runtime):
    addresses = {"OPENAI_BASE_URL": api.url, "ANTHROPIC_BASE_URL": api.url.removesuffix("/v1")}
    for name, value in (FOR_THE_VENDORS | addresses).items():
        monkeypatch.setenv(name, value)
    ask(runtime)
    assert FOR_THE_VENDORS.items() <= os.environ.items()
    ask(runtime, base_url="")
    other, vendor = api.asked
    assert "private" not in str(other.headers)
    assert "'x-team': 'private'" in str(vendor.headers).lower()


@pytest.mark.parametrize("runtime", ASK)
@pytest.mark.parametrize("reason", ["refusal", "content_filter", "model_context_window_exceeded", "error"])
def test_a_reply_that_was_stopped_is_no_answer(api, ask, runtime, reason):
    choice = {"message": {"content": "Half"}, "finish_reason": reason}
    api.script["a"] = Raw(
        200, json.dumps({"content": [{"text": "Half"}], "stop_reason": reason, "choices": [choice]})
    )
    with pytest.raises(Failure, match=reason):
        ask(runtime)
