"""Installs one agent in a clone, and uninstalls it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone, is_clone_root, is_tracked
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install import commit_hook, ledger
from agentroom_cli.install.edits import Block
from agentroom_cli.install.instructions import is_protocol
from agentroom_cli.install.launchers import hook_launcher, joined_at, mcp_launcher
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import Outcome, Step, Target


def dry_run(target: Target, membership: Membership) -> None:
    """Raises what `install` would, and changes nothing."""
    own, follow_up = _owners(target)
    ledger.dry_run(own, _edits(_steps(target, membership)))
    ledger.dry_run(follow_up, _edits(target.host.likely_follow_up(target)))
    commit_hook.dry_run(target.clone)


def install(target: Target, membership: Membership) -> Outcome:
    own, follow_up = _owners(target)
    steps = _steps(target, membership)
    ledger.install(own, _edits(steps))
    commit_hook.install(target.clone)
    outcome = target.host.follow_up(target, membership)
    # A host that could not be asked this time keeps what it was given last time.
    if outcome.steps:
        ledger.install(follow_up, _edits(outcome.steps))
    return Outcome(steps + outcome.steps, outcome.advice)


def prepare_worktree(target: Target, tree: Path) -> None:
    """For one that was added after the join. Nobody asked for this, so it changes no file of theirs."""
    edits = [each for each in target.host.worktree_edits(target, tree) if not ledger.is_users(each.file)]
    # Those that are in place are given again, since leaving them out would uninstall them.
    if not all(each.file.exists() for each in edits) and tree.is_dir():
        steps = [Step("Worktree", edits)]
        steps += _kept_out_of_git(target, steps, f"{target.host.name} worktrees")
        ledger.install(f"{target.host.name} worktree {tree} in {target.clone.root}", _edits(steps))


def follow_move(clone: Clone) -> None:
    """Lets `join` and `leave` find what they installed before the clone was moved or copied."""
    for old in set(map(joined_at, clone.git_folder.glob("agentroom/*-mcp"))):
        if old and old != clone.root:
            ledger.follow_move(old, clone.root, is_copy=is_clone_root(old))


def is_installed(target: Target) -> bool:
    return bool(owners_of(target))


def dry_run_uninstall(target: Target) -> None:
    for owner in owners_of(target):
        ledger.dry_run(owner, [])


def uninstall(target: Target) -> list[Path]:
    """Returns the files that changed."""
    changed = [file for owner in owners_of(target) for file in ledger.install(owner, [])]
    in_clone = {owner for owner in ledger.owners() if owner.endswith(f" in {target.clone.root}")}
    if in_clone <= {commit_hook.owner(target.clone)}:
        changed += commit_hook.uninstall(target.clone)
    with suppress(OSError):
        target.launcher("mcp").parent.rmdir()
    return changed


def _owners(target: Target) -> tuple[str, str]:
    return (
        f"{target.host.name} in {target.clone.root}",
        f"{target.host.name} follow-up in {target.clone.root}",
    )


def owners_of(target: Target) -> list[str]:
    start, end = f"{target.host.name} ", f" in {target.clone.root}"
    return sorted(owner for owner in ledger.owners() if owner.startswith(start) and owner.endswith(end))


def _edits(steps: list[Step]) -> list[FileEdit]:
    return [each for step in steps for each in step.edits]


def _steps(target: Target, membership: Membership) -> list[Step]:
    launchers = [hook_launcher(target, membership)] if target.host.has_hooks else []
    steps = [*host_steps(target, membership), Step("Launchers", [*launchers, mcp_launcher(target)])]
    return steps + _kept_out_of_git(target, steps, target.host.name)


def host_steps(target: Target, membership: Membership) -> list[Step]:
    """A placeholder's install leaves `git status` as it was, so it has no protocol text."""
    steps = target.host.steps(target)
    if not membership.config.placeholder:
        return steps
    kept = []
    for step in (step for step in steps if not any(map(is_protocol, step.edits))):
        tracked = {file for file in {each.file for each in step.edits} if is_tracked(file)}
        lacking = [each for each in step.edits if each.file in tracked and not ledger.holds(each)]
        if lacking and step.what == "Hooks":
            raise CommandError(
                f"its hooks belong in {target.shown(lacking[0].file)}, which git tracks.",
                f"Run `agentroom join --agent {target.host.name}`, and commit that file.",
            )
        kept.append(step._replace(edits=[each for each in step.edits if each.file not in tracked]))
    return kept


def _kept_out_of_git(target: Target, steps: list[Step], label: str) -> list[Step]:
    lines = "".join(f"{pattern}\n" for pattern in sorted(set(_not_for_git(target, steps))))
    block = Block(f"# agentroom {label}: begin", f"# agentroom {label}: end", lines)
    return (
        [Step("Kept out of git", [FileEdit(target.clone.git_folder / "info/exclude", block)])]
        if lines
        else []
    )


def _not_for_git(target: Target, steps: list[Step]) -> Iterator[str]:
    # Deepest first, because a linked worktree may lie inside the main one.
    trees = sorted([target.clone.root, *target.clone.linked_trees()], reverse=True)
    files = {
        each.file.resolve()
        for step in steps
        for each in step.edits
        # People add to a file of instructions, and a pull overwrites an ignored file without asking.
        if step.local or not (ledger.is_users(each.file) or is_protocol(each))
    }
    for file in files:
        tree = next(filter(file.is_relative_to, trees), None)
        if tree and not file.is_relative_to(target.clone.git_folder) and not is_tracked(file):
            yield "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", str(file.relative_to(tree)))
