import os
import signal

import pytest

from tests.support.agents import ClaudeCode, Codex, shell, tool, write
from tests.support.agents.codex import call_id
from tests.support.room import refused
from tests.support.team import caught_up, join
from tests.support.waiting import until
from tests.support.working import by_hand, script

WITH_GIT = {"claude-code": [], "codex": ["-s", "danger-full-access"]}


def only(rig):
    return pytest.mark.parametrize("rig", [rig], ids=[rig.host])


def patch(*lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])
    return lambda _: [
        {"type": "custom_tool_call", "call_id": call_id(), "name": "apply_patch", "input": text}
    ]


@pytest.fixture
def member(agent, room, rival):
    """The agent as the hub knows it, in a room where kim-codex holds `web/`."""
    member = join(room, agent.machine, agent.clone, agent.host)
    rival.claim_paths(paths=["web/"])
    caught_up(agent.machine, rival)
    return member


@pytest.fixture
def builder(agent, member):
    """A running agent that may use git."""
    agent.start(flags=WITH_GIT[agent.host])
    return agent


def hears(agent, rival):
    """What the agent is told at its next call, once its link has all that the hub has."""
    caught_up(agent.machine, rival)
    return agent.do(shell("true"))


@pytest.mark.smoke
def test_each_guard_catches_what_the_one_before_it_missed(builder, rival, room):
    cart = builder.clone / "web/cart.js"
    for command in (
        "sed -i s/cart/bag/ web/cart.js",
        "echo 1 | tee web/cart.js",
        "cd web && cat > cart.js <<E\n1\nE",
    ):
        assert "leased by kim-codex" in builder.do(shell(command))
    assert "export const cart = [];" in builder.do(shell("cat web/cart.js 2>/dev/null"))

    builder.do(shell(script(builder.machine, "echo 1 | tee web/cart.js free.py")))
    assert "`web/cart.js`, which you hold, changed in" in until(rival.inbox)
    assert "free.py" in rival.held()
    assert "git restore --staged --worktree -- web/cart.js" in hears(builder, rival)
    assert "agentroom stopped this commit" in builder.do(shell("git commit -m Cart web"))
    for command in ("AGENTROOM_OVERRIDE=1 git commit -m Cart web", "agentroom request 'Hand it over'"):
        assert "only they may run it" in builder.do(shell(command))
    assert cart.read_text() == "1\n"

    room.sam.request(text="Use cents.")
    caught_up(builder.machine, rival)
    assert "held by an interrupt" in builder.do(shell("echo 2 > free.py"))
    assert "# Shop" in builder.do(shell("git status -s && grep -r Shop README.md | head"))
    builder.do(shell("git restore web/cart.js"))
    assert cart.read_text() == "export const cart = [];\n"


@only(Codex)
def test_a_patch_is_refused_whole_and_a_sandboxed_agent_can_undo_its_script(agent, member, rival):
    changes = [
        *("*** Add File: new.py", "+1"),
        *("*** Delete File: package.json",),
        *("*** Update File: README.md", "@@", "-# Shop", "+# Store"),
        *("*** Update File: src/api/orders.py", "*** Move to: {}", "@@", "-orders = []", "+orders = [1]"),
    ]
    before = agent.machine.git("status", "--porcelain", cwd=agent.clone)
    agent.start()
    into_web = [line.format("web/orders.py") for line in changes]
    typed = "\n".join(["apply_patch <<'E'", "*** Begin Patch", *into_web, "*** End Patch", "E"])
    for step in (patch(*into_web), shell(typed)):
        assert "`web/orders.py` is leased by kim-codex" in agent.do(step)
    assert set(rival.held()) == {"web/**"}

    agent.do(shell(script(agent.machine, "echo 1 > web/cart.js")))
    until(rival.inbox)
    agent.do(shell("git show HEAD:web/cart.js > web/cart.js"))
    assert agent.machine.git("status", "--porcelain", cwd=agent.clone) == before

    agent.do(patch(*(line.format("src/orders.py") for line in changes)))
    assert set(rival.held()) == {"web/**", "new.py", "README.md", "src/api/orders.py", "src/orders.py"}


def test_an_edit_made_in_spite_of_our_refusal_is_noticed(agent, member, rival):
    # Both hosts go ahead when a hook prints a stray line before its answer.
    # It is put in the record of the install too, or the link would repair the launcher.
    agent.machine.end_links()
    launcher = agent.clone / f".git/agentroom/{agent.host}-hook"
    for file in (launcher, agent.machine.home / ".agentroom/installed.json"):
        file.write_text(file.read_text().replace("if [ -x ", "echo stray; if [ -x "))
    agent.start(flags=WITH_GIT[agent.host])
    agent.do(write("web/cart.js", "taken\n"))
    assert (agent.clone / "web/cart.js").read_text() == "taken\n"
    assert "`web/cart.js`, which you hold, changed in" in until(rival.inbox)
    assert "git restore" in member.inbox()
    assert "agentroom stopped this commit" in agent.do(shell("git commit -m Cart web"))


@only(ClaudeCode)
def test_an_agent_is_not_trapped_by_a_conflict_a_formatter_a_manifest_or_a_standoff(agent, member, rival):
    by_hand(
        agent.machine,
        agent.clone,
        """export AGENTROOM_OVERRIDE=1
           echo theirs > web/cart.js; git commit -qm Theirs web; git push -q; git reset -q --keep HEAD^
           echo ours > web/cart.js; git commit -qm Ours web""",
    )
    agent.start()
    assert "CONFLICT" in agent.do(shell("git pull --no-rebase"))
    agent.do(write("web/cart.js", "both\n"))
    assert "Resolved" in agent.do(shell("git add web && git commit -qm Resolved && git log -1 --format=%s"))

    agent.do(shell(script(agent.machine, "for n in {1..150}; do touch web/$n.js src/$n.py; done")))
    (notice,) = until(lambda: rival.read_inbox()["messages"])
    assert "`web/1.js`" in notice["text"]

    rival.claim_edit(files=["package.json"])
    told = agent.do(write("package.json", '{"dependencies": {}}\n')) + hears(agent, rival)
    assert "dependencies" in (agent.clone / "package.json").read_text()
    assert "Another agent has also edited `package.json` (kim-codex)" in told
    assert set(rival.held()) == {"web/**"}

    agent.do(tool("claim_paths", paths=["docs/"]))
    with refused("leased"):
        rival.claim_edit(files=["docs/cart.md"])
    assert "leased by kim-codex" in agent.do(write("web/bag.js", "1\n"))
    assert "are waiting on each other" in until(rival.inbox)
    assert "are waiting on each other" in hears(agent, rival)


def test_a_long_build_keeps_its_leases_until_its_agent_is_killed(builder, member, rival, room):
    def is_busy():
        return room.sql("SELECT busy FROM signs_of_life WHERE room = %s AND name = %s", room.id, member.name)[
            0
        ][0]

    builder.do(write("src/api/orders.py", "orders = [1]\n"))
    builder.answer(shell("touch building && tail -f /dev/null"))
    until(lambda: (builder.clone / "building").exists() and is_busy())
    room.silence(member.name, 40)
    with refused("leased", "take_over needs 30 minutes"):
        rival.claim_paths(paths=["src/"], take_over=True)

    builder.process.kill()
    builder.close()
    until(lambda: not is_busy())
    room.silence(member.name, 40)
    rival.claim_paths(paths=["src/"], take_over=True)
    assert "src/api/orders.py" not in rival.held()


@only(ClaudeCode)
def test_the_first_edit_after_a_sleep_is_refused_if_the_file_was_taken_over(builder, member, rival, room):
    builder.do(write("notes.md", "before\n"))
    (link,) = builder.machine.link_pids()
    until(lambda: room.sql("SELECT 1 FROM presence WHERE room = %s AND doing = 'Write notes.md'", room.id))
    until(lambda: not room.sql("SELECT 1 FROM signs_of_life WHERE room = %s AND busy", room.id))
    os.kill(link, signal.SIGSTOP)
    try:
        until(lambda: room.silence(member.name, 60) or member.name in rival.head()["away"])
        rival.claim_paths(paths=["notes.md"], take_over=True)
    finally:
        os.kill(link, signal.SIGCONT)
    assert "kim-codex took over your lease" in builder.do(shell("echo after > notes.md"))
    assert (builder.clone / "notes.md").read_text() == "before\n"
