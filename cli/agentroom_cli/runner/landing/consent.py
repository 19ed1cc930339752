"""The commands of agentroom.toml run only once this machine's person has accepted them."""

import secrets

from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.allowed import command_rule
from agentroom_cli.runner.toml_files import ProjectSettings
from agentroom_hub.protocol.landing import CommandsToAccept


class Consent:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._asking: CommandsToAccept | None = None

    def lacking(self, project: ProjectSettings) -> dict[str, str]:
        accepted = self._machine.allowed.rules()
        commands = project.commands.items()
        return {key: command for key, command in commands if command_rule(key, command) not in accepted}

    def question(self, project: ProjectSettings) -> CommandsToAccept | None:
        """Other commands get another key, so that a late yes cannot accept them."""
        if not (commands := project.test and self.lacking(project)):
            self._asking = None
        elif self._asking is None or self._asking.commands != commands:
            self._asking = CommandsToAccept(secrets.token_hex(8), commands)
        return self._asking

    def grant(self, asked: CommandsToAccept) -> None:
        for key, command in asked.commands.items():
            self._machine.allowed.add(command_rule(key, command))
