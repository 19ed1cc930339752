"""The table of what each host can do says what the adapters declare."""

from agentroom_cli.git.clone import Clone
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.install.target import Target
from tests.support.programs import REPOSITORY


def test_each_host_has_its_row(machine, clone):
    machine.enter()
    rows = (REPOSITORY / "docs/reference/hosts.md").read_text().splitlines()
    for host in (each for each in HOSTS.values() if each.has_hooks):
        can = host.can_be_woken, host.takes_page_answers, host.acp(Target(Clone.around(clone), host))
        tried = host.tested_version or "**Not tried with the real program**"
        cells = (f"[{host.title}](#{host.title.lower().replace(' ', '-')})", f"`{host.name}`", tried)
        assert f"| {' | '.join([*cells, *('Yes' if each else 'No' for each in can)])} |" in rows
