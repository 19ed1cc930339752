"""`agentroom leave`."""

import shutil
from contextlib import suppress
from pathlib import Path

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.hub_api import HubAway
from agentroom_cli.identity.membership import FOLDER, AgentConfig, Membership
from agentroom_cli.identity.select import only_agent
from agentroom_cli.install import installer
from agentroom_cli.install.target import Target
from agentroom_cli.link.ipc.client import stop_link
from agentroom_cli.sharing import rules
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.operations import LEAVE


def leave(*, name: str | None = None, json: AsJson = False) -> None:
    """
    Args:
        name: Which agent leaves, where the clone has several.
    """
    clone = Clone.around(Path())
    installer.follow_move(clone)
    membership = only_agent(_agents(clone), name)
    target = Target(clone, HOSTS[membership.config.host])
    installer.dry_run_uninstall(target)

    told, news = _notify_hub(membership.config)
    # The card goes before the link, or the next hook of a running session would start another.
    membership.file.unlink(missing_ok=True)
    stop_link(membership)
    changed = installer.uninstall(target)
    _remove_folders(membership)
    _stop_sharing(membership, clone)

    launchers = target.launcher("mcp").parent
    files = [
        *dict.fromkeys(target.shown(launchers if launchers in file.parents else file) for file in changed)
    ]
    lines = [news, "✓ Link stopped", *(f"✓ Undone: {file}" for file in files)]
    show({"name": membership.config.name, "hub_told": told, "files": files}, "\n".join(lines), as_json=json)


def _agents(clone: Clone) -> list[Membership]:
    """An agent whose card is lost, as after `git clean -x`, goes by the name of its host."""
    agents = []
    for host in HOSTS:
        try:
            agents.append(Membership.read(clone.root / FOLDER / host))
        except CommandError:
            if installer.is_installed(Target(clone, HOSTS[host])):
                blank = AgentConfig(hub="", room="", name=host, person="", host=host, token="")
                agents.append(Membership(clone.root, blank))
    return agents


def _notify_hub(config: AgentConfig) -> tuple[bool, str]:
    cure = "Its leases stand until it is removed on the room's page, or they are taken over."
    if not config.token:
        return False, f"! The agent's token is lost, so the hub was not told. {cure}"
    try:
        hub_api.call(config.hub, config.token, LEAVE, Nothing(), seconds=10)
    except HubAway:
        return (
            False,
            f"! The hub at {config.hub} does not answer, so {config.name} is still in the room. {cure}",
        )
    except Refusal as refusal:
        if refusal.code == Code.UNAUTHORIZED:
            return (
                False,
                f"! The hub no longer knows this token: {config.name} was removed, or joined elsewhere.",
            )
        return False, f"! The hub refused: {refusal.message} {config.name} is still in the room. {cure}"
    return True, f"✓ {config.name} has left the room, and its leases and tasks are free"


def _stop_sharing(left: Membership, clone: Clone) -> None:
    if rules.rules_of(left).shared and all(each.config.room != left.config.room for each in _agents(clone)):
        with rules.changing(left) as ours:
            ours.shared = []


def _remove_folders(membership: Membership) -> None:
    for folder in (membership.folder, membership.link_folder):
        shutil.rmtree(folder, ignore_errors=True)
    shared = membership.folder.parent
    with suppress(FileNotFoundError):
        if [entry.name for entry in shared.iterdir()] == [".gitignore"]:
            shutil.rmtree(shared)
