"""Conflicts are seen before anything is submitted, and looking for them touches nothing."""

import asyncio

import pytest

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.snapshot import snapshot
from agentroom_cli.git.trial_merge import trial_merge
from tests.support.landing import write
from tests.support.programs import need
from tests.support.waiting import until

LINES = "".join(f"line {number}\n" for number in range(20))


def reported(room):
    ((conflicts, blind),) = room.sql("SELECT conflicts, blind FROM runners WHERE room = %s", room.id)
    return blind or {(each["one"], each["other"]): each["files"] for each in conflicts}


@pytest.mark.long
def test_uncommitted_work_is_merged_with_other_work_and_with_main_as_it_stands(start_shop, room, kims):
    shop = start_shop(files={"CHANGES.md": LINES, "apart": LINES}, setup="echo $PWD > left-by-set-up")
    one, two = (shop.up.hire("!say Ready", name=name).tree for name in ("one", "two"))
    indexes = {file: file.read_bytes() for file in shop.clone.glob(".git/worktrees/[ot]*/index")}
    write(one, {"CHANGES.md": LINES + "One\n", "apart": "First\n" + LINES, "README.md": "One\n"})
    write(two, {"CHANGES.md": LINES + "Two\n", "apart": LINES + "Last\n", "new": "Two\n"})
    until(lambda: reported(room) == {("one", "two"): ["CHANGES.md"]}, explain=lambda: str(reported(room)))
    told = [each["text"] for each in room.sam.list_events()["events"] if each["kind"] == "message.sent"]
    assert [text.partition(" conflict in `CHANGES.md`")[0] for text in told[-2:]] == [
        "Your work and two's",
        "Your work and one's",
    ]

    shop.push_to_main({"README.md": "Main\n"})
    kims.submit("kims", {"new": "Kim\n"})
    write(two, {"CHANGES.md": LINES})
    expected = {("one", ""): ["README.md"], ("Kim", "two"): ["new"]}
    until(lambda: reported(room) == expected, explain=lambda: str(reported(room)))
    assert len(indexes) == 2
    assert {file: file.read_bytes() for file in indexes} == indexes
    assert (one / "README.md").read_text() == "One\n"


@pytest.mark.long
def test_a_branch_that_is_pushed_for_a_task_counts_before_it_is_submitted(shop, room, kims, bob):
    tree = kims.worktree("early")
    commit = kims.commit({"README.md": "Bob\n"}, tree)
    kims.git("push", "origin", "early")
    bob.claim_task(id=bob.create_task(title="Read me")["id"])
    bob.hand_over(
        branch="early", commit=commit, task=1, files=[{"path": "README.md", "reach": "pushed", "blob": ""}]
    )
    shop.push_to_main({"README.md": "Main\n"})
    assert "conflicts with the base branch `main` in `README.md`" in until(bob.inbox)


@pytest.mark.long
def test_an_old_git_says_that_it_cannot_look_and_still_lands(sams, start_shop, room):
    (old := sams.machine.home / "old-git").write_text(
        f"""#!/bin/sh
        case " $* " in
            *" version "*) echo git version 2.34.1 ;;
            *" merge-tree "*) echo usage: git merge-tree >&2; exit 129 ;;
            *) exec {need("git")} "$@" ;;
        esac"""
    )
    old.chmod(0o755)
    sams.machine.install("git", old)
    shop = start_shop()
    assert "Git 2.34 cannot look for conflicts" in until(lambda: reported(room))
    change = shop.submit("cart", {"cart": "1"})
    assert shop.person.read_changed_files(id=change.id)["conflicts"] is None
    change.land()


def test_a_commit_that_git_lacks_is_an_error_and_no_conflict(sams):
    with pytest.raises(CommandError, match="merge-tree"):
        asyncio.run(trial_merge(Git(sams.clone), "HEAD", "1" * 40))


def test_a_snapshot_has_the_named_files_as_they_stand_and_leaves_no_trace(sams):
    odd = 'a "b"\\\né'
    write(
        sams.clone,
        {
            odd: "1",
            "README.md": None,
            "package.json": "Other",
            "tool": "2",
            ".gitignore": "secret",
            "secret": "3",
        },
    )
    (sams.clone / "tool").chmod(0o755)
    (sams.clone / "link").symlink_to("tool")
    refs, paths = sams.git("for-each-ref"), [odd, "README.md", "tool", "link", "secret"]
    commit = asyncio.run(snapshot(Git(sams.clone), sams.git("rev-parse", "HEAD"), paths))
    assert sams.git("for-each-ref") == refs
    sams.git("add", "--", *(f":(literal){each}" for each in paths[:-1]))
    assert sams.git("rev-parse", f"{commit}^{{tree}}") == sams.git("write-tree")
