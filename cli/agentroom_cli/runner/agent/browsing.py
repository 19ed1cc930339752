"""Gives an agent its browser, and asks its person before that opens a site which is not on this machine."""

import asyncio
import html
import json
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from agentroom_cli.network import is_loopback
from agentroom_cli.runner import toml_files
from agentroom_cli.runner.agent import asking
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_cli.runner.agent.record import Prompt
from agentroom_cli.runner.browser import playwright, profiles, servers
from agentroom_hub.protocol import quoting
from agentroom_hub.protocol.browsing import ADDRESS_CHARACTERS, SITE
from agentroom_hub.protocol.results import Verdict

_STILL_ASKING = "Your user is being asked about {}. End your turn, and you will be told the answer."

# Runs a question as one of the turn's. It gives None if the turn is stopped meanwhile.
Waiter = Callable[[Coroutine[Any, Any, Verdict]], Coroutine[Any, Any, Verdict | None]]


class Sites:
    def __init__(self, agent: AgentContext, wait_for_person: Waiter, is_trusted: Callable[[], bool]) -> None:
        self._agent, self._wait_for_person, self._is_trusted = agent, wait_for_person, is_trusted
        # By profile and site. Each gives the refusal, or nothing. A no holds until the person writes again.
        self._questions: dict[str, asyncio.Task[str]] = {}
        # Those whose page was not held until the answer.
        self._late: set[str] = set()

    def forget_refusals(self) -> None:
        self._questions = {key: each for key, each in self._questions.items() if not each.done()}

    async def check(self, visit: servers.Visit) -> str:
        profile, address = visit.profile, visit.address
        parts = urlsplit(address)
        site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        key = f"{profile} {site}"
        # A yes to HTTP holds for HTTPS too, to which most sites redirect.
        allowed = self._agent.record.sites
        if _is_on_this_machine(address) or key in allowed or key.replace("https:", "http:") in allowed:
            return ""
        if key not in self._questions:
            self._questions[key] = asyncio.create_task(self._ask(key, profile, site, address))
        question = self._questions[key]
        await asyncio.wait([question], timeout=visit.can_wait * self._agent.machine.timings.site_minutes * 60)
        if not question.done():
            self._late.add(key)
        refusal = question.result() if question.done() else _STILL_ASKING.format(site)
        # Playwright tells the model a page's title, and the rest only when asked.
        return refusal and "<title>{0}</title><p>{0}</p>".format(html.escape(f"[agentroom] {refusal}"))

    async def _ask(self, key: str, profile: str, site: str, address: str) -> str:
        agent, person = self._agent, self._agent.machine.settings.person
        shown = {"site": site, "address": quoting.shorten(address, ADDRESS_CHARACTERS)}
        detail = json.dumps(shown | ({"signed in as": profile} if profile else {}))
        what = f"{site}, signed in as {profile}" if profile else site
        agent.status.prompts += 1
        # The answer goes on with the turn that asked, which someone else may have started.
        trusted = self._is_trusted()
        verdict = await self._wait_for_person(asking.ask(agent, SITE, detail))
        if verdict and verdict.state == "allowed":
            agent.record.sites.append(key)
            agent.log.note(f"{person} allowed its browser to open {what}.")
            refusal = ""
        elif verdict and verdict.state == "denied":
            agent.log.note(f"{person} denied its browser {what}.")
            refusal = f"Your user does not allow {what}. {verdict.note}".strip()
        else:
            refusal = f"{'Nobody answered' if verdict else 'Your user stopped you'}, so {what} stays closed."
        if key in self._late and verdict:
            news = refusal or f"Your user allows {what}. Nothing was sent there, so take that step again."
            agent.record.prompts.append(Prompt(f"[agentroom] {news}", "ours", trusted=trusted))
        self._late.discard(key)
        agent.save()
        agent.changed.send()
        return refusal


def _is_on_this_machine(address: str) -> bool:
    """Chromium never looks up a name under .localhost. Development servers print the last two."""
    host = urlsplit(address).hostname or ""
    return is_loopback(address) or host.endswith(".localhost") or host in ("0.0.0.0", "::")


@asynccontextmanager
async def browsers(agent: AgentContext, sites: Sites) -> AsyncIterator[dict[str, list[str]]]:
    """Gives the command of each MCP server by its name. An agent that was hired with no browser has none."""
    if not agent.hire.browser:
        yield {}
        return
    settings, folder = toml_files.read_machine().browser, agent.machine.folder
    sign_ins = {each: profiles.for_port(folder, each, agent.status.ports[0]) for each in agent.hire.profiles}
    if not (playwright.has_sandbox(settings) or agent.status.started):
        agent.log.note("Its browser runs without Chromium's sandbox, as root or by agents.toml.")
    try:
        async with servers.serve(agent.folder / "browser", sign_ins, sites.check) as agent.browsers:
            yield agent.browsers.commands(settings, _make_output_folder(agent))
    finally:
        agent.browsers = None


def _make_output_folder(agent: AgentContext) -> Path:
    """In the worktree, where a host reads without asking. It hides itself from git."""
    (folder := agent.tree / playwright.output_folder(agent.hire.key)).mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder
