"""agents.toml and agentroom.toml, as people save them."""

import pytest

from agentroom_cli.errors import CommandError
from agentroom_cli.runner import toml_files

AGENTS = """[agents.mine]
command = "node '~/my adapter.js' --acp"
env = { Api_Key = "k" }
[runner]
idle_minutes = 5
"""


@pytest.fixture
def read_machine(machine):
    machine.enter()
    (machine.home / ".agentroom").mkdir()

    def read(content):
        (machine.home / ".agentroom/agents.toml").write_bytes(content)
        return toml_files.read_machine()

    return read


@pytest.mark.parametrize(
    "text",
    [
        AGENTS,
        "\ufeff" + AGENTS.replace("\n", " \r\n"),
        AGENTS.replace("agents.mine", "Agents.MINE").replace("command", "Command"),
    ],
)
def test_agents_toml_reads_the_same_however_it_was_saved(read_machine, machine, text):
    settings = read_machine(text.encode())
    mine = settings.agents["mine"]
    assert (mine.words, mine.env) == (["node", f"{machine.home}/my adapter.js", "--acp"], {"Api_Key": "k"})
    assert settings.runner.idle_minutes == 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (AGENTS.encode("utf-16"), "UTF-8"),
        (b"[agents.mine]\ncomand = 'x'", "comand"),
        (b'[agents.mine]\ncommand = "x \'y"', "No closing quotation"),
        (b"[agents.'my agent']\ncommand = 'x'", "letters, digits"),
        (b"[runner]\nidle_minutes = 0", "idle_minutes"),
        (b"[runner]\n[Runner]", "twice"),
        (b"[agents.mine\n", "line 1"),
    ],
)
def test_a_fault_in_agents_toml_is_named(read_machine, content, cause):
    with pytest.raises(CommandError, match=cause):
        read_machine(content)


def test_agentroom_toml_is_read_from_the_commit_and_a_slip_is_told_from_a_later_versions_key(clone, commit):
    commit({"agentroom.toml": '\ufeffSetup = " npm ci "\r\nfrom_the_future = 1\r\n'})
    (clone / "agentroom.toml").write_text('setup = "rm -r ~"')
    assert toml_files.read_project(clone, "HEAD").setup == "npm ci"
    commit({"agentroom.toml": 'set_up = "npm ci"'})
    with pytest.raises(CommandError, match="Did you mean `setup`"):
        toml_files.read_project(clone, "HEAD")
