"""Holds back every agent of a host whose login has failed. One tries again first, and the rest follow it."""

from agentroom_cli import clock
from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.agent.hired_agent import HiredAgent

_HELD = ("limit reached", "signed out")


class Logins:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        # By host: when its login last failed or was tried.
        self._tried_at: dict[str, float] = {}

    def review(self, agents: list[HiredAgent]) -> None:
        for host in {agent.hire.host for agent in agents}:
            self._review_host(host, [agent for agent in agents if agent.hire.host == host])

    def _review_host(self, host: str, agents: list[HiredAgent]) -> None:
        held = [
            each for each in agents if each.status.state in _HELD and not (each.is_running or each.is_due)
        ]
        if host not in self._machine.login_problems:
            self._tried_at.pop(host, None)
            for agent in held:
                agent.tries_login = False
                agent.resume_or_park()
            return
        if (
            clock.now() - self._tried_at.setdefault(host, clock.now())
            < self._machine.timings.retry_minutes * 60
        ):
            return
        self._tried_at[host] = clock.now()
        if first := next((each for each in held if each.record.prompts), None):
            first.tries_login = True
            first.resume_or_park()
        elif held:
            # None has anything to say with which to try it.
            del self._machine.login_problems[host]
            self._machine.has_news.set()
