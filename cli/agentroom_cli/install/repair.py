"""Puts back what `join` installed after `git clean`, a hook manager or an editor has taken it away.

It puts back what the ledger recorded, whichever version that was, and never changes a tracked file: that
would get in the way of the stash, reset or rebase that removed it.
"""

from pathlib import Path

from agentroom_cli.errors import CommandError, NeedsJoin
from agentroom_cli.git.clone import is_tracked
from agentroom_cli.install import commit_hook, installer, ledger
from agentroom_cli.install.edits import Block
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.target import Target


def watched_files(target: Target) -> list[Path]:
    """Those whose change may call for a repair."""
    files = {each.file for owner in installer.owners_of(target) for each in _in_clone(target, owner)}
    return [*files, ledger.location(), *commit_hook.watched_files(target.clone)]


def repair(target: Target) -> None:
    """Raises for what it cannot put back, once it has put back the rest."""
    lost = []
    for owner in installer.owners_of(target):
        edits = _in_clone(target, owner)
        lacking = [each for each in edits if not ledger.holds(each)]
        # Only now, so that a clone that has just been moved or deleted is not made again.
        if not target.clone.git_folder.exists():
            return
        tracked = {each.file for each in lacking if is_tracked(each.file)}
        lost += [each.file for each in lacking if each.file in tracked and not _is_protocol(each)]
        if files := {each.file for each in lacking} - tracked:
            ledger.install(owner, edits, only=files)
        _show_to_git_what_the_user_added(target, owner, edits)
    if installer.owners_of(target) and not commit_hook.is_installed(target.clone):
        commit_hook.install(target.clone)
        if not commit_hook.is_installed(target.clone):
            raise CommandError("git does not run the commit check.", "Run `agentroom doctor`.")
    if lost:
        raise NeedsJoin(f"agentroom's settings are gone from {target.shown(lost[0])}, which git tracks.")


def _in_clone(target: Target, owner: str) -> list[FileEdit]:
    """Not those of a worktree that is gone, nor the user's own settings, which their host keeps rewriting."""
    clone = target.clone
    trees = [clone.root, *filter(None, map(clone.worktree_named, clone.checked_out_worktrees()))]
    folders = [clone.git_folder, *(tree for tree in trees if (tree / ".git").exists())]
    # Only the nearest folders count, since a removed worktree may have lain inside another.
    return [each for each in ledger.recorded(owner) if not set(folders).isdisjoint(each.file.parents[:2])]


def _is_protocol(each: FileEdit) -> bool:
    return isinstance(each.edit, Block) and each.edit.lasting


def _show_to_git_what_the_user_added(target: Target, owner: str, edits: list[FileEdit]) -> None:
    """The file that we made for the protocol is ignored, so a pull would overwrite what the user added."""
    exclude = target.clone.git_folder / "info/exclude"
    shared = {
        f"/{each.file.name}\n"
        for each in filter(_is_protocol, edits)
        if each.file.exists()
        and each.edit.take_out(each.file.read_text("utf-8-sig", "replace"), None).strip()
    }
    for file, block, _ in edits:
        if (
            file == exclude
            and isinstance(block, Block)
            and not shared.isdisjoint(lines := block.body.splitlines(True))
        ):
            body = "".join(line for line in lines if line not in shared)
            ledger.install(owner, [FileEdit(file, Block(block.begin, block.end, body))], only={file})
