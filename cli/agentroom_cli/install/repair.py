"""Puts back what `join` installed after `git clean`, a hook manager or an editor has taken it away.

It puts back what the ledger recorded, whichever version that was. It leaves alone whatever git may want to
write next, since a file of ours in that place would stop the checkout, the pull or the `stash pop`.
"""

from pathlib import Path

from agentroom_cli.errors import CommandError, NeedsJoin
from agentroom_cli.files import write_atomically
from agentroom_cli.git.clone import is_ignored, is_stashed, is_tracked
from agentroom_cli.identity.membership import CONFIG_FILE, Membership
from agentroom_cli.install import commit_hook, installer, ledger
from agentroom_cli.install.instructions import is_protocol
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import Target


def watched_files(target: Target) -> list[Path]:
    """Those whose change may call for a repair."""
    files = {each.file for owner in installer.owners_of(target) for each in _in_clone(target, owner)}
    return [*files, ledger.location(), *commit_hook.watched_files(target.clone)]


def repair(target: Target, primary: Membership) -> None:
    """Raises for what it cannot put back, once it has put back the rest."""
    lost = []
    for owner in installer.owners_of(target):
        edits = _in_clone(target, owner)
        lacking = [each for each in edits if not ledger.holds(each)]
        files = {each.file for each in lacking if _is_ours_to_write(each)}
        lost += [each.file for each in lacking if each.file not in files and not is_protocol(each)]
        if files and _is_intact(primary):
            ledger.install(owner, edits, only=files)
    _keep_both_copies(primary)
    if installer.owners_of(target) and not commit_hook.is_installed(target.clone) and _is_intact(primary):
        commit_hook.install(target.clone)
        if not commit_hook.is_installed(target.clone):
            raise CommandError("git does not run the commit check.", "Run `agentroom doctor`.")
    if lost and is_stashed(lost[0]):
        raise CommandError(f"{target.shown(lost[0])} is in the stash.", "Run `git stash pop`.")
    if lost:
        raise NeedsJoin(f"agentroom's settings are gone from {target.shown(lost[0])}, which git tracks.")


def _keep_both_copies(primary: Membership) -> None:
    mirror = primary.clone_folder / CONFIG_FILE
    if not (mirror.exists() or is_stashed(mirror)) and _is_intact(primary):
        primary.save_mirror()
    # The first release kept the token in the worktree alone, where `git clean` deletes it.
    if not primary.file.exists() and _is_intact(primary):
        write_atomically(primary.file, mirror.read_bytes(), mode=0o600)


def _is_ours_to_write(each: FileEdit) -> bool:
    if is_tracked(each.file) or is_stashed(each.file):
        return False
    return not is_protocol(each) or is_ignored(each.file)


def _is_intact(primary: Membership) -> bool:
    """Asked just before a write, so that a clone that is being moved or deleted is not made again."""
    return (primary.clone.git_folder / "HEAD").exists() and not primary.has_left


def _in_clone(target: Target, owner: str) -> list[FileEdit]:
    """Not those of a worktree that is gone, nor the user's own settings, which their host keeps rewriting."""
    clone = target.clone
    trees = [clone.root, *filter(None, map(clone.worktree_named, clone.checked_out_worktrees()))]
    folders = [clone.git_folder, *(tree for tree in trees if (tree / ".git").exists())]
    return [each for each in ledger.recorded(owner) if not set(folders).isdisjoint(_roots_of(each.file))]


def _roots_of(file: Path) -> list[Path]:
    """Only the nearest folders count, since a removed worktree may have lain inside another."""
    around_hidden = [each.parent for each in file.parents[:3] if each.name.startswith(".")]
    return [*file.parents[:2], *around_hidden[:1]]
