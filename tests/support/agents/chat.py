"""The wire format of chat completions, which OpenCode and Copilot CLI speak."""

import json
import uuid
from itertools import takewhile

from tests.support.agents.agent import Agent
from tests.support.agents.model import plain_text, server_sent


class ChatAgent(Agent):
    model_path = "/v1/chat/completions"

    def spell_say(self, text):
        return [text]

    def spell_risky(self, command):
        return self.spell_shell(command)

    def spell_shell(self, command):
        return [call("bash", {"command": command, "description": "A command"})]

    def is_aside(self, body):
        return not body.get("tools")

    def prompts(self, body):
        return plain_text([each for each in body["messages"] if each["role"] == "user"])

    def news(self, body):
        told = takewhile(lambda each: each["role"] != "assistant", reversed(body["messages"]))
        return plain_text(list(told)[::-1])

    def stream(self, body, items):
        calls = [
            each | {"index": at} for at, each in enumerate(each for each in items if isinstance(each, dict))
        ]
        words = "".join(each for each in items if isinstance(each, str))
        delta = {"role": "assistant", "content": words} | ({"tool_calls": calls} if calls else {})
        head = {"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
        return server_sent(
            json.dumps(head | {"choices": [{"index": 0, "delta": delta}]}),
            json.dumps(head | {"choices": [end], "usage": usage}),
            "[DONE]",
        )


def call(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
