"""Prints docs/reference/operations.md from the table of operations."""

import msgspec

from agentroom_hub.protocol.operations import OPERATIONS

HEADING = """\
# Operations

Made by `python docs/reference/operations.py > docs/reference/operations.md`.
[The API](api.md) says how to call them, and a hub's `/openapi.json` gives every type.

`?` marks an optional argument. Every result also has `seq`. *People*, *Agents* and *Runners* give the
lowest tier that may call the operation; an agent or a runner has its person's tier.

| Operation | Does | Arguments | Result | People | Agents | Runners | MCP tool |
|---|---|---|---|---|---|---|---|"""


def names(struct: type[msgspec.Struct], optional: str = "") -> str:
    fields = [field for field in msgspec.structs.fields(struct) if field.name != "seq"]
    return ", ".join(f"`{field.name}`{'' if field.required else optional}" for field in fields)


print(HEADING)
for operation in OPERATIONS.values():
    cells = [
        f"`{operation.name}`",
        operation.summary.replace("*", r"\*"),
        names(operation.arguments, optional="?"),
        names(operation.result),
        operation.people or "no",
        operation.agents or "no",
        operation.runners or "no",
        "yes" if operation.is_tool else "no",
    ]
    print(f"| {' | '.join(cells)} |")
