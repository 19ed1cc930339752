"""`agentroom doctor`."""

from pathlib import Path

from agentroom_cli.doctor.checks import CheckResult, run_checks
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.select import only_agent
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
    reports = [(agent.config, run_checks(clone, agent)) for agent in agents]
    failures = sum(result.status == "failed" for _, results in reports for result in results)
    data = [{"name": config.name, "host": config.host, "checks": results} for config, results in reports]
    text = "\n\n".join(
        "\n".join([f"{config.name} ({config.host})", *map(_line, results)]) for config, results in reports
    )
    show({"ok": not failures, "agents": data}, text, as_json=json)
    if failures:
        raise CommandError(f"{failures} of the checks failed. Start with the first.")


def _line(result: CheckResult) -> str:
    cure = f". {result.cure}" if result.cure else ""
    return f"{_MARKS[result.status]} {result.check.capitalize()}: {result.found}{cure}"
