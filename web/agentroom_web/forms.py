"""A form has only text. This reads an operation's arguments from it."""

import re
from contextlib import suppress
from urllib.parse import parse_qsl

import msgspec
from msgspec import inspect

from agentroom_hub.api.request_context import AnyRequest, check_origin
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A, read_arguments
from agentroom_hub.room.core import threads

# In these a blank field clears what was there. In any other it is left out.
_EDITS = (takes.UpdateTask, takes.UpdateRoom)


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
    return dict(parse_qsl(text, keep_blank_values=True, errors="strict"))


def arguments_from(form: dict[str, str], kind: type[A]) -> A:
    values: dict[str, object] = dict(form)
    for field in msgspec.structs.fields(kind):
        if form.get(field.name) == "" and not field.required and kind not in _EDITS:
            del values[field.name]
        elif field.name in form:
            # What does not convert is refused below, with the same message as in the API.
            with suppress(msgspec.ValidationError):
                values[field.name] = _value(form[field.name], field.type)
    return read_arguments(msgspec.json.encode(values), kind)


def _value(text: str, annotation: object) -> object:
    wanted = inspect.type_info(annotation)
    match wanted.types[0] if isinstance(wanted, inspect.UnionType) else wanted:
        case inspect.StrType():
            return text
        case inspect.ListType(item_type=inspect.IntType()):
            numbers = re.findall(r"[^\s,#]+", text)
            return msgspec.convert(numbers, list[int], strict=False)
        case inspect.ListType():
            # By lines alone, since a path may hold spaces and a pattern commas.
            return [line.strip() for line in text.splitlines() if line.strip()]
    return msgspec.convert(text, annotation, strict=False)
