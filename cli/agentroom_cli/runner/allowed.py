"""What the machine's person has said yes to for good, in this clone."""

from typing import Literal

from msgspec import Struct

from agentroom_cli.identity.store import PrivateList
from agentroom_cli.runner.folder import RunnerFolder


class Rule(Struct, frozen=True):
    # A tool's name, or the key of a command in agentroom.toml.
    tool: str
    # The exact command or arguments.
    detail: str


def command_rule(key: str, command: str) -> Rule:
    return Rule(f"the {key} command of agentroom.toml", command)


def playbook_rule(id: int, key: str, use: Literal["allowed", "check"], command: str) -> Rule:
    return Rule(f"{'a check of' if use == 'check' else 'runs of'} playbook {id} ({key})", command)


class Allowed:
    """It is read at every use, so that taking a rule back counts at once."""

    def __init__(self, folder: RunnerFolder) -> None:
        self._store = PrivateList(f"runners/{folder.id}/allowed", list[Rule])

    def rules(self) -> list[Rule]:
        return self._store.read()

    def add(self, *rules: Rule) -> None:
        with self._store.locked():
            self._store.write(list(dict.fromkeys([*self.rules(), *rules])))

    def remove(self, rule: Rule) -> None:
        with self._store.locked():
            self._store.write([each for each in self.rules() if each != rule])
