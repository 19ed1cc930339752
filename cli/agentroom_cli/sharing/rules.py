"""What a clone's person has shared with a room.

It is kept outside the clone, where neither a commit nor a sandboxed model can add to it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.store import PrivateList
from agentroom_hub.protocol import patterns
from agentroom_hub.protocol.patterns import Pattern, fold


class Rules(Struct):
    root: str
    room: str
    shared: list[str] = []
    # Taken out of wider patterns. These win, so sharing a folder again does not bring one back unawares.
    withheld: list[str] = []

    def allow(self, file: Pattern) -> bool:
        return _any_meets(self.shared, file) and not _any_meets(self.withheld, file)

    def share(self, pattern: Pattern) -> None:
        self.withheld = [each for each in self.withheld if fold(each) != fold(pattern.text)]
        if fold(pattern.text) not in map(fold, self.shared):
            self.shared.append(pattern.text)

    def unshare(self, pattern: Pattern) -> None:
        self.shared = [each for each in self.shared if not lies_within(each, pattern)]
        others = [each for each in self.withheld if not lies_within(each, pattern)]
        self.withheld = [
            each for each in [*others, pattern.text] if _any_meets(self.shared, patterns.parse(each))
        ]


def _any_meets(texts: list[str], wanted: Pattern) -> bool:
    return any(patterns.parse(text).overlaps(wanted) for text in texts)


def lies_within(text: str, outer: Pattern) -> bool:
    is_folder = fold(outer.text) == f"{outer.stem}**"
    return fold(text) == fold(outer.text) or (is_folder and patterns.parse(text).stem.startswith(outer.stem))


def _store() -> PrivateList[Rules]:
    return PrivateList("shares", list[Rules])


def _among(every: list[Rules], agent: Membership) -> Rules:
    root, room = agent.root.as_uri(), agent.config.room
    return next((each for each in every if (each.root, each.room) == (root, room)), Rules(root, room))


def rules_of(agent: Membership) -> Rules:
    return _among(_store().read(), agent)


@contextmanager
def changing(agent: Membership) -> Iterator[Rules]:
    store = _store()
    with store.locked():
        every = store.read()
        rules = _among(every, agent)
        yield rules
        store.write([each for each in every if each is not rules] + [rules] * bool(rules.shared))
