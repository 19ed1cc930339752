"""What retiring and resuming make of a worktree that git has left in an unusual state."""

from pathlib import Path

import pytest

from agentroom_cli.errors import CommandError
from agentroom_cli.git.base import Base
from agentroom_cli.git.clone import Clone
from agentroom_cli.runner.worktrees import making, retiring

REF = "refs/agentroom/saved/cy"
CONFLICT = (
    "git switch -qc other; echo theirs > README.md; git commit -qam Theirs; git switch -q agentroom/cy;"
    "echo ours > README.md; git commit -qam Ours; echo mine > package.json"
)


class Worktree:
    def __init__(self, machine, root):
        self._machine, self.clone, self._base = machine, Clone.around(root), Base.named(root, "main")
        self.path, self.branch = making.choose_place(self.clone, "abcd", "cy", ())
        self.git(*making.add_arguments(self.path, self.branch, "main", skips_lfs=False))

    def git(self, *arguments):
        return self._machine.git(*arguments, cwd=self.clone.root)

    def run(self, line):
        self._machine.run("sh", "-c", line, cwd=self.path)

    def save(self):
        retiring.save(self._base, self.path, REF)


@pytest.fixture
def tree(machine, clone):
    machine.enter()
    return Worktree(machine, clone)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_change_that_git_was_told_to_overlook_is_saved(tree, flag):
    tree.run(f"git update-index {flag} README.md; echo mine > README.md")
    tree.save()
    assert tree.git("show", f"{REF}:README.md") == "mine"


def test_a_sparse_checkout_is_saved_with_what_is_outside_it_and_deletes_nothing(tree):
    tree.run("git sparse-checkout set --no-cone /README.md; echo mine > notes.txt")
    tree.save()
    assert tree.git("diff", "--name-status", "main", REF) == "A\tnotes.txt"


def test_saving_again_after_half_a_removal_keeps_what_was_saved_first(tree):
    tree.run("echo mine > notes.txt")
    tree.save()
    tree.run("rm notes.txt README.md")
    tree.save()
    assert tree.git("show", f"{REF}:notes.txt") == "mine"
    assert retiring.saved_under(tree.clone.root, REF) == [REF, f"{REF}-2"]


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (f"{CONFLICT}; ! git rebase --autostash other", "set aside"),
        (f"{CONFLICT}; ! git merge --autostash other", "set aside"),
        ("git init -q in; cd in; git commit -q --allow-empty -m Mine; git tag v1", "not pushed"),
        ("echo in > .gitignore; git worktree add -q in; echo mine > in/README.md", "another worktree"),
    ],
)
def test_work_that_no_commit_of_ours_can_hold_forbids_removal(tree, line, why):
    tree.run(line)
    with pytest.raises(CommandError, match=why):
        retiring.check_all_is_saved(tree.path)


@pytest.mark.parametrize(
    "line", [f"{CONFLICT}; ! git rebase --autostash other", f"{CONFLICT}; git bisect start; git switch -qd"]
)
def test_it_is_still_on_its_branch_in_a_rebase_or_a_bisection(tree, line):
    tree.run(line)
    making.check(tree.clone, tree.path, tree.branch)
    with pytest.raises(CommandError, match="is on agentroom/cy"):
        making.check(tree.clone, tree.path, "agentroom/other")


def test_it_is_removed_also_where_the_folder_of_worktrees_is_a_link(machine, clone):
    machine.enter()
    (disk := machine.home / "disk").mkdir()
    (machine.home / "agentroom-worktrees").symlink_to(disk)
    tree = Worktree(machine, clone)
    retiring.remove(tree.clone, tree.path)
    assert not tree.path.exists()


def test_no_agent_gets_the_place_of_one_whose_worktree_is_not_made_yet(machine, clone):
    machine.enter()
    _, first = making.choose_place(Clone.around(clone), "abcd", "Cart 1", ())
    _, second = making.choose_place(Clone.around(clone), "abcd", "cart-1", [first])
    assert (first, second) == ("agentroom/cart-1", "agentroom/cart-1-2")


def test_a_file_that_cannot_be_measured_is_left_out_of_the_size(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(path)

    (tmp_path / "closed").write_text("x")
    with monkeypatch.context() as patched:
        patched.setattr(Path, "lstat", refuse)
        assert making.disk_bytes(tmp_path) == 0
