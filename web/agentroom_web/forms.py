"""A form has only text. This reads an operation's arguments from it."""

import re
from urllib.parse import parse_qs

import msgspec
from msgspec import inspect

from agentroom_hub.api.request_context import AnyRequest, check_origin
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A, read_arguments
from agentroom_hub.room.core import threads

# In these a blank field clears what was there. In any other it is left out.
_EDITS = (takes.UpdateTask, takes.UpdateRoom)
# A bound this high is only the database's, and would mean nothing to a person.
_NO_LIMIT = 2**31 - 1


async def form_of(request: AnyRequest) -> dict[str, str]:
    check_origin(request)
    try:
        text = (await request.body()).decode()
        if len(text) <= threads.SHORT_TEXT:
            return _fields(text)
        # The poster is not known yet, so all long forms share one thread.
        return await threads.run("", _fields, text)
    except UnicodeDecodeError:
        raise Refusal(Code.INVALID, "The form is not in UTF-8.") from None


def _fields(text: str) -> dict[str, str]:
    """Checkboxes that share a name give a line each, which is how a list is written."""
    found = parse_qs(text, keep_blank_values=True, errors="strict")
    return {name: "\n".join(values) for name, values in found.items()}


def arguments_from(form: dict[str, str], kind: type[A]) -> A:
    values: dict[str, object] = dict(form)
    for field in msgspec.structs.fields(kind):
        if form.get(field.name) == "" and not field.required and kind not in _EDITS:
            del values[field.name]
        elif field.name in form:
            wanted = _first(inspect.type_info(field.type))
            try:
                values[field.name] = msgspec.convert(
                    _value(form[field.name], wanted), field.type, strict=False
                )
            except (msgspec.DecodeError, RecursionError):
                raise Refusal(Code.INVALID, f"`{field.name}` must be {_describe(wanted)}.") from None
        elif entries := [name for name in form if name.startswith(f"{field.name}.")]:
            # A mapping has a field for each key, such as `inputs.version`.
            values[field.name] = {name.partition(".")[2]: values.pop(name) for name in entries}
    return read_arguments(msgspec.json.encode(values), kind)


def _first(wanted: inspect.Type) -> inspect.Type:
    return wanted.types[0] if isinstance(wanted, inspect.UnionType) else wanted


def _value(text: str, wanted: inspect.Type) -> object:
    match wanted:
        case inspect.StrType():
            return text
        case inspect.ListType(item_type=inspect.IntType()):
            return re.findall(r"[^\s,;#]+", text)
        case inspect.ListType(item_type=inspect.StructType()):
            return msgspec.json.decode(text)
        case inspect.ListType():
            # By lines alone, since a path may hold spaces and a pattern commas.
            return [line.strip() for line in text.splitlines() if line.strip()]
    return text.strip()


def _describe(wanted: inspect.Type) -> str:
    match wanted:
        case inspect.IntType(ge=int(least), le=int(most)) if most < _NO_LIMIT:
            return f"a whole number from {least:,} to {most:,}"
        case inspect.IntType(ge=int(least)):
            return f"a whole number, {least} or more"
        case inspect.IntType():
            return "a whole number"
        case inspect.FloatType():
            return "a number, such as 7.50"
        case inspect.ListType(item_type=inspect.IntType()):
            return "numbers from the board, such as 2, 3"
        case inspect.ListType(item_type=inspect.StructType(), max_length=int(most)):
            return f"a list of at most {most:,}"
        case inspect.ListType(max_length=int(most)):
            return f"at most {most:,} lines"
        case inspect.StrType(max_length=int(most)):
            return f"at most {most:,} characters"
    return "one of the values that the page offers"
