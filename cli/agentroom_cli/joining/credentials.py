"""What a person gives in order to get into a room, read as they typed it."""

import re
from dataclasses import dataclass

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.identity import seats, sign_in
from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.identity.sign_in import NewAgent
from agentroom_hub.protocol import fields
from agentroom_hub.protocol.codes import read_code
from agentroom_hub.protocol.results import Seated

# In a join line, or as the start of an invitation's address.
_HUB_IN_PASTED = re.compile(r"--hub[\s=]+(\S+)|(https?://\S+)/room#")


@dataclass(frozen=True, kw_only=True)
class Credentials:
    """With none of them, the one seat that this machine remembers is used."""

    hub: str | None = None
    code: str = ""
    pair: str = ""
    you: str | None = None

    @classmethod
    def read(cls, hub: str | None, code: str | None, pair: str | None, you: str | None) -> "Credentials":
        pasted = pair or code or ""
        if hub is None and (named := _HUB_IN_PASTED.search(pasted)):
            hub = named[1] or named[2]
        if "--pair" in pasted:
            pair = pasted
        return cls(
            hub=None if hub is None else hub_api.read_address(hub),
            code="" if pair else _code(code, "AGENTROOM_CODE or --code"),
            pair=_code(pair, "--pair"),
            you=None if you is None else fields.name(you, "--you"),
        )

    def address(self, earlier: AgentConfig | None) -> str:
        # Read in every case: if the seats are unreadable, a new one could not be kept.
        known = {seat.hub for seat in seats.remembered()}
        if address := self.hub or (earlier and earlier.hub):
            return address
        if len(known) != 1:
            raise CommandError(
                "Give the hub's address with --hub, as in the line that `create-room` printed."
            )
        return known.pop()

    def take_seat(self, agent: NewAgent, earlier: AgentConfig | None) -> Seated:
        """`earlier` is an agent of this clone, whose room and person are meant unless others are given."""
        hub, you = self.address(earlier), self.you or (earlier.person if earlier else None)
        if self.pair:
            return sign_in.by_pairing_code(hub, self.pair, agent)
        if self.code:
            return sign_in.by_code(hub, self.code, you, agent)
        return sign_in.by_memory(hub, you, earlier.room if earlier else None, agent)


def _code(typed: str | None, option: str) -> str:
    """An unreadable code must not count as none, or the agent would join a remembered room instead."""
    if typed is None:
        return ""
    if "ar_link_" in typed:
        raise CommandError(
            f"{option} holds a sign-in link, which is for a browser.",
            'Open it there, press "Bring my agent", and run that line.',
        )
    if code := read_code(typed):
        return code
    raise CommandError(f"{option} holds no code.", "Give one such as K7QX-M3PA-9TRW.")
