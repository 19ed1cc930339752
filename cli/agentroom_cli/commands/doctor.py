"""`agentroom doctor`."""

from pathlib import Path

from agentroom_cli.doctor.checks import Finding, examine
from agentroom_cli.errors import Trouble
from agentroom_cli.git.clone import Clone
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.select import only_agent
from agentroom_cli.install.target import Site
from agentroom_cli.terminal.output import AsJson, show

_MARKS = {"ok": "✓", "note": "!", "failed": "✗"}


def doctor(*, name: str | None = None, json: AsJson = False) -> None:
    """
    Args:
        name: The agent to check. Without it, all of this clone's.
    """
    clone = Clone.around(Path())
    agents = Membership.all_in(clone.root)
    if name is not None or not agents:
        agents = [only_agent(agents, name)]
    reports = [(agent.card, examine(Site(clone, agent.card.host), agent)) for agent in agents]
    failures = sum(finding.status == "failed" for _, findings in reports for finding in findings)
    data = [{"name": card.name, "host": card.host, "checks": findings} for card, findings in reports]
    text = "\n\n".join(
        "\n".join([f"{card.name} ({card.host})", *map(_line, findings)]) for card, findings in reports
    )
    show({"ok": not failures, "agents": data}, text, as_json=json)
    if failures:
        raise Trouble(f"{failures} of the checks failed. Start with the first.")


def _line(finding: Finding) -> str:
    cure = f". {finding.cure}" if finding.cure else ""
    return f"{_MARKS[finding.status]} {finding.check.capitalize()}: {finding.found}{cure}"
