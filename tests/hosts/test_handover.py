from tests.support.agents import ClaudeCode, Codex, shell, tool, write
from tests.support.team import caught_up, join
from tests.support.waiting import until

ORDERS = "src/api/orders.py"


def test_work_passes_from_one_host_to_the_other_and_back_through_git(room, new_machine, origin):
    sams, kims = new_machine("sam"), new_machine("kim")
    claude, codex = ClaudeCode(sams, sams.clone(origin)), Codex(kims, kims.clone(origin))
    for agent in (claude, codex):
        join(room, agent.machine, agent.clone, agent.host)
    claude.start()
    codex.start(flags=["-s", "danger-full-access"])

    # A task that is finished too early says so, and the next agent is told where the work is.
    claude.do(tool("create_task", title="Orders", paths=["src/"]))
    claude.do(tool("claim_task", id=1))
    claude.do(shell(f"git switch -c orders && echo 1 | tee -a {ORDERS} src/a.py src/b.py"))
    claude.do(shell("git add src && git commit -m Orders"))
    assert "unpushed" in claude.do(tool("update_task", id=1, status="done"))
    caught_up(kims, room.sam)
    assert "not pushed yet: sam-claude changed `src/a.py` on branch `orders`" in codex.do(
        shell("touch src/a.py")
    )

    # Once it is pushed, an edit of the old copy is refused, and a squash of the branch is enough.
    claude.do(shell("git push origin orders"))
    until(lambda: not room.sam.snapshot()["tasks"][0]["work"]["unpushed"])
    caught_up(kims, room.sam)
    assert "git fetch --all" in codex.do(write("src/b.py", "2\n"))
    codex.do(shell("rm src/a.py && git fetch && git merge --squash origin/orders && git commit -m Squashed"))
    assert "out of date" not in codex.do(write(ORDERS, "orders = [2]\n"))

    # The lease that this edit took ends with the push, and the first agent now has the old copy.
    codex.do(shell("git commit -m Two src"))
    assert room.sam.held()[ORDERS] == "kim-codex"
    codex.do(shell("git push"))
    until(lambda: ORDERS not in room.sam.held())
    caught_up(sams, room.sam)
    assert "on branch `main`" in claude.do(write(ORDERS, "orders = [3]\n"))
    claude.do(write(ORDERS, "orders = [3]\n"))
    assert (claude.clone / ORDERS).read_text() == "orders = [3]\n"
