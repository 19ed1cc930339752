"""Which processes end with an agent."""

import os
import secrets
import subprocess
import sys

import psutil

from agentroom_cli.home import RUNNER_MARK
from agentroom_cli.runner.machine.processes import marked
from tests.support.waiting import until

# The real start of a link, with a command of another agent's in place of its work.
SERVER = """
import subprocess
def run(folder):
    subprocess.run(["sleep", "600"], start_new_session=True)
"""


def test_the_commands_of_a_link_that_an_agent_started_do_not_end_with_that_agent(tmp_path):
    mark = secrets.token_hex(8)
    start = (
        "import runpy, sys, types; sys.argv = ['link', *sys.argv[-2:]]; "
        f"exec({SERVER!r}, vars(sys.modules.setdefault('agentroom_cli.link.server', "
        "types.ModuleType('s')))); runpy.run_module('agentroom_cli.link', run_name='__main__')"
    )
    command = [sys.executable, "-c", start, "-m", "agentroom_cli.link", tmp_path, tmp_path]
    with subprocess.Popen(command, env=os.environ | {RUNNER_MARK: mark}, start_new_session=True) as link:
        try:
            children = psutil.Process(link.pid).children
            until(lambda: any(each.name() == "sleep" for each in children()))
            assert marked(mark) == set()
        finally:
            for each in children():
                each.kill()
            link.kill()
