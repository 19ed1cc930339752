"""Installs one agent in a clone, and uninstalls it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentroom_cli.git.clone import Clone, is_tracked
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install import commit_hook, ledger
from agentroom_cli.install.edits import Block
from agentroom_cli.install.launchers import hook_launcher, joined_at, mcp_launcher
from agentroom_cli.install.ledger import Part
from agentroom_cli.install.target import Outcome, Site, Step


def rehearse(site: Site, membership: Membership) -> None:
    """Raises what `install` would, and changes nothing."""
    own, follow_up = _owners(site)
    ledger.rehearse(own, _parts(_steps(site, membership)))
    ledger.rehearse(follow_up, _parts(HOSTS[site.host].likely_follow_up(site)))
    commit_hook.rehearse(site.clone)


def install(site: Site, membership: Membership) -> Outcome:
    own, follow_up = _owners(site)
    steps = _steps(site, membership)
    ledger.install(own, _parts(steps))
    commit_hook.install(site.clone)
    outcome = HOSTS[site.host].follow_up(site, membership)
    # A host that could not be asked this time keeps what it was given last time.
    if outcome.steps:
        ledger.install(follow_up, _parts(outcome.steps))
    return Outcome(steps + outcome.steps, outcome.advice)


def follow_move(clone: Clone) -> None:
    """Lets `join` and `leave` find what they installed before the clone was moved. A copy is left alone."""
    for old in {joined_at(Site(clone, host)) for host in HOSTS}:
        if old and not (old / ".git").exists():
            ledger.follow_move(old, clone.root)


def is_installed(site: Site) -> bool:
    return not ledger.owners().isdisjoint(_owners(site))


def rehearse_uninstall(site: Site) -> None:
    for owner in _owners(site):
        ledger.rehearse(owner, [])


def uninstall(site: Site) -> list[Path]:
    """Returns the files that changed."""
    changed = [file for owner in _owners(site) for file in ledger.install(owner, [])]
    if not any(is_installed(Site(site.clone, host)) for host in HOSTS):
        changed += commit_hook.uninstall(site.clone)
    with suppress(OSError):
        site.launcher("mcp").parent.rmdir()
    return changed


def _owners(site: Site) -> tuple[str, str]:
    return f"{site.host} in {site.clone.root}", f"{site.host} follow-up in {site.clone.root}"


def _parts(steps: list[Step]) -> list[Part]:
    return [part for step in steps for part in step.parts]


def _steps(site: Site, membership: Membership) -> list[Step]:
    adapter = HOSTS[site.host]
    launchers = [hook_launcher(site, membership)] if adapter.occasions else []
    steps = [*adapter.steps(site), Step("Launchers", [*launchers, mcp_launcher(site)])]
    if patterns := sorted(set(_not_for_git(site, steps))):
        lines = "".join(f"{pattern}\n" for pattern in patterns)
        block = Block(f"# agentroom {site.host}: begin", f"# agentroom {site.host}: end", lines)
        steps.append(Step("Kept out of git", [Part(site.clone.git_folder / "info/exclude", block)]))
    return steps


def _not_for_git(site: Site, steps: list[Step]) -> Iterator[str]:
    # Deepest first, because a linked tree may lie inside the main one.
    trees = sorted([site.clone.root, *site.clone.linked_trees()], reverse=True)
    files = {
        part.file.resolve()
        for step in steps
        for part in step.parts
        if not (isinstance(part.piece, Block) and part.piece.lasting)
        and (step.local or not ledger.is_users(part.file))
    }
    for file in files:
        tree = next(filter(file.is_relative_to, trees), None)
        if tree and not file.is_relative_to(site.clone.git_folder) and not is_tracked(file):
            yield "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", str(file.relative_to(tree)))
