"""The parts of ACP's messages that a runner reads. Agents add fields and kinds with each version."""

from typing import Any

from msgspec import Struct, field


class _Message(Struct, rename="camel"): ...


class Content(_Message):
    """A piece of a message, or of a tool call's result."""

    type: str = ""
    text: str = ""
    content: "Content | None" = None
    path: str = ""
    old_text: str | None = None
    new_text: str | None = None


class Location(_Message):
    path: str


class ToolCall(_Message):
    """In an update, None means that the field is as it was."""

    tool_call_id: str
    name: str | None = None
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    content: list[Content] | None = None
    locations: list[Location] | None = None
    raw_input: Any = None
    raw_output: Any = None
    meta: dict[str, Any] | None = field(default=None, name="_meta")


class Chunk(_Message):
    content: Content
    message_id: str | None = None


class PlanEntry(_Message):
    content: str
    status: str = "pending"


class Plan(_Message):
    entries: list[PlanEntry]


class Cost(_Message):
    amount: float
    currency: str


class UsageUpdate(_Message):
    cost: Cost | None = None


class Usage(_Message):
    total_tokens: int = 0


class TurnEnd(_Message):
    stop_reason: str = "end_turn"
    usage: Usage | None = None


class PermissionOption(_Message):
    option_id: str
    kind: str


class PermissionRequest(_Message):
    tool_call: ToolCall
    options: list[PermissionOption]


class Choice(_Message):
    const: str
    title: str = ""


class FormField(_Message):
    type: str = "string"
    title: str | None = None
    description: str | None = None
    enum: list[str] | None = None
    one_of: list[Choice] | None = None
    any_of: list[Choice] | None = None
    items: "FormField | None" = None


class Form(_Message):
    properties: dict[str, FormField] = {}


class Elicitation(_Message):
    message: str
    requested_schema: Form = field(default_factory=Form)


class OptionValue(_Message):
    """A value of a setting, or a group of them."""

    value: str = ""
    name: str = ""
    options: "list[OptionValue]" = []


class ConfigOption(_Message):
    id: str
    category: str | None = None
    current_value: Any = None
    options: list[OptionValue] = []


class Mode(_Message):
    id: str


class Modes(_Message):
    available_modes: list[Mode] = []


class SessionOpened(_Message):
    session_id: str = ""
    modes: Modes | None = None
    config_options: list[ConfigOption] | None = None


class Capabilities(_Message):
    load_session: bool = False
    session_capabilities: dict[str, Any] = {}


class Initialized(_Message):
    agent_capabilities: Capabilities = field(default_factory=Capabilities)
    meta: dict[str, Any] | None = field(default=None, name="_meta")


class Auth(_Message):
    label: str = ""
    detail: str | None = None


class AuthUpdate(_Message):
    auth_status: Auth
