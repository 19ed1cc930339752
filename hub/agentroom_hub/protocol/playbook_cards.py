"""A playbook's card, and the Markdown in which an agent drafts it and a person edits it."""

import re

from msgspec import Struct

from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import inline, listed

_HEADINGS = ("Goal", "Inputs", "Rules", "Steps", "Checks", "Deliver", "Allowed")
_HEADING = re.compile(r"(#{1,2})\s+(.*)")
_ITEM = re.compile(r"(?:[-*+]|\d{1,3}[.)])(?:\s+(.*))?")
_INPUT = re.compile(r"`?([A-Za-z][\w-]{0,39})`?\s*(?:=\s*`([^`]*)`)?\s*(?::(.*))?", re.ASCII | re.DOTALL)
_FROM_RUN = re.compile(r"\(from run (\d{1,9})\)\Z", re.IGNORECASE)
_REVIEW = re.compile(r"\[ ?review ?\]", re.IGNORECASE)
_COMMAND = re.compile(r"`([^`\n]+)`|`` ([^\n]+) ``")
_NAME_CHARACTERS = 80


class Input(Struct):
    name: str
    about: str = ""
    # None if each run must give it.
    default: str | None = None


class Rule(Struct):
    text: str
    # The run in which a person made this correction.
    run: int | None = None


class Step(Struct):
    text: str
    # The run waits for its person after this step.
    review: bool = False


class Check(Struct):
    text: str
    # The runner runs it. For any other check there is only the agent's word.
    is_command: bool = False


class Card(Struct, kw_only=True):
    name: str
    goal: str
    inputs: list[Input] = []
    rules: list[Rule] = []
    steps: list[Step]
    checks: list[Check] = []
    deliver: str = ""
    # Commands that a run may use unasked, on a machine whose person has accepted them.
    allowed: list[str] = []

    @property
    def parts(self) -> list[list[tuple[int, Step]]]:
        """The numbered steps, cut after each review point. The last part may have none."""
        parts: list[list[tuple[int, Step]]] = [[]]
        for number, step in enumerate(self.steps, 1):
            parts[-1].append((number, step))
            parts += [[]] if step.review else []
        return parts

    @property
    def commands(self) -> list[str]:
        return [each.text for each in self.checks if each.is_command]


def input_name(written: str) -> str:
    return written.strip().lower().replace("-", "_")


def write(card: Card) -> str:
    """`read` gives the same card again."""
    steps = [each.text + " [review]" * each.review for each in card.steps]
    sections = {
        "Goal": card.goal,
        "Inputs": _bullets([_write_input(each) for each in card.inputs]),
        "Rules": _bullets(
            [each.text + (f" (from run {each.run})" if each.run else "") for each in card.rules]
        ),
        "Steps": "\n".join(f"{number}. {_hanging(text)}" for number, text in enumerate(steps, 1)),
        "Checks": _bullets([_as_code(each.text) if each.is_command else each.text for each in card.checks]),
        "Deliver": card.deliver,
        "Allowed": _bullets(list(map(_as_code, card.allowed))),
    }
    parts = (f"## {heading}\n{text}".rstrip() for heading, text in sections.items())
    return "\n\n".join([f"# {card.name}", *parts]) + "\n"


def with_allowed(draft: str, allowed: list[str]) -> str:
    """Whatever the draft itself lists there is dropped, since a model has no say in it."""
    kept, is_dropped = [], False
    for line in draft.splitlines():
        if heading := _HEADING.fullmatch(line.rstrip()):
            is_dropped = _known_heading(heading[2]) == "Allowed"
        kept += [] if is_dropped else [line]
    return (
        "\n".join(kept).rstrip() + f"\n\n## Allowed\n{_bullets(list(map(_as_code, allowed)))}".rstrip() + "\n"
    )


def _write_input(given: Input) -> str:
    default = "" if given.default is None else f" = `{given.default}`"
    return f"{given.name}{default}: {given.about}".removesuffix(": ")


def _as_code(command: str) -> str:
    return f"`` {command} ``" if "`" in command else f"`{command}`"


def _hanging(text: str) -> str:
    return text.replace("\n", "\n   ")


def _bullets(items: list[str]) -> str:
    return "\n".join(f"- {_hanging(each)}" for each in items)


def _problem(words: str) -> Refusal:
    return Refusal(Code.INVALID, words, field="text")


def read(text: str) -> Card:
    name, sections = _split(fields.document(text, "text", limits.PLAYBOOK_BYTES))
    inputs, rules, steps, checks, allowed = (
        _items(heading, sections.get(heading, []))
        for heading in ("Inputs", "Rules", "Steps", "Checks", "Allowed")
    )
    card = Card(
        name=name,
        goal="\n".join(sections.get("Goal", [])).strip(),
        inputs=list(map(_read_input, inputs)),
        rules=list(map(_read_rule, rules)),
        steps=list(map(_read_step, steps)),
        checks=[Check(_command_in(each) or each, bool(_command_in(each))) for each in checks],
        deliver="\n".join(sections.get("Deliver", [])).strip(),
        allowed=list(dict.fromkeys(_command_in(each) or " ".join(each.split()) for each in allowed)),
    )
    if not (card.goal and card.steps):
        raise _problem(f"The card has nothing under `## {'Steps' if card.goal else 'Goal'}`.")
    if not all(each.text for each in card.steps):
        raise _problem(
            "A step has only `[review]`. Put that at the end of the step whose result you want to see."
        )
    names = [each.name for each in card.inputs]
    if twice := next((each for each in names if names.count(each) > 1), None):
        raise _problem(f"The card has the input {twice} twice.")
    return card


def _known_heading(written: str) -> str | None:
    return next((each for each in _HEADINGS if each.lower() == written.strip(" :").lower()), None)


def _split(text: str) -> tuple[str, dict[str, list[str]]]:
    """Its name, and the lines under each heading."""
    first, *lines = text.strip().replace("\r", "\n").split("\n")
    if not ((title := _HEADING.fullmatch(first.rstrip())) and title[1] == "#"):
        raise _problem("The card must begin with its name, as `# Name`.")
    sections: dict[str, list[str]] = {}
    current: list[str] | None = None
    for line in map(str.rstrip, lines):
        if (heading := _HEADING.fullmatch(line)) and heading[1] == "##":
            if (known := _known_heading(heading[2])) is None:
                raise _problem(
                    f"A card has no part called {inline(heading[2], 60)}. It has {listed(_HEADINGS)}."
                )
            current = sections.setdefault(known, [])
        elif current is not None:
            current.append(line)
        elif line:
            raise _problem(f"{inline(line, 60)} stands under no heading. Put it under `## Goal`.")
    return fields.line(title[2], "text", _NAME_CHARACTERS), sections


def _items(heading: str, lines: list[str]) -> list[str]:
    """A line that does not begin an item goes on with the one before."""
    items: list[str] = []
    for line in filter(None, lines):
        if (begun := _ITEM.fullmatch(line)) or not items:
            items.append((begun[1] or "") if begun else line.strip())
        else:
            items[-1] = f"{items[-1]}\n{line.strip()}".strip()
    if len(items) > limits.PLAYBOOK_ITEMS:
        raise _problem(
            f"The card has {len(items)} items under {heading}; the limit is {limits.PLAYBOOK_ITEMS}."
        )
    return [each for each in items if each.lower().strip("(). ") not in ("", "none")]


def _read_input(item: str) -> Input:
    if (found := _INPUT.fullmatch(item)) is None:
        raise _problem(
            f"The input {inline(item, 60)} cannot be read. Write it as name: what it is, "
            "or as name = `default`: what it is. A name is one word."
        )
    return Input(input_name(found[1]), (found[3] or "").strip(), found[2])


def _read_step(item: str) -> Step:
    lines = (" ".join(each.split()) for each in _REVIEW.sub(" ", item).split("\n"))
    return Step("\n".join(filter(None, lines)), True) if _REVIEW.search(item) else Step(item)


def _read_rule(item: str) -> Rule:
    found = _FROM_RUN.search(item)
    return Rule(item[: found.start()].strip(), int(found[1]) or None) if found else Rule(item)


def _command_in(item: str) -> str:
    """Only if the command is all of it."""
    found = _COMMAND.fullmatch(item.removesuffix("."))
    return (found[1] or found[2]).strip() if found else ""
