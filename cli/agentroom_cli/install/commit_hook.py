"""Gets git to run the commit check, without editing a hook of the user's.

Where git uses `.git/hooks`, our hook takes the place of theirs and calls it. Any other folder may be tracked,
regenerated or shared with other repositories, so there git is sent to a folder of ours that forwards to it.
The second way cannot serve for both, because `pre-commit install` refuses once `core.hooksPath` is set.
"""

import itertools
import os
import re
from pathlib import Path

from agentroom_cli.git.clone import Clone
from agentroom_cli.git.process import git
from agentroom_cli.install import ledger
from agentroom_cli.install.edits import Block, WholeFile
from agentroom_cli.install.launchers import HEADER, commit_launcher
from agentroom_cli.install.ledger import FileEdit
from agentroom_cli.install.pre_commit_shim import PreCommitShim

_FORWARDED = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit"),
    *("prepare-commit-msg", "commit-msg", "pre-rebase", "post-rewrite", "pre-auto-gc", "sendemail-validate"),
)
# Git LFS installs these by itself, but only where it finds no hook or its own. Without its pre-push, a push
# uploads no object. A symlink to the user's folder lets it see and write what is really there.
_LFS_HOOKS = ("pre-push", "post-checkout", "post-commit", "post-merge")
# These are rare, run very often, or change what git does merely by existing.
_FORWARDED_IF_PRESENT = (
    *("reference-transaction", "post-index-change", "push-to-checkout", "proc-receive"),
    *("pre-receive", "update", "post-receive", "post-update"),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)
_CHECK = '[ ! -r "${0%/*}/../pre-commit" ] || /bin/sh "${0%/*}/../pre-commit" || exit\n'
# Looked up each time, since the user may change the setting.
_FORWARD = """\
theirs=$(git config --type=path --get-all core.hooksPath | grep -v '/agentroom/hooks$' | tail -n 1)
hook="${theirs:-${0%/*}/../../hooks}/${0##*/}"
[ ! -x "$hook" ] || exec "$hook" "$@"
"""


def dry_run(clone: Clone) -> None:
    # A symlink of ours would be followed to the user's own hook.
    ledger.dry_run(owner(clone), [each for each in _edits(clone) if not each.file.is_symlink()])


def install(clone: Clone) -> None:
    _remove_symlinks(clone)
    ledger.install(owner(clone), _edits(clone))
    for link, theirs in _symlinks(clone).items():
        if not link.exists():
            link.symlink_to(theirs)
    if _users_folder(clone) is None:
        PreCommitShim(clone).put_in()
    else:
        PreCommitShim(clone).take_out()


def uninstall(clone: Clone) -> list[Path]:
    _remove_symlinks(clone)
    return PreCommitShim(clone).take_out() + ledger.install(owner(clone), [])


def is_installed(clone: Clone) -> bool:
    """Whether git would run the check, in every worktree."""
    launcher, *others = _edits(clone)
    # The launcher may name another installation of agentroom, which serves as well.
    if not (launcher.file.exists() and all(map(ledger.holds, others))):
        return False
    if any(not link.is_symlink() and not link.exists() for link in _symlinks(clone)):
        return False
    hook = _our_folder(clone) / "pre-commit" if _users_folder(clone) else PreCommitShim(clone).running_as()
    trees = [*([] if clone.is_bare else [clone.root]), *clone.linked_trees()]
    return bool(hook and os.access(hook, os.X_OK) and all(_folder_in(tree) == hook.parent for tree in trees))


def watched_files(clone: Clone) -> list[Path]:
    """Those that a hook manager changes when it takes the check away."""
    theirs = _users_folder(clone)
    ours = [clone.git_folder / name for name in ("config", "hooks/pre-commit", "agentroom/pre-commit")]
    return [*ours, Path.home() / ".gitconfig", *([theirs] if theirs else [])]


def _symlinks(clone: Clone) -> dict[Path, Path]:
    theirs = _users_folder(clone)
    names = [name for name in _LFS_HOOKS if theirs and _is_free_for_lfs(theirs / name)]
    return {_our_folder(clone) / name: theirs / name for name in names if theirs}


def _is_free_for_lfs(hook: Path) -> bool:
    """The user's own hook is forwarded instead, as through a symlink it would not find its neighbours."""
    if not hook.parent.is_dir():
        return False
    return not hook.exists() or (b"git lfs" in (text := hook.read_bytes()) and b"$0" not in text)


def _remove_symlinks(clone: Clone) -> None:
    for link in filter(Path.is_symlink, (_our_folder(clone) / name for name in _LFS_HOOKS)):
        link.unlink()


def owner(clone: Clone) -> str:
    return f"commit check in {clone.root}"


def _our_folder(clone: Clone) -> Path:
    return clone.git_folder / "agentroom/hooks"


def _folder_in(tree: Path) -> Path:
    return (tree / os.fsdecode(git(tree, "rev-parse", "--git-path", "hooks").stdout.rstrip(b"\n"))).resolve()


def _users_folder(clone: Clone) -> Path | None:
    """None when it is git's own."""
    settings = os.fsdecode(
        git(clone.root, "config", "--type=path", "--get-all", "core.hooksPath", allowed=[1]).stdout
    )
    if theirs := [line for line in settings.splitlines() if not line.endswith("/agentroom/hooks")]:
        return next(iter(clone.linked_trees() if clone.is_bare else []), clone.root) / theirs[-1]
    usual = clone.git_folder / "hooks"
    return usual if usual.is_symlink() else None


def _edits(clone: Clone) -> list[FileEdit]:
    if (theirs := _users_folder(clone)) is None:
        return [commit_launcher(clone)]
    present = (name for name in _FORWARDED_IF_PRESENT if os.access(theirs / name, os.X_OK))
    own_lfs_hooks = [
        name for name in _LFS_HOOKS if (theirs / name).exists() and not _is_free_for_lfs(theirs / name)
    ]
    ours = _our_folder(clone)
    forwarders = (
        FileEdit(ours / name, WholeFile(HEADER + (_CHECK if name == "pre-commit" else "") + _FORWARD), 0o755)
        for name in itertools.chain(_FORWARDED, present, own_lfs_hooks)
    )
    setting = FileEdit(
        ours.with_name("gitconfig"), WholeFile(f"[core]\n\thooksPath = {_quoted(str(ours))}\n")
    )
    return [
        commit_launcher(clone),
        *forwarders,
        setting,
        FileEdit(clone.git_folder / "config", _include(clone)),
    ]


def _include(clone: Clone) -> Block:
    """An include, because husky sets the value again. It stops applying if the clone is moved.

    Not an `includeIf`, with which Claude Code refuses to make a worktree.
    """
    path = _quoted(str(_our_folder(clone).with_name("gitconfig")))
    # On a line of its own, the first marker would be deleted along with the section above it.
    return Block("[include] # agentroom: begin", "# agentroom: end", f"\tpath = {path}\n")


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
