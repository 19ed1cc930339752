"""Prints a conversation in a terminal."""

from collections.abc import Callable

from agentroom_cli.terminal.output import printable, to_json
from agentroom_hub.protocol.conversations import Conversation, Entry

_MARKS = {"running": "…", "done": "✓", "failed": "✗", "completed": "✓", "in_progress": "→"}
_REMEMBERED = 200


def _text(entry: Entry) -> str:
    match entry.kind:
        case "tool" | "setup":
            diffs = (f"{each.path}\n{each.diff}" for each in entry.diffs)
            text = "\n".join([f"{_MARKS.get(entry.status, '')} {entry.title}", *diffs, entry.text]).rstrip()
        case "plan":
            text = "\n".join(
                ["plan:", *(f"{_MARKS.get(each.status, '·')} {each.text}" for each in entry.steps)]
            )
        case "prompt":
            text = f"{entry.by or 'user'}: {entry.text}"
        case _:
            text = f"{ {'reply': 'agent', 'note': 'agentroom'}.get(entry.kind, entry.kind) }: {entry.text}"
    # Indented, so that nobody's second line can pass for an entry.
    return printable(text).replace("\n", "\n  | ")


class Printer:
    def __init__(self, *, as_json: bool) -> None:
        self._as_json = as_json
        self._printed: dict[tuple[str, int], str] = {}
        self._last: tuple[str, int] | None = None

    def print_all(self, page: Conversation, read: Callable[[int], Conversation]) -> None:
        """A page at a time. As JSON, the whole is one object."""
        print('{"entries":[' if self._as_json else "", end="")
        separator = ""
        while True:
            for entry in page.entries:
                print(separator + (to_json(entry) if self._as_json else _text(entry)), end="")
                separator = "," if self._as_json else "\n"
            if page.next is None:
                break
            page = read(page.next)
        print("]}" if self._as_json else "", flush=True)

    def print_changes(self, page: Conversation) -> None:
        """Words are printed as they come. As JSON, each new state of an entry is a line."""
        for entry in page.entries:
            key, text = (page.source, entry.id), to_json(entry) if self._as_json else _text(entry)
            if text == (before := self._printed.get(key)):
                continue
            if self._as_json:
                print(text, flush=True)
            elif key == self._last and before and text.startswith(before):
                print(text.removeprefix(before), end="", flush=True)
            else:
                print(f"\n{text}" if self._last else text, end="", flush=True)
            self._printed = dict([*self._printed.items()][-_REMEMBERED:]) | {key: text}
            self._last = key
