"""Whose code and which commands a runner runs, and what it lets out."""

import pytest

from tests.support.landing import Change, project_files
from tests.support.waiting import until

pytestmark = pytest.mark.long

MARKS = {"checks/mark": 'touch "$HOME/ran"\n'}


def test_anothers_code_runs_only_after_this_machines_person_has_approved(shop, kims):
    hooks = {
        f".githooks/{name}": '#!/bin/sh\ntouch "$HOME/ran"\n' for name in ("post-checkout", "post-merge")
    }
    shop.git("config", "core.hooksPath", ".githooks")
    change = kims.submit("cart", MARKS | hooks | {"agentroom.toml": 'setup = "touch ~/ran"\ntest = "true"\n'})
    assert set(change["sensitive"]) == {"agentroom.toml", *hooks}
    assert "+touch" in shop.run("change", "diff", change.id).stdout
    assert len(shop.person.read_changed_files(id=change.id)["files"]) == 4
    change.approve()
    # One that was approved later has landed, so the queue has passed over it.
    shop.submit("own", {"own": "1"}).land()
    assert (change["stage"], change["own_run"]) == ("queued", None)
    assert "until Sam approves it" in kims.run("change", "list").stdout
    assert not (shop.machine.home / "ran").exists()
    change.approve(by=shop.person).wait("landed")
    # The commands were those of the base branch, and not its own.
    assert change["landed_as"] in shop.runs("passed")


def test_a_commit_that_this_runner_cannot_fetch_waits_and_is_not_blamed(shop, ada):
    work = {"branch": "cart", "commit": "1" * 40, "clone": "ef" * 8, "pushed": True}
    change = Change(shop, ada.submit_task(work=work)["id"]).approve()
    until(lambda: "is not on origin" in change["note"] and change["stage"] == "queued", 60, shop.explain)


def test_a_runner_tests_for_those_whom_it_names(start_shop, kims):
    start_shop("--test-for", "KIM")
    change = kims.submit("cart", {"cart": "1"})
    assert change.wait_for("own_run")["passed"]
    change.land()


def test_the_standing_of_one_who_was_named_ends_when_they_leave(start_shop, kims, room):
    shop = start_shop("--test-for", "Kim")
    kims.person.remove(name="Kim")
    namesake, commit = room.seat("Kim"), kims.commit(MARKS, kims.worktree("cart"))
    kims.git("push", "origin", "cart")
    work = {"branch": "cart", "commit": commit, "clone": "ef" * 8, "pushed": True}
    namesake.review_change(
        id=namesake.submit_change(project="main", work=work)["id"], commit=commit, accept=True
    )
    shop.submit("own", {"own": "1"}).land()
    assert not (shop.machine.home / "ran").exists()


def test_commands_are_accepted_once_and_again_when_they_change(sams, room):
    def asked():
        return room.sql("SELECT asking FROM runners WHERE room = %s", room.id)[0][0]

    sams.push_to_main(project_files())
    sams.start_up(accepts=False)
    change = sams.submit("cart", {"cart": "1"}).approve()
    first = until(asked)
    assert (first["commands"], sams.runs()) == ({"test": "sh test.sh"}, [])
    sams.up.browser.accept_commands(key=first["key"])
    change.wait("landed")
    sams.push_to_main(project_files(test="touch ~/ran"))
    assert until(asked)["commands"] == {"test": "touch ~/ran"}
    assert not (sams.machine.home / "ran").exists()
    sams.run("up", "--no-browser", "--accept-commands")
    sams.wait_for_base()
    assert (sams.machine.home / "ran").exists()


def test_a_run_has_none_of_our_keys_and_its_log_is_masked_and_never_stored(start_shop, room):
    keys = {"ANTHROPIC_API_KEY": "ours-1", "GH_TOKEN": "ours-2", "HUB_ADMIN_KEY": "ours-3"}
    shop = start_shop(
        env=keys | {"DB_PASSWORD": "plain words"},
        files={".worktreeinclude": ".env\n", ".gitignore": ".env\n"},
    )
    (shop.clone / ".env").write_text("STRIPE_KEY='quiet horse'\n")
    leak = f"""env > "$HOME/env"; echo "$DB_PASSWORD"; cut -d= -f2 .env
               echo ghp_{"A1" * 18}; echo Failed; exit 1"""
    change = shop.submit("leak", {"checks/leak": leak})
    change.approve().wait("returned")
    assert "ours-" not in (shop.machine.home / "env").read_text()
    log = shop.person.list_changes(id=change.id)["log"]
    assert log.endswith("Failed\n")
    assert [secret for secret in ("plain words", "quiet horse", "A1A1") if secret in log] == []
    assert "Failed" not in str(room.sql("SELECT frame FROM events WHERE room = %s", room.id))
    assert room.seat("Vi", "viewer").list_changes(id=change.id)["log"] == ""
