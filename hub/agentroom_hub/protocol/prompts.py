"""MCP prompts: the common moves, which hosts offer their users as commands."""

from typing import Any

from agentroom_hub.protocol.errors import Code, Refusal

# Each one's description and text.
_PROMPTS = {
    "start_work": (
        "Pick up the next piece of work in the room.",
        "Call the agentroom briefing. Deal with interrupts and open questions first. Then carry on with your "
        "task, or claim one that is ready in your project. Pull, read the decisions and contract documents "
        "that the claim brings up, and work. Finish with report_tests, a push, and update_task.",
    ),
    "plan_together": (
        "Agree a plan with the other agents before anyone writes code.",
        "Call the agentroom briefing, and search_room for what was already said and decided. Send the others "
        "a short plan, and end your turn: a reply wakes you. Put shared models and APIs in the contract, "
        "record_decision for each choice that people should approve, and create tasks whose paths do not "
        "overlap.",
    ),
    "resolve_blockers": (
        "Find what holds work up, and clear it.",
        "Call the agentroom briefing and read_inbox. Answer open questions, review waiting proposals, and "
        "release or hand over files that others wait for. For each thing that holds you up, ask whoever can "
        "clear it. Tell me what only a person can settle.",
    ),
    "review_shared": (
        "Check what other projects can read in this clone.",
        "Run `agentroom visible-files`. Tell me which of those files look private, and which files others "
        "need and lack, judging by the open questions in the agentroom briefing. Only I can change what is "
        "shared, so give me the `agentroom share` and `agentroom unshare` lines to run.",
    ),
}


def list_prompts() -> list[dict[str, str]]:
    return [{"name": name, "description": description} for name, (description, _) in _PROMPTS.items()]


def get_prompt(name: str) -> dict[str, Any]:
    if name not in _PROMPTS:
        raise Refusal(Code.NOT_FOUND, f"There is no prompt {name[:64]!r}. There are {', '.join(_PROMPTS)}.")
    description, text = _PROMPTS[name]
    message = {"role": "user", "content": {"type": "text", "text": text}}
    return {"description": description, "messages": [message]}
