"""Answers an agent's requests for permission: by its mode, by what is always allowed, or by asking."""

import json
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from agentroom_cli.install.target import SERVER
from agentroom_cli.link.session.approvals import can_be_shown
from agentroom_cli.runner.acp import messages
from agentroom_cli.runner.agent import asking, playbooks
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_cli.runner.agent.record import Prompt
from agentroom_cli.runner.allowed import Rule
from agentroom_cli.runner.browser import playwright
from agentroom_hub.protocol import quoting
from agentroom_hub.protocol.conversations import Entry
from agentroom_hub.protocol.hiring import Allow

# A model words these anew each time, and they do not change what runs.
_COMMENTARY = {"command", "commands", "description", "timeout", "cwd"}


class _McpTool(NamedTuple):
    server: str
    name: str
    arguments: object


def rule_for(call: messages.ToolCall, entry: Entry, tree: Path) -> Rule:
    """Exactly what is asked for, which is both what the person is shown and what Always remembers."""
    if call.name is None and (tool := _mcp_tool(call)) and tool.arguments is not None:
        return Rule(f"mcp__{tool.server}__{tool.name}", json.dumps(tool.arguments, ensure_ascii=False))
    given = call.raw_input if isinstance(call.raw_input, dict) else {}
    command = given.get("command")
    is_plain = (
        call.kind == "execute" and given.keys() <= _COMMENTARY and given.get("cwd") in (None, str(tree))
    )
    if is_plain and isinstance(command, str | list):
        return Rule("Bash", command if isinstance(command, str) else shlex.join(map(str, command)))
    arguments = call.raw_input or {each.path: each.diff for each in entry.diffs} or _paths(call)
    # The tool "Bash" is shown as a command, and anything else by its arguments.
    name = call.name if call.name and call.name != "Bash" else call.kind or "a tool"
    return Rule(name, json.dumps(arguments, ensure_ascii=False) if arguments else entry.title)


def _paths(call: messages.ToolCall) -> list[str]:
    return [each.path for each in call.locations or []]


def is_free(
    agent: AgentContext, call: messages.ToolCall, rule: Rule, *, trusted: bool, host_mode: Allow | None
) -> bool:
    if (tool := _mcp_tool(call)) and tool.server == SERVER and call.name is None:
        return True
    if rule in agent.machine.allowed.rules():
        playbooks.note_allowed(agent, rule)
        return True
    if trusted and (agent.allow == "all" or playbooks.allows(agent, rule)):
        return True
    if trusted and agent.allow != "ask" and tool and _stays_in_the_page(agent, tool, call.title or ""):
        return True
    # In its mode for editing, a host asks only about files that it holds to be sensitive.
    if agent.allow == "ask" or host_mode in ("edits", "all") or call.kind != "edit" or not _paths(call):
        return False
    return all(_is_plain_file(agent.tree, path, trusted=trusted) for path in _paths(call))


def _mcp_tool(call: messages.ToolCall) -> _McpTool | None:
    """From what the host says of a call, and never from what a model could write in its place."""
    match call:
        case messages.ToolCall(
            meta={"gemini-cli": {"mcp": {"server_name": str(server), "tool_name": str(name)}}}
        ):
            return _McpTool(server, name, call.raw_input)
        case messages.ToolCall(
            meta={"is_mcp_tool_call": True}, raw_input={"server": str(server), "tool": str(name), **rest}
        ):
            return _McpTool(server, name, rest.get("arguments"))
        case messages.ToolCall(name=str(name)) if found := re.fullmatch("mcp__(.+?)__(.+)", name):
            return _McpTool(found[1], found[2], call.raw_input)
        # OpenCode gives an MCP tool's name as the title, and is made to ask only about the browser's.
        case messages.ToolCall(name=None, kind="other", status="in_progress", title=str(title)) if (
            found := re.fullmatch(r"([a-z\d-]+)_(browser_\w+)", title)
        ):
            return _McpTool(found[1], found[2], call.raw_input) if found[1] != SERVER else None
    return None


def _stays_in_the_page(agent: AgentContext, tool: _McpTool, title: str) -> bool:
    """Many of the browser's tools can also write to a `filename`. That is free only in its own folder."""
    servers = map(playwright.server_name, agent.browsers.profiles if agent.browsers else ())
    if tool.server not in servers or tool.name not in playwright.PAGE_TOOLS:
        return False
    if not isinstance(tool.arguments, dict):
        # Gemini CLI gives them only in the title.
        return title.startswith(tool.name) and "filename" not in title
    file = str(tool.arguments.get("filename") or "")
    return not file or (agent.tree / file).resolve().parent == agent.tree / playwright.output_folder(
        agent.hire.key
    )


def _is_plain_file(tree: Path, path: str, *, trusted: bool) -> bool:
    """Hidden files hold the settings of hosts, which can name commands."""
    if not (place := (tree / path).resolve()).is_relative_to(tree):
        return False
    hidden = [part for part in place.relative_to(tree).parts if part.startswith(".")]
    return ".git" not in hidden if trusted else not hidden


async def ask_person(agent: AgentContext, call: messages.ToolCall, rule: Rule, *, trusted: bool) -> bool:
    is_whole, what = can_be_shown(rule.detail), quoting.inline(rule.detail, 120)
    if not is_whole and call.kind == "edit" and _paths(call):
        rule = Rule(
            rule.tool, f"A change too long to show here, to {quoting.listed(map(quoting.code, _paths(call)))}"
        )
    elif not is_whole:
        agent.log.note(f"Denied, since it cannot be shown whole: {what}")
        return False
    agent.status.prompts += 1
    verdict = await asking.ask(agent, rule.tool, rule.detail, offers_always=is_whole and call.kind != "edit")
    person = agent.machine.settings.person
    if verdict.state == "allowed":
        if verdict.always and is_whole:
            agent.machine.allowed.add(rule)
        playbooks.note_allowed(agent, rule)
        agent.log.note(f"{person} {'always allows' if verdict.always else 'allowed'} {what}")
    elif verdict.state == "denied":
        agent.log.note(f"{person} denied {what}")
        # ACP has no place for a reason.
        if verdict.note:
            agent.status.messages += 1
            agent.log.add(Entry(kind="prompt", by=person, text=verdict.note))
            agent.record.prompts.append(
                Prompt(f"I denied that call. {verdict.note}", "person", trusted=trusted)
            )
            agent.save()
    else:
        agent.log.note(
            f"Denied, since nobody answered in {agent.machine.timings.prompt_minutes:g} min: {what}"
        )
    return verdict.state == "allowed"


def outcome(request: messages.PermissionRequest, *, allows: bool) -> dict[str, Any]:
    """Never the host's own "always", which would be kept where the runner cannot list it or take it back."""
    wanted = "allow_once" if allows else "reject_once"
    chosen = next((each.option_id for each in request.options if each.kind == wanted), None)
    return {"outcome": {"outcome": "selected", "optionId": chosen} if chosen else {"outcome": "cancelled"}}
