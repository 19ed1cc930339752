"""A hired agent's worktree, from its making to its removal."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.room import refused
from tests.support.runners import running
from tests.support.waiting import until

pytestmark = pytest.mark.long


def saved(up):
    return up.git("for-each-ref", "--format=%(refname)", "refs/agentroom/saved").split()


def test_retiring_saves_commits_staged_work_changes_and_new_files_and_names_the_ref(up, room):
    agent = up.hire(
        "!run echo 1 > done.txt; git add .; git commit -qm Done; echo staged > README.md; git add ."
    )
    agent.do("!run echo changed > README.md; echo new > 'new file.txt'; rm package.json")
    tree, branch = agent.tree, agent.status["branch"]
    assert "locked" in up.git("worktree", "list")
    assert tree.is_relative_to(up.machine.home)
    changed = {each["path"]: each["diff"] for each in up.person.read_uncommitted(agent=agent.name)["files"]}
    assert changed.keys() == {"README.md", "new file.txt", "package.json"}
    assert changed["new file.txt"] == "@@ -0,0 +1 @@\n+new\n"

    # Another git is at work there, and its lock is not ours to touch.
    lock = up.clone / ".git/worktrees" / tree.name / "index.lock"
    lock.touch()
    assert up.person.read_uncommitted(agent=agent.name)["files"]
    assert lock.exists()
    note = agent.retire()

    (ref,) = saved(up)
    assert ref in note
    assert ref in up.run("inbox").stdout
    shown = [
        up.git("show", f"{ref}{place}")
        for place in (":README.md", ":new file.txt", ":done.txt", "^:README.md")
    ]
    assert shown == ["changed", "new", "1", "staged"]
    assert up.git("log", "-1", "--format=%s", branch) == "Done"
    assert not tree.exists()
    assert up.git("stash", "list") == ""
    assert room.sam.snapshot()["agents"] == []


def test_retiring_one_that_changed_nothing_leaves_nothing_and_its_name_can_be_used_again(up):
    agent = up.hire("!run sleep 1001 &", name="Zoë O'Neil")
    until(lambda: agent.status["disk_bytes"])
    assert agent.retire() == ""
    assert (saved(up), up.git("branch", "--format=%(refname:short)"), running(up.machine, "sleep 1001")) == (
        [],
        "main",
        [],
    )
    assert len(up.git("worktree", "list").splitlines()) == 1

    second = up.hire("!run git commit -q --allow-empty -m Kept", name="Zoë O'Neil")
    kept = second.status["branch"]
    assert f"`{kept}` stays" in second.retire()
    assert up.hire(name="Zoë O'Neil").status["branch"] != kept
    assert up.git("log", "-1", "--format=%s", kept) == "Kept"


@pytest.mark.parametrize(
    ("harm", "why"),
    [
        ("echo broken > $(git rev-parse --git-path index)", "`git ls-files` failed"),
        (
            "git init -q inner && cd inner && git commit -q --allow-empty -m Mine",
            "inner has commits that are not pushed",
        ),
        ("rm .git", "no longer a worktree"),
    ],
)
def test_a_worktree_whose_work_cannot_be_saved_is_kept_and_the_person_told_why(up, harm, why):
    agent = up.hire(f"!run echo mine > notes.txt; {harm}")
    tree = agent.tree
    note = agent.retire()
    assert why in note
    assert f"kept at `~/{tree.relative_to(up.machine.home)}`" in note
    assert (tree / "notes.txt").read_text() == "mine\n"


def test_an_agent_that_is_removed_from_the_room_is_stopped_and_its_worktree_stays(up, room):
    agent = up.hire("!run echo mine > notes.txt")
    tree = agent.tree
    room.sam.remove(name=agent.name)
    until(lambda: "is no longer in the room" in up.output(), explain=up.output)
    assert running(up.machine, "scripted_acp") == []
    assert (tree / "notes.txt").exists()
    assert up.git("show", f"{saved(up)[0]}:notes.txt") == "mine"


def test_it_is_not_resumed_on_another_branch_or_without_its_worktree(up):
    agent = up.hire("!run git branch -m renamed")
    agent.order("park")
    agent.wait("parked")
    agent.say("!say Here")
    assert "is on renamed, and should be on agentroom/" in agent.wait("failed")
    up.git("branch", "-m", "renamed", agent.status["branch"])
    agent.order("retry")
    until(lambda: agent.entries()[-1].get("text") == "Here", explain=agent.explain)

    agent.order("park")
    agent.wait("parked")
    shutil.rmtree(agent.tree)
    agent.say("!run touch stray")
    assert "Its worktree is gone" in agent.wait("failed")
    assert not (up.clone / "stray").exists()
    # Git would answer for whatever repository lies around the folder.
    agent.tree.mkdir()
    up.machine.git("init", cwd=agent.tree.parent)
    with refused("conflict", "no worktree"):
        up.person.read_uncommitted(agent=agent.name)
    agent.tree.rmdir()
    assert agent.retire() == ""


def test_it_gets_the_listed_files_its_own_ports_and_nothing_of_the_checkouts_environment(
    start_up, commit, machine, clone
):
    commit({".gitignore": ".env*\nkeys/\n", ".worktreeinclude": "\ufeff.env\r\nkeys/\r\nunignored.txt\r\n"})
    (clone / "keys").mkdir()
    for path in (".env", ".env.local", "keys/a.pem", "unignored.txt"):
        (clone / path).write_text("FROM_DOTENV=1\n")
    venv = {"VIRTUAL_ENV": "/shop/.venv", "PYTHONPATH": "/shop/src", "MINE": "kept"}
    up = start_up(env=venv | {"PATH": f"/shop/.venv/bin:{machine.env['PATH']}"})
    one, two = up.hire(), up.hire()
    assert one.do("!run find .env* keys unignored.txt -type f | sort") == ".env\nkeys/a.pem\n"
    assert "It does not get .env.local" in one.said()
    environment = dict(line.split("=", 1) for line in one.do("!run env").splitlines())
    assert environment["MINE"] == "kept"
    assert environment.keys().isdisjoint({"VIRTUAL_ENV", "PYTHONPATH", "FROM_DOTENV"})
    assert "/shop" not in environment["PATH"]
    ports = one.status["ports"]
    assert environment["PORT"] == str(ports[0])
    assert set(ports).isdisjoint(two.status["ports"])
    assert (
        f"Ports {ports[0]} to {ports[-1]} are yours"
        in up.received("session/prompt")[0]["params"]["prompt"][0]["text"]
    )


def test_set_up_is_accepted_once_shows_its_output_ends_before_the_first_prompt_and_can_be_retried(
    start_up, commit, room
):
    setup, teardown = "echo Installing; test -e ~/fixed && touch ready", "echo $PORT > ~/torn"
    commit({"agentroom.toml": f'setup = "{setup}"\nteardown = "{teardown}"'})
    up = start_up("--accept-commands")
    agent = up.hire("!run ls ready", until_state=None)
    assert "exited with status 1. Installing" in agent.wait("failed")
    assert "Installing\n" in [each.get("text") for each in agent.entries()]
    assert up.received("initialize") == []
    (up.machine.home / "fixed").touch()
    up.run("agent", "retry", agent.name)
    until(lambda: agent.entries()[-1].get("text") == "ready\n", explain=agent.explain)

    # What is not on the base branch never runs, and what has changed there is asked about.
    (up.clone / "agentroom.toml").write_text('setup = "touch ~/uncommitted"')
    up.hire()
    commit({"agentroom.toml": 'setup = "touch ~/changed"\nteardown = "echo $PORT > ~/torn"'})
    third = up.hire(until_state="needs you")
    card = up.prompt_card(room)
    assert card["detail"] == "touch ~/changed"
    up.browser.answer_approval(key=card["key"], allow=False)
    assert "not accepted" in third.wait("failed")
    assert not list(up.machine.home.glob("*changed")) + list(up.machine.home.glob("uncommitted"))
    third.order("retry")
    up.browser.answer_approval(key=up.prompt_card(room)["key"], allow=True)
    third.wait("idle")
    up.hire()
    commit({"agentroom.toml": 'setup = "true"\nteardown = "echo $PORT > ~/torn"'})
    waiting = up.hire(until_state="needs you")
    up.run("up", "--no-browser", "--accept-commands")
    waiting.wait("idle")

    port = agent.status["ports"][0]
    agent.retire()
    assert (up.machine.home / "torn").read_text() == f"{port}\n"


def test_a_set_up_that_hangs_is_ended_at_its_limit(start_up, commit):
    commit({"agentroom.toml": "setup = \"trap '' TERM; read input; sleep 1002\"\nsetup_minutes = 0.02"})
    up = start_up("--accept-commands")
    failed = up.run("hire", check=False)
    assert failed.returncode == 1
    assert "did not finish within 0.02 min" in failed.stderr
    assert running(up.machine, "sleep 1002") == []


def test_submodules_are_filled_and_one_with_changes_keeps_the_worktree(
    start_up, machine, clone, first_origin
):
    machine.git("config", "--global", "protocol.file.allow", "always")
    machine.git("submodule", "add", first_origin, "vendor", cwd=clone)
    machine.git("commit", "-m", "Add a library", cwd=clone)
    machine.git("push", cwd=clone)
    up = start_up()
    clean, edited = up.hire(), up.hire("!run echo mine >> vendor/README.md")
    trees = clean.tree, edited.tree
    assert (clean.tree / "vendor/README.md").read_text() == "# Shop\n"
    assert clean.retire() == ""
    assert "vendor has changes that are not committed" in edited.retire()
    assert [tree.exists() for tree in trees] == [False, True]


def test_missing_lfs_names_its_cure_and_a_project_can_do_with_pointers(start_up, commit, machine):
    commit(
        {
            ".gitattributes": "*.bin filter=lfs -text\n",
            "big.bin": "version https://git-lfs.github.com/spec/v1\n",
        }
    )
    for setting, value in {"required": "true", "process": "git-lfs filter-process"}.items():
        machine.git("config", "--global", f"filter.lfs.{setting}", value)
    machine.install("sh", "/bin/sh")
    up = start_up(env={"PATH": str(machine.bin)})
    agent = up.hire("!say Here", until_state=None)
    assert "Install git-lfs, or put `lfs = false`" in agent.wait("failed")
    machine.git("config", "--global", "--remove-section", "filter.lfs")
    commit({"agentroom.toml": "lfs = false"})
    agent.order("retry")
    agent.wait("idle")
    assert "only pointers" in until(lambda: up.received("session/prompt"))[0]["params"]["prompt"][0]["text"]


def test_ten_hired_at_once_all_start_and_an_eleventh_is_refused(up):
    with ThreadPoolExecutor(10) as pool:
        agents = list(pool.map(lambda _: up.hire("!run pwd"), range(10)))
    assert [each.entries()[-1]["text"] for each in agents] == [f"{each.tree}\n" for each in agents]
    assert len({each.status["ports"][0] for each in agents}) == 10
    assert len(up.git("branch").splitlines()) == 11
    assert "runs at most 10 at once" in up.run("hire", check=False).stderr


def test_a_repository_with_no_remote_starts_from_the_branch_that_it_is_on(start_up, machine, clone):
    machine.git("remote", "remove", "origin", cwd=clone)
    machine.git("switch", "-c", "trunk", cwd=clone)
    up = start_up()
    assert "Agents start from trunk" in up.output()
    assert up.hire().do("!run git rev-parse HEAD").strip() == up.git("rev-parse", "trunk")
