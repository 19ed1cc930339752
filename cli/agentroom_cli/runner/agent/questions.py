"""Takes an agent's questions to its person, one field of the form at a time."""

from contextlib import suppress
from typing import Any

import msgspec

from agentroom_cli.conversations.entries import both_ends
from agentroom_cli.runner.acp import messages
from agentroom_cli.runner.agent import asking
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_hub.protocol.conversations import Entry

# Claude Code's adapter adds such a field beside each question, for an answer that is none of its choices.
_OWN_WORDS = "_custom"
_MOST_CHOICES = 20
_TYPES = {"integer": int, "number": float}


async def ask_person(agent: AgentContext, request: messages.Elicitation) -> dict[str, Any]:
    fields, content = request.requested_schema.properties, dict[str, object]()
    own_words = {name + _OWN_WORDS for name in fields}
    for name, field in fields.items():
        if name in own_words:
            continue
        choices = _choices(field)
        question = "\n".join(dict.fromkeys(filter(None, [request.message, field.description or field.title])))
        verdict = await asking.ask(agent, "a question", both_ends(question), choices=list(choices))
        if verdict.state != "allowed" or not verdict.note:
            agent.log.note("Its question was not answered.")
            return {"action": "decline"}
        agent.log.add(Entry(kind="prompt", by=agent.machine.settings.person, text=verdict.note))
        if verdict.note in choices:
            content[name] = [choices[verdict.note]] if field.type == "array" else choices[verdict.note]
        elif name + _OWN_WORDS in fields:
            content[name + _OWN_WORDS] = verdict.note
        else:
            content[name] = _typed(verdict.note, field)
    return {"action": "accept", "content": content} if content else {"action": "decline"}


def _choices(field: messages.FormField) -> dict[str, object]:
    """Each value by what the person is shown."""
    if field.type == "boolean":
        return {"Yes": True, "No": False}
    listed = field.items or field
    named = [(each.title or each.const, each.const) for each in listed.one_of or listed.any_of or []]
    pairs = named or [(each, each) for each in listed.enum or []]
    return {both_ends(title, 1000).strip(): value for title, value in pairs[:_MOST_CHOICES]}


def _typed(answer: str, field: messages.FormField) -> object:
    with suppress(msgspec.ValidationError):
        return (
            [answer]
            if field.type == "array"
            else msgspec.convert(answer, _TYPES.get(field.type, str), strict=False)
        )
    return answer
