"""The adapters, on input captured from Claude Code 2.1.358 and Codex 0.177.3."""

import json
from pathlib import Path

import pytest

from agentroom_cli.hook import _link_down_warning
from agentroom_cli.hosts.events import HookOutput, Reply
from agentroom_cli.hosts.registry import HOSTS

EVERYTHING = Reply(context="news", refusal="leased", warning="careful", nudge="read your inbox")
both_hosts = pytest.mark.parametrize("host", ["claude-code", "codex"])


def payload(host, name):
    return (Path(__file__).with_name("payloads") / host / f"{name}.json").read_bytes()


def read(host, name):
    return HOSTS[host].read(payload(host, name), {})


def answer(host, name, reply):
    output = HOSTS[host].write(read(host, name), reply)
    assert (output.status, output.stderr) == (0, b"")
    return json.loads(output.stdout) if output.stdout else None


@pytest.mark.parametrize(
    ("host", "name", "kind"),
    [
        ("claude-code", "SessionStart.compact", "start"),
        ("claude-code", "SubagentStart", "subagent_start"),
        ("claude-code", "UserPromptSubmit", "prompt"),
        ("claude-code", "PreToolUse.Read", "before_tool"),
        ("claude-code", "PermissionRequest.Bash", "permission"),
        ("claude-code", "PostToolUse.Edit", "after_tool"),
        ("claude-code", "PostToolUseFailure.Bash", "after_tool"),
        ("claude-code", "Stop", "stop"),
        ("claude-code", "StopFailure", "halt"),
        ("claude-code", "Notification.idle_prompt", "halt"),
        ("claude-code", "FileChanged", "wake_check"),
        ("claude-code", "SessionEnd.other", "end"),
        ("codex", "SessionStart", "start"),
        ("codex", "SubagentStart", "subagent_start"),
        ("codex", "UserPromptSubmit", "prompt"),
        ("codex", "PreToolUse.Bash", "before_tool"),
        ("codex", "PermissionRequest.Bash", "permission"),
        ("codex", "PostToolUse.Bash", "after_tool"),
        ("codex", "Stop", "stop"),
        ("codex", "Interrupt", "halt"),
        ("codex", "SessionEnd", "end"),
    ],
)
def test_each_event_has_a_kind_and_an_empty_reply_says_nothing(host, name, kind):
    hook = read(host, name)
    assert hook.kind == kind
    assert HOSTS[host].write(hook, Reply()) == HookOutput()


def test_events_that_we_do_not_use_are_no_hook_event():
    assert read("claude-code", "PreCompact") is None
    assert read("claude-code", "Notification.permission_prompt") is None
    assert read("codex", "PreModelRequest") is None


@both_hosts
@pytest.mark.parametrize("junk", [b"", b"{", b"[]", b'{"hook_event_name": 1}', b'{"cwd": "\xff"}'])
def test_input_that_is_no_event_is_no_hook_event(host, junk):
    assert HOSTS[host].read(junk, {}) is None


@pytest.mark.parametrize(
    ("host", "name", "edits"),
    [
        ("claude-code", "PreToolUse.Write.subagent", ["/home/sam/shop/docs.md"]),
        ("claude-code", "PreToolUse.Edit", ["/home/sam/shop/src/api.py"]),
        ("claude-code", "PreToolUse.NotebookEdit", ["/home/sam/shop/n.ipynb"]),
        ("claude-code", "PreToolUse.Read", []),
        (
            "codex",
            "PreToolUse.apply_patch",
            ["src/new.py", "src/cart.py", "src/old.py", "src/util.py", "src/helpers.py"],
        ),
    ],
)
def test_an_edit_names_every_file_that_it_would_change(host, name, edits):
    hook = read(host, name)
    assert (hook.edits, hook.command) == (edits, None)


@pytest.mark.parametrize(
    "content", ["half an emoji: \ud83d", "\0", "x" * 5_000_000], ids=["surrogate", "nul", "huge"]
)
def test_an_edit_is_seen_whatever_it_writes(content):
    event = json.loads(payload("claude-code", "PreToolUse.Write"))
    event["tool_input"] = {"content": content, "file_path": "/shop/a.py"}
    assert HOSTS["claude-code"].read(json.dumps(event).encode(), {}).edits == ["/shop/a.py"]


@both_hosts
def test_a_shell_call_carries_its_command_and_its_id(host):
    event, hook = json.loads(payload(host, "PreToolUse.Bash")), read(host, "PreToolUse.Bash")
    assert (hook.command, hook.call) == (event["tool_input"]["command"], event["tool_use_id"])


@both_hosts
def test_an_mcp_tools_arguments_are_not_taken_for_a_command_or_a_file(host):
    event = json.loads(payload(host, "PreToolUse.mcp")) | {
        "tool_input": {"command": "rm a", "file_path": "a"}
    }
    hook = HOSTS[host].read(json.dumps(event).encode(), {})
    assert (hook.command, hook.file, hook.edits) == (None, None, [])


def test_a_subagents_call_says_so():
    assert read("claude-code", "PreToolUse.Write.subagent").subagent
    assert read("codex", "PreToolUse.apply_patch.subagent").subagent
    assert read("claude-code", "PreToolUse.Write").subagent is None


@both_hosts
def test_a_refusal_has_exactly_the_keys_that_the_host_accepts(host):
    pointer = "agentroom refused this call. Its note beside this result says why."
    context, reason = ("leased\n\nnews", pointer) if host == "codex" else ("news", "leased")
    assert answer(host, "PreToolUse.Bash", EVERYTHING) == {
        "systemMessage": "careful",
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "additionalContext": context,
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        },
    }


@both_hosts
def test_context_alone_neither_refuses_nor_approves(host):
    specific = {"hookEventName": "PreToolUse", "additionalContext": "news"}
    assert answer(host, "PreToolUse.Bash", Reply(context="news")) == {"hookSpecificOutput": specific}


@both_hosts
def test_a_permission_prompt_is_left_to_the_user_until_they_have_answered_on_the_page(host):
    def decision(reply):
        return answer(host, "PermissionRequest.Bash", reply)["hookSpecificOutput"]["decision"]

    assert answer(host, "PermissionRequest.Bash", Reply(context="news", nudge="read your inbox")) is None
    assert decision(Reply(refusal="no")) == {"behavior": "deny", "message": "no"}
    assert decision(Reply(allows=True)) == {"behavior": "allow"}


def test_the_answer_to_a_failed_call_names_its_own_event():
    specific = answer("claude-code", "PostToolUseFailure.Bash", EVERYTHING)["hookSpecificOutput"]
    assert specific == {"hookEventName": "PostToolUseFailure", "additionalContext": "news"}


def test_a_nudge_continues_the_turn_and_codex_gets_no_one_elses_words_with_it():
    reply = Reply(context="news", nudge="read your inbox")
    assert answer("codex", "Stop", reply) == {"decision": "block", "reason": "read your inbox"}
    specific = {"hookEventName": "Stop", "additionalContext": "news\n\nread your inbox"}
    assert answer("claude-code", "Stop", reply) == {"hookSpecificOutput": specific}


@both_hosts
def test_without_a_nudge_the_turn_ends(host):
    assert answer(host, "Stop", Reply(context="news")) is None


def test_a_wake_is_the_nudge_alone_on_stderr():
    output = HOSTS["claude-code"].write(read("claude-code", "FileChanged"), EVERYTHING)
    assert output == HookOutput(stderr=b"read your inbox", status=2)


@both_hosts
def test_the_hooks_ready_made_warning_is_in_its_hosts_format(host):
    ready_made = json.loads(_link_down_warning(f"/shop/.agentroom/{host}"))
    warning = "agentroom is not checking edits: its link is down. Run `agentroom doctor`."
    assert ready_made == answer(host, "PreToolUse.Bash", Reply(warning=warning))
