"""Describes the agentroom that this Python has: `python inspection.py FUNCTION < arguments.json`.

It runs in a release's environment as well as today's, so it imports nothing of the tests.
"""

import ast
import contextlib
import dataclasses
import enum
import inspect
import io
import json
import os
import pkgutil
import re
import sys
import typing
from importlib import import_module, metadata, util
from pathlib import Path

import msgspec

from agentroom_hub import protocol
from agentroom_hub.protocol import events, frames
from agentroom_hub.protocol.operations import OPERATIONS


def public_names():
    """Each as `module:name`. A name that a module only imports is not its own."""
    found = []
    modules = pkgutil.walk_packages(protocol.__path__, f"{protocol.__name__}.")
    for module in map(import_module, [protocol.__name__, *(each.name for each in modules)]):
        names = list(getattr(module, "__all__", []))
        for node in ast.parse(inspect.getsource(module)).body:
            match node:
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                    names.append(name)
                case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                    names.append(name)
        found += [f"{module.__name__}:{name}" for name in names if not name.startswith("_")]
    return found


def describe(names):
    """What a program can rely on in each. A name that is missing is left out."""
    found = {}
    for name in names:
        with contextlib.suppress(ImportError, AttributeError):
            found[name] = pkgutil.resolve_name(name)
    classes = {name: value for name, value in found.items() if inspect.isclass(value)}
    return {name: _describe(value, classes) for name, value in found.items()}


def _describe(value, classes):
    if typing.get_origin(value) is typing.Literal:
        return {"choices": dict.fromkeys(typing.get_args(value), True)}
    if inspect.isroutine(value):
        return {"parameters": _parameters(value)}
    if isinstance(value, enum.Enum):
        return {"value": value.value}
    if not inspect.isclass(value):
        # The name of an operation, which a constant such as `CLAIM_TASK` must go on meaning.
        return {"operation": value.name} if any(value is each for each in OPERATIONS.values()) else {}
    ours = [each for each in value.__mro__ if each.__module__.startswith(protocol.__name__)]
    names = {name for each in ours for name in vars(each) if not name.startswith("_")}
    members = {name: _describe(getattr(value, name), classes) for name in names}
    if dataclasses.is_dataclass(value):
        members |= {field.name: {} for field in dataclasses.fields(value) if not field.name.startswith("_")}
    described = {"members": members, "is a": {name: True for name in classes if classes[name] in ours}}
    if issubclass(value, msgspec.Struct):
        described["tag"] = value.__struct_config__.tag
        described["sent as"] = dict(zip(value.__struct_fields__, value.__struct_encode_fields__, strict=True))
    if not issubclass(value, enum.Enum):
        described["parameters"] = _parameters(value)
    return described


def _parameters(function):
    described = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            described[each.kind.description] = {}
            continue
        facts = described[each.name] = {"required": each.default is each.empty}
        if each.kind != each.KEYWORD_ONLY:
            facts["position"] = position
        if isinstance(each.default, str | int | float | None):
            facts["default"] = each.default
    return described


def operations():
    """Who may call each, as `people` and `agents` with the tiers that are let in."""
    from agentroom_hub.protocol.records import TIERS

    def tiers(lowest):
        return dict.fromkeys(TIERS[TIERS.index(lowest) :] if lowest else (), True)

    return {
        name: {"people": tiers(each.people), "agents": tiers(each.agents)}
        for name, each in OPERATIONS.items()
    }


def _leaves(parent):
    for child in parent.__subclasses__():
        yield from _leaves(child) if child.__subclasses__() else [child]


def frame_schemas():
    """Of those that a hub sends."""
    kinds = {kind.__struct_config__.tag: kind for kind in _leaves(events.Frame) if kind is not frames.Call}
    schemas, definitions = msgspec.json.schema_components(kinds.values())
    return {"frames": dict(zip(kinds, schemas, strict=True)), "$defs": definitions}


def event_tags():
    return [kind.__struct_config__.tag for kind in _leaves(events.Event)]


def unreadable(sent_frames, results):
    """The errors that a client of this version meets in reading them."""
    errors = []
    readings = [(frames.read_frame, frame) for frame in sent_frames]
    readings += [(msgspec.json.Decoder(OPERATIONS[name].result).decode, result) for name, result in results]
    for read, value in readings:
        try:
            read(json.dumps(value))
        except msgspec.DecodeError as error:
            errors.append(f"{error}: {value}")
    return errors


def unused_choices(sent_events):
    """The values, such as statuses, that the records in these events could have and none of them has."""
    possible, used = set(), set()

    def choices(annotation):
        if typing.get_origin(annotation) is typing.Literal:
            return typing.get_args(annotation)
        return [choice for part in typing.get_args(annotation) for choice in choices(part)]

    def visit(value):
        for each in value if isinstance(value, list) else ():
            visit(each)
        for field in msgspec.structs.fields(value) if isinstance(value, msgspec.Struct) else ():
            visit(inner := getattr(value, field.name))
            if not isinstance(value, events.Event):
                possible.update(f"{type(value).__name__}.{field.name}={each}" for each in choices(field.type))
                used.add(f"{type(value).__name__}.{field.name}={inner}")

    visit([frames.read_frame(json.dumps(event)) for event in sent_events])
    return sorted(possible - used)


def _help(command):
    (script,) = metadata.entry_points(group="console_scripts", name="agentroom")
    os.environ["COLUMNS"] = "1000"
    sys.argv = ["agentroom", *command.split(), "--help"]
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        script.load()()
    return printed.getvalue()


def commands(command=""):
    """What `--help` says of a command and of all below it. They share a process, which saves starting 30."""
    text = _help(command)
    described = {"parameters": {}, "commands": {}}
    positional = 0
    for names, about in re.findall(r"^  ([-\w]+(?:, [-\w]+)*)(?: [A-Z.]+)?: ?(.*)", text, re.MULTILINE):
        for name in names.split(", "):
            if name[0].islower():
                described["commands"][name] = commands(f"{command} {name}")
                continue
            if name[0].isupper():
                name = f"argument {(positional := positional + 1)}"
            notes = dict(re.findall(r"\[(choices|env var|default): (.*?)\]", about))
            if "choices" in notes:
                notes["choices"] = dict.fromkeys(notes["choices"].split(", "), True)
            described["parameters"][name] = {"required": "[required]" in about} | notes
    return described


def capitalised_strings():
    """Every string in the source that could name an environment variable."""
    packages = ("agentroom_hub", "agentroom_cli", "agentroom_web")
    folders = (Path(util.find_spec(package).origin).parent for package in packages)
    sources = (file.read_text() for folder in folders for file in folder.rglob("*.py"))
    return sorted({name for source in sources for name in re.findall(r'"([A-Z][A-Z0-9_]{2,})"', source)})


def routes(app, database_url):
    """Pairs of a method and a path."""
    os.environ["DATABASE_URL"] = database_url
    return [
        (method, route.path_format)
        for route in pkgutil.resolve_name(app)().routes
        for method in ({"WEBSOCKET"} if route.scope_type == "websocket" else route.methods or {"POST"})
        if method not in ("OPTIONS", "HEAD")
    ]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.load(sys.stdin))))
