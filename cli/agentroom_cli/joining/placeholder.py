"""Installs a host's hooks and tools in a clone without seating an agent, so that agents can be hired there.

Hooks need a primary agent. A placeholder stands in for one: it names the room and the person, and has no
token. A session that the person starts is seated by itself, as in a worktree that nobody has joined.
"""

from msgspec.structs import replace

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.identity import new_agent
from agentroom_cli.identity.membership import AgentConfig, Membership
from agentroom_cli.identity.seats import Seat
from agentroom_cli.install import installer
from agentroom_cli.install.target import Target
from agentroom_cli.joining.choose_agent import primary_of
from agentroom_cli.joining.join import one_at_a_time
from agentroom_cli.link.ipc.client import stop_link


def ensure_primary(target: Target, host: Adapter, seat: Seat, project: str) -> None:
    """Installs a placeholder, unless the clone has joined with this host."""
    with one_at_a_time(target.clone):
        earlier = primary_of(target.clone, host.name)
        if earlier and not earlier.config.placeholder:
            return
        placeholder = _draft(target.clone, host, seat, project)
        installer.dry_run(target, placeholder)
        if earlier is None or earlier.config != placeholder.config:
            placeholder.save()
            stop_link(placeholder)
        try:
            installer.install(target, placeholder)
        except (CommandError, OSError):
            if earlier is None:
                placeholder.delete()
                installer.uninstall(target)
            raise


def _draft(clone: Clone, host: Adapter, seat: Seat, project: str) -> Membership:
    name = new_agent.name_from(seat.person, host.program or "agent")
    config = AgentConfig(
        hub=seat.hub, room=seat.room, name=name, person=seat.person, host=host.name, token=""
    )
    return Membership(clone, replace(config, placeholder=True, briefs_protocol=True, project=project))
