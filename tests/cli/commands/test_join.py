"""`agentroom join`, run as a person runs it."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cli.joining import call, card, create_room, join, roster
from tests.support.room import Member, post
from tests.support.team import caught_up

pytestmark = pytest.mark.usefixtures("commands_in_process")


@pytest.fixture
def room(machine, hub):
    return create_room(machine, hub)


@pytest.mark.processes
def test_a_newcomer_joins_from_a_subfolder_with_values_as_people_type_them(new_machine, origin, hub, room):
    kim = new_machine("kim")
    clone = kim.clone(origin)
    address, code = f" 127.0.0.1:{hub.port}/ ", room["code"].lower().replace("-", " ")

    arguments = ("--hub", address, "--you", "Kim", "--name", "ada", "--agent", "claude-code")
    done = kim.agentroom("join", *arguments, cwd=clone / "src/api", env={"AGENTROOM_CODE": code})

    checked = [line.partition(":")[0] for line in done.stdout.splitlines() if line.startswith("✓")]
    assert {"✓ Protocol", "✓ Hooks", "✓ Tools", "✓ Link"} <= set(checked)
    assert roster(hub, room) == (["Kim", "Sam"], {"ada": "Kim"})
    assert card(clone)["token"] not in done.stdout
    assert kim.git("status", "--porcelain", cwd=clone) == ""
    assert stat.S_IMODE((kim.home / ".agentroom/seats.json").stat().st_mode) == 0o600


def test_the_invitations_address_serves_as_the_code_and_a_host_is_named_in_any_case(
    machine, clone, hub, room
):
    join(machine, clone, hub, "--code", room["invitation"]["url"], "--wake", "Never", agent="Claude Code")
    assert (card(clone)["room"], card(clone)["wake"]) == (room["room"]["id"], "never")


@pytest.mark.parametrize("option", ["--code", "--pair"])
def test_an_empty_code_does_not_join_the_remembered_room(machine, clone, hub, room, option):
    assert f"{option} holds no code" in join(machine, clone, hub, option, "", check=False).stderr
    assert roster(hub, room) == (["Sam"], {})


@pytest.mark.processes
def test_two_hosts_in_one_clone_share_a_person_and_a_tree(machine, clone, hub, room):
    with ThreadPoolExecutor() as pool:
        agents = {"ada": "claude-code", "cy": "codex"}
        joins = [
            pool.submit(join, machine, clone, hub, "--code", room["code"], name=name, agent=host)
            for name, host in agents.items()
        ]

    assert "Codex will ask once" in joins[1].result().stdout
    assert roster(hub, room) == (["Sam"], {"ada": "Sam", "cy": "Sam"})
    ada, cy = call(hub, room["seat"], "snapshot").json()["agents"]
    assert ada["tree"] == cy["tree"] != ""


def test_joining_again_renews_the_token_and_keeps_leases_and_choices(machine, clone, hub, room):
    join(machine, clone, hub, "--code", room["code"], "--wake", "never", "--no-activity")
    first = card(clone)
    call(hub, first["token"], "claim_paths", paths=["web/**"]).raise_for_status()

    join(machine, clone, hub, "--code", room["code"])

    second = card(clone)
    assert (second["wake"], second["activity"]) == ("never", False)
    assert call(hub, first["token"], "list_leases").status_code == 401
    assert [each["pattern"] for each in call(hub, second["token"], "list_leases").json()["leases"]] == [
        "web/**"
    ]


def test_a_seat_is_found_by_the_old_code_and_by_the_new(machine, clone, hub, room):
    create_room(machine, hub, "Another")
    new_code = call(hub, room["seat"], "rotate_code").json()["code"]

    join(machine, clone, hub, "--code", new_code)
    join(machine, clone, hub, "--code", room["code"], name="cy", agent="codex")

    assert roster(hub, room) == (["Sam"], {"ada": "Sam", "cy": "Sam"})


def test_a_mistyped_code_does_not_lead_to_a_remembered_room(machine, clone, hub, room):
    done = join(machine, clone, hub, "--code", "0000-0000-0000", check=False)
    assert done.returncode == 1
    assert "code" in done.stderr
    assert roster(hub, room) == (["Sam"], {})
    assert machine.git("status", "--porcelain", "--ignored", cwd=clone) == ""


def test_a_taken_name_is_had_only_by_pairing(machine, new_machine, origin, hub, room):
    laptop = new_machine()
    clone = laptop.clone(origin)
    refused = join(laptop, clone, hub, "--code", room["code"], "--you", "sam", check=False)
    assert refused.returncode == 1
    assert "pair" in refused.stderr

    join(laptop, clone, hub, "--pair", json.loads(machine.agentroom("pair", "--json").stdout)["code"])

    assert roster(hub, room) == (["Sam"], {"ada": "Sam"})


def test_a_clones_agent_is_not_replaced_by_another_name_or_room(machine, clone, hub, room):
    other = create_room(machine, hub, "Another")
    join(machine, clone, hub, "--code", room["code"])
    before = card(clone)

    for name, code in (("bea", room["code"]), ("ada", other["code"])):
        assert "agentroom leave" in join(machine, clone, hub, "--code", code, name=name, check=False).stderr

    assert card(clone) == before
    assert (roster(hub, room)[1], roster(hub, other)[1]) == ({"ada": "Sam"}, {})


def test_what_can_be_checked_is_checked_before_the_hub_hears_of_it(machine, clone, hub, room):
    (clone / ".claude").mkdir()
    (clone / ".claude/settings.local.json").write_text('{\n  "a": oops\n}')

    for folder, cause in ((clone, "line 2"), (machine.home, "not in a git working tree")):
        assert cause in join(machine, folder, hub, "--code", room["code"], check=False).stderr

    assert roster(hub, room) == (["Sam"], {})
    assert not (clone / "CLAUDE.local.md").exists()


def test_any_other_client_is_given_a_token_that_works(machine, clone, hub, room):
    printed = join(machine, clone, hub, "--code", room["code"], agent="other").stdout

    token = printed.partition("Bearer ")[2].split()[0]
    assert f"{hub.url}/mcp" in printed
    assert call(hub, token, "snapshot").json()["you"] == "ada"
    assert "agentroom:begin" in (clone / "AGENTS.md").read_text()


def test_after_joining_a_commit_of_anothers_file_is_stopped_unless_overridden(machine, clone, hub, room):
    join(machine, clone, hub, "--code", room["code"])
    rival = post(f"{hub.url}/api/join", code=room["code"], you="Kim", name="bob", agent="other")
    call(hub, rival["token"], "claim_paths", paths=["web/"]).raise_for_status()
    caught_up(machine, Member(hub.url, "bob", rival["token"]))
    (clone / "web/cart.js").write_text("pears\n")

    stopped = machine.run("git", "commit", "-am", "Pears", cwd=clone, check=False)
    assert stopped.returncode == 1
    assert "bob" in stopped.stderr
    machine.git("commit", "-am", "Pears", cwd=clone, env={"AGENTROOM_OVERRIDE": "1"})


def install_hosts(machine, *programs):
    """Only their being on the PATH matters. Gives a PATH that has nothing else."""
    for program in programs:
        machine.install(program, "/bin/false")
    return {"PATH": str(machine.bin)}


@pytest.mark.processes
def test_join_needs_no_name_and_no_host_when_one_is_installed(machine, origin, hub, room):
    env = install_hosts(machine, "claude")
    clones = [machine.clone(origin, name) for name in ("one", "two")]

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda clone: machine.agentroom("join", cwd=clone, env=env), clones))
    machine.git("clean", "-fdx", cwd=clones[0])
    for clone in clones:
        machine.agentroom("join", cwd=clone, env=env)

    assert roster(hub, room)[1] == {"sam-claude": "Sam", "sam-claude-2": "Sam"}
    assert {card(clone)["name"] for clone in clones} == {"sam-claude", "sam-claude-2"}


@pytest.mark.parametrize(("programs", "cause"), [((), "No host"), (("claude", "codex"), "Several hosts")])
def test_join_asks_which_host_unless_that_is_plain(machine, clone, hub, room, programs, cause):
    env = install_hosts(machine, *programs)

    asked = machine.agentroom("join", cwd=clone, env=env, check=False).stderr
    assert (cause in asked, "--agent claude-code|codex|opencode|" in asked) == (True, True)
    assert "claude-code" in machine.agentroom("join", "--agent", "clod", cwd=clone, check=False).stderr

    machine.agentroom("join", "--agent", "codex", cwd=clone, env=env)
    machine.agentroom("join", cwd=clone, env=env)
    assert roster(hub, room)[1] == {"sam-codex": "Sam"}
