"""Connectors: the MCP servers that agents get on a machine, as far as the hub may know them."""

from typing import Annotated

from msgspec import Meta, Struct

from agentroom_hub.protocol import limits
from agentroom_hub.protocol.fields import Arguments, Count

CONNECTED, SIGN_IN, DOWN, OFF = "connected", "sign-in", "down", "off"

_Name = Annotated[str, Meta(max_length=limits.NAME_CHARACTERS)]
_Sentence = Annotated[str, Meta(max_length=limits.DECISION_CHARACTERS)]


def key_of(host: str, name: str) -> str:
    return f"{host}/{name}"


class ConnectorTool(Struct):
    """Both marks are its server's own word. As MCP says, a tool with none counts as destructive."""

    name: _Name
    read_only: bool
    destructive: bool


class Connector(Struct, kw_only=True):
    host: _Name
    name: _Name
    # "user", "local" (one person's, for this project), "project" or "managed" (an organisation's).
    scope: _Name
    # "connected", "sign-in", "down" or "off".
    status: _Name
    cure: _Sentence = ""
    # The host's own settings keep it off, so the page has nothing to switch.
    is_off_in_host: bool = False
    tools: Annotated[list[ConnectorTool], Meta(max_length=limits.TOOLS_OF_A_CONNECTOR)] = []
    tool_count: Count = 0
    # How the host begins the name of each of its tools.
    call_prefix: Annotated[str, Meta(max_length=2 * limits.NAME_CHARACTERS)] = ""

    @property
    def key(self) -> str:
        return key_of(self.host, self.name)


class ReportConnectors(Arguments):
    connectors: Annotated[list[Connector], Meta(max_length=limits.CONNECTORS)] = []
    # Why some could not be listed.
    problems: Annotated[list[_Sentence], Meta(max_length=32)] = []
    # The `connectors_asked` that the runner had been given when it began to try them.
    answers: Count = 0


class OneMachine(Arguments):
    machine: str


class SwitchConnector(OneMachine):
    host: str
    name: str
    on: bool
