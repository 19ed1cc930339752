"""The queue, with a real runner, real repositories and real test runs."""

import pytest

from tests.support.landing import FAILING, project_files, write
from tests.support.runners import running
from tests.support.waiting import until

RENAME = {"lib": "new_name\n", "checks/own": "grep -q new_name lib\n"}
CALL = {"checks/caller": "grep -q old_name lib || { echo 'NameError: old_name'; exit 1; }\n"}


def queue_together(shop, changes):
    """Approves them, starts the stopped runner, and gives the number of runs that then settle them all."""
    for change in changes:
        change.approve()
    before = len(shop.runs())
    shop.up.start()
    until(lambda: all(each["stage"] in ("landed", "returned") for each in changes), 90, shop.explain)
    return len(shop.runs()) - before


def test_an_approved_change_lands_as_the_very_commit_that_passed(shop):
    before, change = shop.main, shop.submit("cart", {"cart": "1"})
    assert change.wait_for("own_run")["passed"]
    assert (change["stage"], shop.main) == ("review", before)
    change.land()
    assert change["landed_as"] == shop.main == shop.runs("passed")[-1] == shop.base_run()["commit"]
    assert shop.on_main("rev-parse", "main^1", "main^2").split() == [before, change["commit"]]
    assert "Approved-by: Sam" in shop.on_main("log", "-1", "main")
    # The person's own checkout is left as it was.
    assert (shop.git("rev-parse", "HEAD"), shop.git("status", "--porcelain")) == (before, "")


@pytest.mark.long
def test_two_changes_that_pass_alone_do_not_break_main_together(start_shop):
    shop = start_shop(files={"lib": "old_name\n"})
    rename, call = shop.submit("rename", RENAME), shop.submit("call", CALL)
    assert rename.wait_for("own_run")["passed"]
    assert call.wait_for("own_run")["passed"]
    rename.land()
    call.approve().wait("returned")
    assert "Tests fail on `origin/main`" in call["note"]
    assert "NameError: old_name" in shop.run("change", "show", call.id).stdout
    assert (shop.main, call["approved_by"]) == (rename["landed_as"], [])


@pytest.mark.long
@pytest.mark.parametrize("bad", [None, 4])
def test_eight_changes_land_together_and_a_bad_one_fails_alone(shop, bad):
    changes = [shop.submit(f"c{n}", FAILING if n == bad else {f"file{n}": "1"}) for n in range(8)]
    shop.up.stop()
    assert queue_together(shop, changes) <= (1 if bad is None else 7)
    assert [each["stage"] for each in changes] == ["returned" if n == bad else "landed" for n in range(8)]
    merged = shop.on_main(
        "log", "--first-parent", "--reverse", "--merges", "--format=%s", "main"
    ).splitlines()
    assert merged == [f"Merge change {n + 1}: C{n}" for n in range(8) if n != bad]
    assert {each["landed_as"] for each in changes} - {""} <= set(shop.runs("passed"))


@pytest.mark.long
def test_a_conflict_a_deleted_branch_or_a_missing_submodule_holds_up_no_other_change(start_shop):
    shop = start_shop(files={"old/a": "a\n", "old/b": "b\n"})
    # Git's pruning is not safe beside a process that is writing objects.
    shop.up.stop()
    first, clashing = shop.submit("one", {"README.md": "One\n"}), shop.submit("two", {"README.md": "Two\n"})
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib", cwd=shop.worktree("module"))
    broken = shop.submit("module", {".gitmodules": '[submodule "lib"]\npath = lib\nurl = ./missing\n'})
    deleted, split = shop.submit("three", {"three": "3"}), shop.submit("add", {"old/c": "c\n"})
    shop.push_to_main({"old/a": None, "old/b": None, "left/a": "a\n", "right/b": "b\n"})
    shop.git("push", "origin", "--delete", "three")
    shop.git("worktree", "remove", shop.worktree("three"))
    shop.git("branch", "-D", "three")
    shop.git("reflog", "expire", "--expire=now", "--all")
    shop.git("gc", "--prune=now")
    broken.approve()
    queue_together(shop, changes := [first, clashing, deleted, split])
    assert [each["stage"] for each in changes] == ["landed", "returned", "landed", "returned"]
    assert "conflicts with `origin/main`" in clashing["note"]
    assert "`README.md`" in clashing["note"]
    assert "directory rename split" in split["note"]
    broken.wait_for_note("`git submodule` failed")


@pytest.mark.long
def test_a_new_commit_leaves_the_queue_and_ends_its_run(shop):
    change = shop.submit("cart", {"cart": "read"})
    change.wait_for("own_run")
    shop.hold_tests()
    before, runs = shop.main, len(shop.runs())
    change.approve().wait("testing")
    until(lambda: len(shop.runs()) > runs)
    shop.submit("cart", {"cart": "unread"})
    assert (change["stage"], change["approved_by"], change["own_run"]) == ("review", [], None)
    until(lambda: shop.runs()[-1] == change["commit"])
    shop.release_tests()
    change.wait_for("own_run")
    assert shop.main == before


@pytest.mark.long
def test_a_commit_that_is_pushed_to_the_branch_but_not_submitted_never_lands(shop):
    change = shop.submit("cart", {"cart": "read"})
    shop.commit({"unread": "1"}, shop.worktree("cart"))
    shop.git("push", "origin", "cart")
    change.land()
    assert "cart" in shop.files_on_main()
    assert "unread" not in shop.files_on_main()


@pytest.mark.long
def test_if_main_moves_during_a_run_the_commit_is_built_and_tested_again(start_shop):
    shop = start_shop(land="squash")
    change = shop.submit("cart", {"cart": "1"})
    change.wait_for("own_run")
    shop.hold_tests()
    change.approve().wait("testing")
    outside = shop.push_to_main({"outside": "1"})
    shop.release_tests()
    change.wait("landed")
    assert {"cart", "outside"} <= shop.files_on_main()
    assert shop.on_main("rev-parse", "main^1") == outside
    assert shop.main == change["landed_as"] == shop.runs("passed")[-1]
    assert len(shop.on_main("log", "-1", "--format=%p", "main").split()) == 1


@pytest.mark.long
def test_a_flaky_run_is_retried_once_and_both_logs_are_kept(shop):
    flaky = 'if [ -e "$HOME/flake" ]; then rm "$HOME/flake"; echo Flaked; exit 1; fi; echo Fine\n'
    change = shop.submit("cart", {"checks/flaky": flaky})
    change.wait_for("own_run")
    (shop.machine.home / "flake").touch()
    run = change.land()["queue_run"]
    logs = [shop.person.read_test_log(id=change.id, key=run[key])["content"] for key in ("first_try", "key")]
    assert [log.split()[-1] for log in logs] == ["Flaked", "Fine"]
    assert "on a retry" in shop.run("change", "list").stdout


@pytest.mark.long
def test_a_red_main_is_told_blames_nobody_and_lets_its_mend_through(shop, ada):
    innocent = shop.submit("cart", {"cart": "1"})
    shop.push_to_main(FAILING)
    shop.wait_for_base(passed=False)
    assert "Tests fail on `main`" in ada.inbox()
    innocent.approve().wait_for_note("by itself, and with this change too")
    assert innocent["stage"] == "queued"
    shop.submit("mend", {"checks/bad": None}).land()
    innocent.wait("landed")
    assert "Tests pass again" in ada.inbox()


@pytest.mark.long
def test_a_machine_that_has_broken_since_main_passed_blames_no_change(start_shop):
    shop = start_shop(files={"checks/machine": '[ ! -e "$HOME/broken" ]\n'})
    change = shop.submit("cart", {"cart": "1"})
    change.wait_for("own_run")
    (broken := shop.machine.home / "broken").touch()
    change.approve().wait_for_note("by itself")
    broken.unlink()
    shop.run("change", "retry")
    change.wait("landed")


@pytest.mark.long
def test_a_hung_test_is_ended_with_all_that_it_started_and_the_queue_goes_on(start_shop):
    shop = start_shop(test_minutes=0.05)
    hang = "cat; echo Last words; setsid sleep 987 & sleep 986\n"
    hung, good = shop.submit("hung", {"checks/hang": hang}), shop.submit("good", {"good": "1"})
    hung.approve().wait("returned")
    good.land()
    assert "did not finish within 0.05 min" in hung["note"]
    assert hung["queue_run"]["first_try"] is None
    assert "Last words" in shop.person.list_changes(id=hung.id)["log"]
    assert running(shop.machine, "sleep 98") == []


@pytest.mark.long
def test_the_hub_is_put_right_when_its_rules_or_its_result_are_of_another_commit(start_shop, room):
    shop = start_shop(review="none")
    before = shop.main
    # As by a runner that was slow to send older ones.
    room.sql("""UPDATE base_branches SET rules = rules || '{"review": "person"}' WHERE room = %s""", room.id)
    shop.submit("cart", {"cart": "1"}).wait("landed")
    shop.git("push", "--force", "origin", f"{before}:main")
    shop.wait_for_base()


@pytest.mark.long
def test_with_no_test_a_change_needs_a_person_and_is_shown_as_not_tested(start_shop):
    shop = start_shop(test=None, review="none")
    assert "Changes land untested" in shop.up.output()
    change = shop.submit("cart", {"cart": "1"})
    assert change["stage"] == "review"
    assert change.land()["queue_run"] is None
    assert "not tested" in shop.run("change", "list").stdout
    assert shop.base_run() is None


@pytest.mark.long
@pytest.mark.parametrize("broken", ['test = "exit 1"\n', "test = [\n"])
def test_a_person_can_land_untested_the_change_that_mends_the_settings(sams, broken):
    sams.push_to_main(project_files() | {"agentroom.toml": broken})
    sams.start_up()
    mend = sams.submit("mend", {"agentroom.toml": project_files()["agentroom.toml"]})
    assert mend["sensitive"] == ["agentroom.toml"]
    sams.run("change", "approve", mend.id, "--untested")
    assert (mend.wait("landed")["untested_by"], mend["queue_run"]) == ("Sam", None)
    assert "not tested, as Sam chose" in sams.run("change", "show", mend.id).stdout


@pytest.mark.long
def test_a_protected_branch_is_a_refusal_in_the_remotes_words_and_no_success(shop, origin):
    hook, refusal = origin / "hooks/update", f"GH006: Protected branch for ghp_{'A1' * 18}"
    hook.write_text(f'#!/bin/sh\n[ "$1" != refs/heads/main ] || {{ echo "{refusal}"; exit 1; }}\n')
    hook.chmod(0o755)
    before, change = shop.main, shop.submit("cart", {"cart": "1"})
    note = change.approve().wait_for_note("GH006: Protected branch")
    assert 'land = "pull-request"' in note
    assert (change["stage"], shop.main) == ("queued", before)
    shop.submit("later", {"later": "1"}).approve().wait_for_note("GH006")
    runs = shop.runs()
    hook.unlink()
    # Changes that wait in turn are not tested again for each try.
    landed = change.land()["landed_as"]
    assert runs.count(landed) == shop.runs().count(landed) == 1
    assert "A1A1" not in note


@pytest.mark.long
def test_a_squash_does_not_drop_what_a_change_undoes_of_the_one_that_it_builds_on(start_shop):
    shop = start_shop(land="squash")
    shop.submit("cart", {"cart": "1", "debug": "1"}).land()
    shop.submit("cart", {"total": "1"}).land()
    undoing = shop.submit("cart", {"debug": None, "tax": "1"}).approve()
    until(lambda: undoing["stage"] in ("landed", "returned"), 60, shop.explain)
    assert (undoing["stage"], "`debug`" in undoing["note"]) == ("returned", True)


@pytest.mark.long
def test_a_change_does_not_bring_back_what_was_forced_off_main(shop):
    before = shop.main
    shop.push_to_main({"leaked": "1"})
    change = shop.submit("cart", {"cart": "1"})
    shop.git("push", "--force", "origin", f"{before}:main")
    change.approve()
    until(lambda: change["stage"] in ("landed", "returned"), 60, shop.explain)
    assert (shop.main, "Rebase" in change["note"]) == (before, True)


@pytest.mark.long
def test_a_runner_that_dies_after_its_push_finds_it_landed_and_does_not_squash_again(start_shop, origin):
    shop = start_shop(land="squash")
    change = shop.submit("cart", {"cart": "1"})
    hook = origin / "hooks/post-update"
    hook.write_text(f"#!/bin/sh\nkill -9 {shop.up.process.pid}\n")
    hook.chmod(0o755)
    change.approve()
    shop.up.process.wait(60)
    hook.unlink()
    pushed = shop.main
    assert change["stage"] == "testing"
    # With this, merging it again would no longer be empty.
    reverted = shop.push_to_main({"cart": None})
    shop.up.start()
    assert change.wait("landed")["landed_as"] == pushed
    assert change["queue_run"]["commit"] == pushed
    shop.wait_for_base()
    assert shop.main == reverted


@pytest.mark.long
def test_a_change_that_is_merged_by_hand_has_landed_untested_and_main_is_tested(shop, room):
    task = room.sam.create_task(title="Cart")["id"]
    change = shop.submit("cart", {"cart": "1"}, "--task", task)
    shop.git("merge", "--no-ff", "cart")
    shop.git("push", "origin", "main")
    assert (change.wait("landed")["landed_as"], change["queue_run"]) == (shop.main, None)
    assert room.sam.list_tasks(id=task)["tasks"][0]["status"] == "done"
    shop.wait_for_base()
    assert "+1" in shop.run("change", "diff", change.id).stdout


@pytest.mark.long
def test_each_run_starts_from_the_commit_alone(start_shop):
    stale = "[ ! -e build ] && [ ! -e stray ] && [ -e installed ] && touch build stray\n"
    shop = start_shop(setup="touch installed", files={".gitignore": "build\n", "checks/fresh": stale})
    assert shop.submit("cart", {"cart": "1"}).land()["queue_run"]["first_try"] is None


class TestWithNoRemote:
    @pytest.fixture
    def shop(self, sams, start_shop):
        sams.git("remote", "remove", "origin")
        return start_shop()

    @pytest.mark.long
    def test_the_checkout_moves_forward_and_keeps_what_is_uncommitted(self, shop):
        (shop.clone / "README.md").write_text("Mine\n")
        shop.submit("cart", {"cart": "1"}).land()
        assert (shop.clone / "cart").read_text() == "1"
        assert shop.git("status", "--porcelain") == "M README.md"

    @pytest.mark.long
    @pytest.mark.parametrize("path", ["README.md", "ignored"])
    def test_it_waits_and_says_why_while_the_persons_work_is_in_the_way(self, shop, path):
        (shop.clone / ".git/info/exclude").write_text("ignored\n")
        shop.git("config", "merge.autoStash", "true")
        change = shop.submit("cart", {path: "Theirs\n"})
        change.wait_for("own_run")
        committed = (shop.clone / "README.md").read_text()
        (shop.clone / path).write_text("Mine\n")
        assert path in change.approve().wait_for_note("It lands as soon as main")
        assert (change["stage"], (shop.clone / path).read_text()) == ("queued", "Mine\n")
        runs = len(shop.runs())
        # Not with git, which would compete with the runner for the index's lock.
        write(shop.clone, {path: committed if path == "README.md" else None})
        change.wait("landed")
        assert ((shop.clone / path).read_text(), len(shop.runs())) == ("Theirs\n", runs)

    @pytest.mark.long
    def test_a_main_that_is_not_checked_out_moves_alone(self, shop):
        shop.git("switch", "-c", "elsewhere")
        shop.submit("cart", {"cart": "1"}).land()
        assert "cart" in shop.files_on_main()
        assert not (shop.clone / "cart").exists()

    @pytest.mark.long
    def test_a_push_that_the_hub_keeps_refusing_is_shown_and_not_tried_without_end(
        self, sams, start_shop, room
    ):
        sams.git("remote", "remove", "origin")
        shop = start_shop(test=None)
        change = shop.submit("cart", {"cart": "1"})
        until(lambda: shop.person.list_changes()["bases"][0]["rules"]["configured"])
        room.sql(
            """UPDATE base_branches SET rules = rules || '{"has_test": true}' WHERE room = %s""", room.id
        )
        change.approve().wait_for_note("The hub did not take")
