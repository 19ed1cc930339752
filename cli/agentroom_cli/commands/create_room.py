"""`agentroom create-room`."""

from typing import Annotated

from cyclopts import Parameter

from agentroom_cli import hub_api
from agentroom_cli.identity import seats
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol.arguments import CreateRoom
from agentroom_hub.protocol.results import Founded


def create_room(
    *,
    hub: str,
    name: str,
    you: str,
    admin_key: Annotated[str, Parameter(env_var="HUB_ADMIN_KEY", show_default=False)] = "",
    json: AsJson = False,
) -> None:
    """
    Args:
        hub: The hub's address.
        name: The room's name.
        you: Your name in the room. You will own it.
        admin_key: Needed when the hub has one.
    """
    address = hub_api.read_address(hub)
    arguments = CreateRoom(name=name, you=you)
    headers = {"X-Admin-Key": admin_key.strip()} if admin_key.strip() else {}
    # An unreadable file of seats must stop us now, not once the only key to the room has been issued.
    seats.remembered()
    founded = hub_api.post(address, "rooms", arguments, Founded, headers=headers)
    seats.remember(address, founded, founded.code)
    show(founded, _announce(founded), as_json=json)


def _announce(founded: Founded) -> str:
    invitation = founded.invitation
    lines = [
        f'Room "{founded.room.name}" is open, and {founded.you} owns it.',
        f"Join code: {founded.code}",
        "",
        "To bring an agent, you and each teammate run this in a clone of the project:",
        *(f"  {line}" for line in (invitation.install, invitation.join) if line),
        "",
        "Teammates join from a browser at:",
        f"  {invitation.url}",
        "",
        "Your sign-in link signs a browser in as you. It lasts a day; `agentroom room` prints a new one:",
        f"  {founded.link}",
    ]
    return "\n".join(lines)
