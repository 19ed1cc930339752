"""`agentroom doctor`."""

from agentroom_cli.doctor.checks import CheckResult, run_checks
from agentroom_cli.errors import CommandError
from agentroom_cli.identity.select import named_or_serving, only_agent
from agentroom_cli.terminal.output import AsJson, show

_MARKS = {"ok": "✓", "note": "!", "failed": "✗"}


def doctor(*, name: str | None = None, json: AsJson = False) -> None:
    """
    Args:
        name: The agent to check. Without it, those of this worktree.
    """
    agents = named_or_serving(name) or [only_agent([], name)]
    reports = [(agent.config, run_checks(agent)) for agent in agents]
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
