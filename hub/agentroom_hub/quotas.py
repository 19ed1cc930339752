"""The limits that an operator can change. Each field is the setting HUB_ and its name, and 0 turns it off."""

from dataclasses import dataclass

from agentroom_hub.protocol.errors import Code, Refusal

MIB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Quotas:
    max_rooms: int = 10_000
    max_agent_leases: int = 8_000
    max_room_leases: int = 20_000
    max_room_mib: int = 2048
    max_read_mib: int = 16
    rooms_per_minute: int = 150
    mib_per_minute: int = 20


def exceeded(quota: str, message: str) -> Refusal:
    return Refusal(Code.TOO_LARGE, f"{message} The hub's operator can raise HUB_{quota.upper()}.")
