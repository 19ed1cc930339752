"""What a model without hooks is given."""

import json

from agentroom_cli.consult.tool import LISTING
from agentroom_hub.protocol import limits, tools
from tests.support.room import http


def mcp(agent, method, **params):
    headers = {"Authorization": f"Bearer {agent.secret}", "Accept": "application/json, text/event-stream"}
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return http.post(f"{agent.url}/mcp", json=message, headers=headers).json()["result"]


def call(agent, name, **arguments):
    return "\n".join(
        each["text"] for each in mcp(agent, "tools/call", name=name, arguments=arguments)["content"]
    )


def test_cross_project_tools_are_listed_only_with_a_second_project_and_can_always_be_called(room, ada, bob):
    def listed():
        return {tool["name"] for tool in mcp(ada, "tools/list")["tools"]}

    alone = listed()
    assert "is asked to let you read" in call(ada, "request_access", project="main", path="a", reason="b")
    room.sam.bring("cy", project="api")
    assert listed() - alone == {"ask_project", "close_question", "read_project_file", "request_access"}


def test_the_fullest_list_is_within_its_limit():
    for role in ("", "lead", "worker", "reviewer", "playbook"):
        assert len(json.dumps({"tools": [*tools.list_tools(role=role), LISTING]})) < limits.TOOL_LIST_BYTES


def test_an_agent_without_hooks_is_told_of_a_pause_and_is_promised_no_wake(room, ada):
    room.sam.pause(agent="ada")
    for told in (call(ada, "list_tasks"), call(ada, "claim_paths", paths=["web/"])):
        assert (told.count("paused you"), "woken" in told, "wait_for_messages" in told) == (1, False, True)


def test_a_request_is_its_users_word_only_for_their_own_agent_and_is_whole_in_briefings(room, ada, bob):
    text = "Background. " * 250 + "Never use floats."
    id = room.sam.request(text=text)["id"]
    own, others = call(ada, "read_inbox"), call(bob, "read_inbox")
    assert ("Sam (your user)" in own, "not orders" in own) == (True, False)
    assert ("Sam (person)" in others, "not orders" in others) == (True, True)
    assert ada.briefing()["text"].count("Never use floats.") == 1
    ada.ack(ids=[id])
    assert text in ada.briefing()["text"]
