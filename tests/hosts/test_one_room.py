"""The five real hosts in one room, beside a client of the first release."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.release import hosts as released
from tests.release.releases import RELEASES, InstalledRelease
from tests.support.agents import RIGS, tool, write
from tests.support.team import caught_up, join


@pytest.mark.timeout(400)
def test_each_is_refused_the_others_files_and_one_request_reaches_them_all(room, new_machine, origin, bob):
    machines = [new_machine(f"m{number}") for number in range(len(RIGS))]
    agents = [rig(machine, machine.clone(origin)) for rig, machine in zip(RIGS, machines, strict=True)]
    names = {agent: join(room, agent.machine, agent.clone, agent.host).name for agent in agents}
    (machine := new_machine("old")).install("agentroom", InstalledRelease(RELEASES["0.1.0"]).agentroom)
    old = released.ClaudeCode(
        machine, machine.clone(origin), "--hub", room.hub.url, "--code", room.code, "--you", "Lou"
    )
    old.start()
    assert old.edit("old.txt").refusal is None

    def each_does(step):
        for agent in agents:
            caught_up(agent.machine, bob)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(step, agents))

    def take_a_file(agent):
        agent.start()
        agent.do(write(f"{agent.host}.txt", "Mine\n"))

    def try_the_others(agent):
        holders = {f"{other.host}.txt": names[other] for other in agents if other is not agent}
        for file, holder in (holders | {"old.txt": old.name}).items():
            assert f"leased by {holder}" in agent.do(write(file, "Theirs\n"))
        assert [each.name for each in agent.clone.glob("*.txt")] == [f"{agent.host}.txt"]

    def answer_the_request(agent):
        assert "> Use cents" in agent.do(write(f"{agent.host}.md", "Cents\n"))
        assert not (agent.clone / f"{agent.host}.md").exists()
        agent.do(tool("ack", ids=[request], note="I will"))
        agent.do(write(f"{agent.host}.md", "Cents\n"))
        assert (agent.clone / f"{agent.host}.md").exists()

    each_does(take_a_file)
    each_does(try_the_others)
    for agent in agents:
        assert names[agent] in old.refusal_of(f"{agent.host}.txt")
    request = room.sam.request(text="Use cents")["id"]
    each_does(answer_the_request)
    assert "Use cents" in old.refusal_of("old.txt")
    old.start_mcp_server().tool("ack", ids=[request], note="So will I")
    assert old.edit("old.txt").refusal is None
