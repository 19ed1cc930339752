"""An agent belongs to a worktree: who a session is, and that the guards hold between worktrees."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy

import pytest

from tests.cli.commands.test_leave import assert_nothing_is_left
from tests.support.ports import reserved_port
from tests.support.relay import Relay
from tests.support.team import InProcessTeammate, Teammate, join
from tests.support.waiting import until
from tests.support.working import by_hand, run, script


@pytest.fixture
def worktree(machine, clone):
    def add(name):
        machine.git("worktree", "add", "--quiet", machine.home / name, cwd=clone)
        return machine.home / name

    return add


def session(teammate, tree, id=None):
    """Another terminal of the same host."""
    other = copy(teammate)
    other.clone, other.session, other.server = tree, id or tree.name, None
    return other


def start(teammate):
    """Gives the name that the session is briefed under."""
    return teammate.hook("SessionStart").context.partition("You are ")[2].partition(",")[0]


def names(room):
    return [agent["name"] for agent in room.sam.snapshot()["agents"]]


def commit(machine, tree, path):
    (tree / path).write_text("changed by hand\n")
    return machine.run("git", "commit", "-m", "Change", "--", path, cwd=tree, check=False)


@pytest.mark.processes
def test_a_session_in_a_second_worktree_is_seated_by_itself_and_all_three_guards_hold(
    teammate, worktree, room, machine, clone
):
    cart = session(teammate, worktree("cart"))
    assert start(teammate) == "sam-claude"
    greeting = cart.hook("SessionStart")
    assert "You are sam-claude-cart, Sam's agent" in greeting.context
    assert "sam-claude-cart" in greeting.warning

    assert cart.edit("web/cart.js").refusal is None
    assert teammate.edit("README.md").refusal is None
    teammate.knows(room.sam)
    assert room.sam.held() == {"web/cart.js": "sam-claude-cart", "README.md": "sam-claude"}
    for writer, path, holder in (
        (teammate, "web/cart.js", "sam-claude-cart"),
        (cart, "README.md", "sam-claude"),
    ):
        assert f"is leased by {holder}." in writer.edit(path).refusal
        assert f"which {holder} holds" in run(writer, script(machine, f"echo more >> {path}")).told
        assert f"is leased by {holder}\n" in commit(machine, writer.clone, path).stderr
    assert commit(machine, cart.clone, "web/cart.js").returncode == 0
    assert commit(machine, clone, "README.md").returncode == 0


@pytest.mark.processes
def test_each_worktrees_tools_act_as_its_own_agent(teammate, worktree, room):
    cart = session(teammate, worktree("cart"))
    start(teammate)
    start(cart)
    task = room.sam.create_task(title="Cart", paths=["web/"])["id"]

    assert "is yours" in cart.tool("claim_task", id=task)
    assert "claimed by sam-claude-cart" in teammate.tool("claim_task", id=task)


def test_someone_who_works_in_one_worktree_at_a_time_has_one_agent(teammate, worktree, room, machine, clone):
    cart = session(teammate, worktree("cart"))
    for terminal in (cart, teammate, cart):
        assert start(terminal) == "sam-claude"
        assert terminal.edit("web/cart.js").refusal is None
        terminal.hook("SessionEnd")

    assert names(room) == ["sam-claude"]
    assert commit(machine, clone, "web/cart.js").returncode == 0


@pytest.mark.processes
def test_a_worktree_keeps_its_agent_until_it_is_removed(teammate, worktree, room, machine, clone):
    cart = session(teammate, worktree("cart"))
    start(teammate)
    start(cart)
    cart.edit("web/cart.js")
    for terminal in (teammate, cart):
        terminal.hook("SessionEnd")
    machine.end_links()
    machine.git("clean", "-fdx", cwd=cart.clone)
    machine.git("worktree", "move", cart.clone, moved := machine.home / "basket", cwd=clone)

    assert start(session(teammate, moved)) == "sam-claude-cart"

    machine.git("worktree", "remove", moved, cwd=clone)
    until(lambda: names(room) == ["sam-claude"])
    assert room.sam.held() == {}
    until(lambda: not (clone / ".git/agentroom/agents").exists())


@pytest.mark.processes
def test_a_worktree_that_was_replaced_while_no_link_ran_does_not_inherit_the_old_agent(
    teammate, worktree, room, machine, clone
):
    machine.agentroom("join", "--name", "old", cwd=worktree("cart"))
    machine.end_links()
    by_hand(machine, clone, "git worktree remove ../cart; git worktree add -q ../cart")

    assert start(session(teammate, machine.home / "cart")) == "sam-claude"
    until(lambda: names(room) == ["sam-claude"])


def test_sessions_that_start_at_once_are_all_different_agents(teammate, worktree, room):
    terminals = [session(teammate, worktree(name)) for name in ("a", "b", "c", "d")]

    with ThreadPoolExecutor() as pool:
        briefed = list(pool.map(start, terminals))

    assert sorted(briefed) == names(room)
    assert len(set(briefed)) == 4


def test_the_main_worktree_gets_an_agent_too_while_the_clones_is_elsewhere(teammate, worktree, room):
    cart = session(teammate, worktree("cart"))
    assert (start(cart), start(teammate)) == ("sam-claude", "sam-claude-shop")

    cart.edit("web/cart.js")
    teammate.knows(room.sam)
    assert "leased by sam-claude." in teammate.edit("web/cart.js").refusal
    assert "leased by sam-claude\n" in commit(teammate.machine, teammate.clone, "web/cart.js").stderr


def test_a_subagent_stays_with_its_parent_and_commits_its_parents_files(
    teammate, worktree, room, machine, clone
):
    join(room, machine, clone, "codex")
    cart = session(teammate, worktree("cart"))
    start(teammate)
    start(cart)
    isolated = session(cart, worktree("shop/.claude/worktrees/agent-1"), cart.session)

    assert "You work for sam-claude-cart" in isolated.hook("SubagentStart", agent_id="1").context
    assert isolated.edit("web/cart.js", agent_id="1").refusal is None
    teammate.knows(room.sam)

    assert room.sam.held() == {"web/cart.js": "sam-claude-cart"}
    assert names(room) == ["sam-claude", "sam-claude-cart", "sam-codex"]
    assert commit(machine, isolated.clone, "web/cart.js").returncode == 0


def test_a_session_that_leaves_its_companion_for_a_worktree_becomes_another_agent_and_is_told(
    teammate, worktree, room
):
    second = session(teammate, teammate.clone, "two")
    assert (start(teammate), start(second)) == ("sam-claude", "sam-claude")

    second.clone = worktree("cart")
    assert "you are sam-claude-cart" in second.edit("web/cart.js").context
    assert second.look().context == ""
    assert room.sam.held() == {"web/cart.js": "sam-claude-cart"}


def test_a_session_that_visits_anothers_worktree_neither_becomes_that_agent_nor_is_blamed_for_its_work(
    teammate, worktree, room, machine
):
    cart = session(teammate, worktree("cart"))
    start(teammate)
    start(cart)
    run(cart, "echo pears > web/cart.js")
    teammate.knows(room.sam)
    visitor = session(teammate, cart.clone, teammate.session)

    assert "leased by sam-claude-cart" in visitor.edit("web/cart.js").refusal
    assert run(visitor, script(machine, "true")).told.strip() == ""
    assert room.sam.held() == {"web/cart.js": "sam-claude-cart"}


def test_two_hosts_that_joined_one_worktree_are_guarded_once_they_work_in_two(
    teammate, worktree, room, machine, clone
):
    codex = join(room, machine, clone, "codex")
    codex.claim_paths(paths=["web/"])
    cart = session(teammate, worktree("cart"))
    assert start(cart) == "sam-claude"
    teammate.knows(room.sam)

    assert "which sam-codex holds" in run(cart, script(machine, "echo more >> web/cart.js")).told
    assert "leased by sam-codex" in commit(machine, cart.clone, "web/cart.js").stderr
    assert commit(machine, clone, "web/cart.js").returncode == 0


def test_a_derived_name_never_replaces_an_agent_from_elsewhere(teammate, worktree, room):
    elsewhere = room.sam.bring("sam-claude-cart", "claude-code", tree="another machine")
    start(teammate)

    assert start(session(teammate, worktree("cart"))) == "sam-claude-cart-2"
    assert elsewhere.snapshot()["you"] == "sam-claude-cart"


def test_a_session_that_cannot_be_seated_says_so_acts_as_nobody_and_is_seated_later(
    room, machine, clone, worktree
):
    with closing(Relay(room.hub.port)) as relay, reserved_port() as nobody:
        teammate = InProcessTeammate(room, machine, clone, hub=relay)
        cart = session(teammate, worktree("cart"))
        start(teammate)
        relay.target = nobody

        assert "go ahead unchecked" in cart.hook("SessionStart").warning
        edit = cart.edit("web/cart.js")
        assert (edit.refusal, "go ahead unchecked" in edit.context) == (None, True)
        assert "No agent could be seated" in cart.tool("claim_paths", paths=["web/"])
        assert room.sam.held() == {}

        relay.target = room.hub.port
        until(lambda: "you are sam-claude-cart" in cart.look().context)
        assert "You hold" in cart.tool("claim_paths", paths=["web/"])
        assert room.sam.held() == {"web/**": "sam-claude-cart"}


def test_join_in_a_worktree_seats_a_further_agent_in_the_same_project_and_joining_again_keeps_it(
    room, machine, clone, worktree
):
    teammate = InProcessTeammate(room, machine, clone, "--project", "shop", "--wake", "never")
    cart, tax = worktree("cart"), worktree("tax")

    for _ in range(2):
        joined = json.loads(machine.agentroom("join", "--json", cwd=cart / "web").stdout)
        assert (joined["name"], joined["project"], joined["worktree"]) == (
            "sam-claude-cart",
            "shop",
            str(cart),
        )
    machine.agentroom("join", "--name", "taxman", cwd=tax)

    assert names(room) == ["sam-claude", "sam-claude-cart", "taxman"]
    assert start(session(teammate, tax)) == "taxman"
    assert machine.git("status", "--porcelain", "--ignored", cwd=cart) == ""
    assert "taxman" in machine.agentroom("doctor", cwd=tax, check=False).stdout.splitlines()[0]
    for refused, cause in (
        (("--name", "other"), "already in a room, as taxman"),
        (("--project", "x"), "in project shop"),
    ):
        assert cause in machine.agentroom("join", *refused, cwd=tax, check=False).stderr


def test_agents_that_were_each_joined_in_a_linked_worktree_stay_in_theirs(room, machine, clone, worktree):
    cart, tax = worktree("cart"), worktree("tax")
    seat = ("--hub", room.hub.url, "--pair", room.sam.pair()["code"])
    machine.agentroom("join", *seat, "--name", "sam-claude", "--agent", "claude-code", cwd=cart)
    teammate = Teammate(room, machine, clone)
    machine.agentroom("join", "--name", "taxman", cwd=tax)

    briefed = [start(session(teammate, tree)) for tree in (clone, cart, tax)]
    assert briefed == ["sam-claude-shop", "sam-claude", "taxman"]


def test_leave_in_a_worktree_takes_out_its_agent_alone_even_when_typed_twice(
    teammate, worktree, room, machine
):
    cart = worktree("cart")
    machine.agentroom("join", cwd=cart)

    assert "stay, for sam-claude" in machine.agentroom("leave", cwd=cart).stdout
    assert "already left" in machine.agentroom("leave", cwd=cart, check=False).stderr
    assert names(room) == ["sam-claude"]


@pytest.mark.processes
def test_the_others_keep_their_names_when_the_primary_agent_leaves_and_the_last_by_hand_undoes_all(
    teammate, worktree, room, rival, machine, clone
):
    rival.claim_paths(paths=["src/"])
    tax = session(teammate, worktree("tax"))
    machine.agentroom("join", "--name", "taxman", cwd=tax.clone)
    for terminal in (teammate, tax, session(teammate, worktree("cart"))):
        start(terminal)

    machine.agentroom("leave", cwd=clone)

    assert names(room) == ["kim-codex", "sam-claude-cart", "taxman"]
    assert "leased by kim-codex" in tax.edit("src/api/orders.py").refusal
    assert "You are taxman" in tax.tool("briefing")
    tax.hook("SessionEnd")
    assert start(teammate) == "taxman-shop"

    machine.agentroom("leave", cwd=tax.clone)

    assert names(room) == ["kim-codex"]
    assert_nothing_is_left(machine, clone)
    assert list(clone.glob(".git/**/agentroom*")) == list(machine.home.glob(".agentroom/links/*")) == []


def test_a_session_whose_worktree_is_removed_is_nobody_but_still_cannot_speak_as_its_person(
    teammate, worktree, room, machine, clone
):
    cart = session(teammate, worktree("shop/.claude/worktrees/cart"))
    start(teammate)
    start(cart)
    teammate.tool("claim_paths", paths=["src/"])
    cart.tool("briefing")

    machine.git("worktree", "remove", cart.clone, cwd=clone)
    until(lambda: names(room) == ["sam-claude"])

    assert "not an agent" in cart.edit("web/cart.js").warning
    assert "not an agent" in cart.tool("release_paths")
    assert room.sam.held() == {"src/**": "sam-claude"}
    resume = cart.hook("PreToolUse", tool_name="Bash", tool_input={"command": "agentroom resume"})
    assert "only they may run it" in resume.refusal


def test_the_primary_agent_goes_back_to_the_worktree_in_which_it_left_its_work(teammate, worktree, room):
    tax = session(teammate, worktree("tax"))
    start(teammate)
    teammate.edit("web/cart.js")
    teammate.hook("SessionEnd")
    assert start(tax) == "sam-claude"

    assert start(teammate) == "sam-claude"

    assert teammate.edit("web/cart.js").refusal is None
    told = tax.edit("web/cart.js")
    assert "you are sam-claude-tax" in told.context
    assert "leased by sam-claude." in told.refusal


def test_a_session_that_comes_back_from_a_worktree_is_its_first_agent_again(teammate, worktree, clone):
    second = session(teammate, clone, "two")
    start(teammate)
    start(second)
    second.edit("web/cart.js")
    second.clone = worktree("cart")
    second.look()

    second.clone = clone
    told = second.edit("web/cart.js")

    assert (told.refusal, "you are sam-claude." in told.context) == (None, True)


def test_a_wanderers_subagent_gives_up_the_agent_once_a_session_starts_in_its_worktree(
    teammate, worktree, machine, room
):
    machine.agentroom("join", cwd=(cart := worktree("cart")))
    start(teammate)
    wanderer = session(teammate, cart, "wanderer")
    start(wanderer)
    wanderer.edit("web/cart.js")
    wanderer.clone = worktree("tax")
    wanderer.look()

    assert start(session(teammate, cart)) == "sam-claude-cart"
    assert "leased by sam-claude-cart" in wanderer.edit("web/cart.js", agent_id="1").refusal
    assert "you are sam-claude-tax" in wanderer.look().context


def test_the_room_follows_a_worktree_that_is_moved(teammate, worktree, room, machine, clone):
    cart = session(teammate, worktree("cart"))
    start(teammate)
    start(cart)
    machine.git("worktree", "move", cart.clone, moved := machine.home / "basket", cwd=clone)
    cart.clone = moved
    run(cart, "echo pears > web/cart.js")
    teammate.knows(room.sam)

    assert run(session(teammate, moved, teammate.session), script(machine, "true")).told.strip() == ""


def test_a_new_worktree_does_not_escape_a_pause(teammate, worktree, room):
    start(teammate)
    room.sam.pause()

    assert "paused you" in session(teammate, worktree("cart")).edit("web/cart.js").refusal


def test_joins_at_the_same_moment_seat_one_agent_for_each_worktree(room, machine, clone, worktree):
    join(room, machine, machine.clone(clone, "earlier"), "other")
    cart = worktree("हिंदी")

    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda tree: machine.agentroom("join", "--agent", "claude-code", cwd=tree),
                [clone, cart, cart],
            )
        )

    assert names(room) in (["sam-claude", f"sam-claude-{name}", "sam-other"] for name in ("हिंदी", "shop"))


def test_repoint_moves_the_others_when_one_worktrees_agent_was_removed(
    teammate, worktree, room, machine, clone
):
    machine.agentroom("join", cwd=worktree("cart"))
    room.sam.remove(name="sam-claude-cart")

    printed = machine.agentroom("repoint", f"http://localhost:{room.hub.port}", cwd=clone).stdout

    assert "! sam-claude-cart is no longer in the room" in printed
