"""How agents submit: those in a person's own terminal, and hired ones."""

import pytest

from agentroom_cli.git.clone import Clone
from agentroom_cli.identity import agents
from tests.support.landing import FAILING, Change, project_files, write
from tests.support.played_runner import PlayedRunner
from tests.support.team import use_tool
from tests.support.waiting import until


def start_task(agent, room, title="Cart", **more):
    id = room.sam.create_task(title=title, **more)["id"]
    return id, agent.tool("claim_task", id=id)


def files_of(developer, change):
    return set(developer.git("diff", "--name-only", f"origin/main...{change['commit']}").splitlines())


class TestInATerminal:
    @pytest.fixture
    def claude(self, sams, room, new_teammate):
        """Its project has an agentroom.toml, and a runner that the test plays."""
        sams.push_to_main(project_files())
        with PlayedRunner(room.sam) as runner:
            runner.at_hub.sync_landing(rules={"configured": True, "has_test": True})
            yield new_teammate(room, sams.machine, sams.clone)

    def test_its_own_work_is_committed_on_a_new_branch_and_the_persons_is_left(self, sams, room, claude):
        write(sams.clone, {"diary": "Mine", "package.json": "{}"})
        sams.git("add", "package.json")
        before, (task, told) = sams.main, start_task(claude, room, paths=["web/"])
        assert "submit_task(id=1" in told
        write(sams.clone, {"web/cart.js": None, "web/new cart*.js": "1", "CHANGELOG.md": "Cart"})
        told = claude.tool("submit_task", id=task, note="Adds the cart")
        assert "End your turn" in told
        assert "Left out, as not your work:" in told
        change = Change(sams, 1)
        assert files_of(sams, change) == {"web/cart.js", "web/new cart*.js", "CHANGELOG.md"}
        assert (
            sams.git("ls-remote", "origin", f"refs/heads/{change['branch']}").split()[0] == change["commit"]
        )
        assert sams.main == sams.git("rev-parse", "main") == before
        assert {"M  package.json", "?? diary"} <= set(sams.git("status", "--porcelain").splitlines())

    def test_done_with_unlanded_work_says_to_submit_and_a_task_that_changed_nothing_ends(
        self, sams, room, claude
    ):
        nothing, _ = start_task(claude, room, "Look")
        assert "nothing that origin/main lacks" in claude.tool("submit_task", id=nothing, note="No change")
        assert "Task #1 is done" in claude.tool("update_task", id=nothing, status="done")
        task, _ = start_task(claude, room)
        write(sams.clone, {"cart": "1"})
        assert "uncommitted changes to `cart`" in claude.tool("update_task", id=task, status="done")
        sams.commit({"cart": "1"})
        assert "submit_task(id=2" in claude.tool("update_task", id=task, status="done")
        assert room.sam.list_tasks(id=task)["tasks"][0]["status"] == "claimed"

    def test_a_push_of_its_branch_ends_no_lease_and_nobody_is_sent_to_pull_it(self, sams, room, claude):
        start_task(claude, room)
        sams.git("switch", "-c", "cart")
        assert claude.edit("web/cart.js").refusal is None
        sams.commit({"web/cart.js": "1"})
        sams.git("push", "origin", "cart")
        until(lambda: room.sam.snapshot()["handovers"])
        assert room.sam.held() == {"web/cart.js": claude.name}

    def test_the_commit_check_stops_another_agents_file(self, sams, room, claude, rival):
        task, _ = start_task(claude, room)
        rival.claim_paths(paths=["src/"])
        claude.knows(rival)
        write(sams.clone, {"src/api/orders.py": "Mine"})
        assert "is leased by kim-codex" in claude.tool("submit_task", id=task, note="Orders")
        assert room.sam.list_changes()["changes"] == []
        assert (sams.clone / "src/api/orders.py").read_text() == "Mine"

    def test_a_failed_push_submits_nothing_and_loses_nothing(self, sams, room, claude, origin):
        task, _ = start_task(claude, room)
        write(sams.clone, {"cart": "1"})
        away = origin.rename(origin.with_name("away"))
        assert "Nothing was submitted" in claude.tool("submit_task", id=task, note="Cart")
        assert room.sam.list_changes()["changes"] == []
        away.rename(origin)
        assert "Submitted" in claude.tool("submit_task", id=task, note="Cart")
        assert files_of(sams, Change(sams, 1)) == {"cart"}

    def test_a_hook_that_fails_submits_nothing_and_what_one_rewrites_goes_in(self, sams, room, claude):
        room.sam.create_task(title="Another")
        task, _ = start_task(claude, room)
        hook = sams.clone / ".git/hooks/commit-msg"
        hook.write_text("#!/bin/sh\necho Tidy > cart; ! grep -q Refuse $1")
        hook.chmod(0o755)
        write(sams.clone, {"cart": "Untidy"})
        assert "Nothing was submitted" in claude.tool("submit_task", id=task, note="Refuse")
        write(sams.clone, {"cart": "Untidy"})
        claude.tool("submit_task", id=task, note="Adds the cart")
        assert sams.git("show", f"{Change(sams, 1)['commit']}:cart") == "Tidy"

        write(sams.clone, {"prices": "1"})
        assert "change 1 again, call submit_task(id=2" in claude.tool("submit_task", id=1)
        claude.tool("submit_task", id=task, note="Add prices. They were missing.")
        assert sams.git("log", "--format=%s", "main..").splitlines() == ["Add prices", "Cart"]

    def test_an_amended_commit_replaces_its_own_but_never_a_teammates(self, sams, room, claude):
        task, _ = start_task(claude, room)
        write(sams.clone, {"cart": "1"})
        claude.tool("submit_task", id=task, note="Cart")
        change = Change(sams, 1)
        sams.git("commit", "--amend", "-m", "Better words")
        claude.tool("submit_task", id=task, note="Cart")
        assert change["commit"] == sams.git("rev-parse", "HEAD")
        theirs = sams.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "A teammate's")
        sams.git("push", "origin", f"{theirs}:refs/heads/{change['branch']}")
        sams.git("commit", "--amend", "-m", "Still better")
        assert "Nothing was submitted" in claude.tool("submit_task", id=task, note="Cart")
        assert sams.git("ls-remote", "origin", f"refs/heads/{change['branch']}").split()[0] == theirs

    @pytest.mark.processes
    def test_the_landing_tools_come_when_something_lands(self, room, teammate):
        def listed():
            teammate.send(id=1, method="tools/list")
            return "submit_task" in until(
                lambda: (line := teammate.server.stdout.readline()).count('"id"') and line
            )

        teammate.tool("briefing")
        until(lambda: not listed())
        with PlayedRunner(room.sam) as runner:
            runner.at_hub.sync_landing(rules={"configured": True})
            until(listed)


class Hire:
    """A hired scripted agent, whose files the test writes and whose tools it calls."""

    def __init__(self, shop):
        self.shop, self.agent = shop, shop.up.hire("!say Ready")
        self.tree, self.name = self.agent.tree, self.agent.name
        found = agents.of_worktrees(Clone.around(shop.clone))
        self._membership = next(each for each in found if each.config.name == self.name)

    def tool(self, name, **arguments):
        return use_tool(self._membership, self.tree, name, arguments)

    def submit(self, files, **arguments):
        write(self.tree, files)
        told = self.tool("submit_task", note="Work", **arguments)
        assert "Submitted" in told, told
        return Change(self.shop, int(told.partition("as change ")[2].split()[0]))

    def wait_for_wake(self, words):
        prompts = lambda: str(self.shop.up.received("session/prompt"))  # noqa: E731
        until(lambda: words in prompts(), 60, self.agent.explain)
        self.agent.wait("idle")


@pytest.mark.long
class TestHired:
    def test_what_set_up_left_is_not_committed_and_leases_outlast_parking(self, start_shop, room):
        shop = start_shop(setup="echo 1 > generated; echo 1 >> package.json; echo 1 > edited")
        hire = Hire(shop)
        hire.tool("claim_paths", paths=["web/"])
        change = hire.submit({"web/cart.js": "1", "edited": "By the agent"})
        assert files_of(shop, change) == {"web/cart.js", "edited"}
        hire.agent.order("park")
        hire.agent.wait("parked")
        assert room.sam.held()["web/**"] == hire.name
        change.land()
        assert room.sam.held() == {}

    def test_after_a_conflict_it_is_woken_with_main_merged_and_submitting_concludes_that(self, shop):
        hire = Hire(shop)
        change = hire.submit({"README.md": "Agent\n"})
        shop.push_to_main({"README.md": "Person\n"})
        hire.wait_for_wake("with conflicts in `README.md`")
        assert "still has conflict markers" in hire.tool("submit_task", note="Too soon")
        assert hire.submit({"README.md": "Both\n"}).id == change.id
        assert shop.git("log", "-1", "--format=%s", change["commit"]) == "Merge origin/main"
        change.land()
        assert shop.on_main("show", "main:README.md") == "Both"

    def test_after_a_squash_its_next_task_starts_from_main_and_retiring_finds_no_lost_work(
        self, start_shop, room
    ):
        shop = start_shop(land="squash")
        hire = Hire(shop)
        first, _ = start_task(hire, room)
        change = hire.submit({"cart": "1"}, id=first).land()
        assert shop.on_main("log", "-1", "--format=%an %s", "main") == "sam Cart"
        shop.push_to_main({"cart": "2"})
        second, told = start_task(hire, room, "Checkout")
        assert "moved to the latest `origin/main`" in told
        assert (hire.tree / "cart").read_text() == "2"
        later = hire.submit({"checkout": "1"}, id=second)
        assert (later.id, files_of(shop, later)) == (change.id + 1, {"checkout"})
        later.land()
        assert hire.agent.retire() == ""

    def test_a_failure_of_its_change_alone_wakes_it_and_its_log_is_there_to_read(self, shop):
        hire = Hire(shop)
        change = hire.submit(FAILING | {"notes.txt": "One\r\n"})
        hire.agent.hear("Woken by a message")
        assert "> AssertionError: 2 is not 3" in hire.tool("list_changes", id=change.id)
        assert "> +echo 'AssertionError" in hire.tool("read_diff", id=change.id)
        assert "+One^M\n" in shop.run("change", "diff", change.id).stdout
        assert change["stage"] == "review"
