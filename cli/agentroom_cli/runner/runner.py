"""Makes this machine match what the hub says should run, at the start and after every change."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import msgspec

from agentroom_cli import clock
from agentroom_cli.conversations import answering
from agentroom_cli.errors import CommandError
from agentroom_cli.link.hub.connection import Disconnected
from agentroom_cli.link.part import Part
from agentroom_cli.runner import toml_files
from agentroom_cli.runner.agent import playbooks
from agentroom_cli.runner.agent.context import Machine
from agentroom_cli.runner.agent.hired_agent import HiredAgent
from agentroom_cli.runner.agent.record import Record
from agentroom_cli.runner.browser import playwright, profiles, servers
from agentroom_cli.runner.connector_watch import ConnectorWatch
from agentroom_cli.runner.landing.lander import Lander
from agentroom_cli.runner.logins import Logins
from agentroom_cli.runner.machine import local_hub
from agentroom_cli.runner.worktrees import making
from agentroom_cli.waiting import is_set_within, until_one_ends
from agentroom_hub.protocol import events, limits, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.browsing import BrowserOffer
from agentroom_hub.protocol.conversations import AnswerReading
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.events import Frame
from agentroom_hub.protocol.frames import LandingQuery, NeedsChanged, ReadingQuery, RunnerHasWork
from agentroom_hub.protocol.hiring import Hire, RunnerWork, SyncRunner
from agentroom_hub.protocol.records import WORKER

log = logging.getLogger(__name__)

# Finds what a lost frame would have told.
_SYNC_SECONDS = 10
_CALL_SECONDS = 5
_MEASURE_SECONDS = 60
_PRECEDENCE_SECONDS = 3
_DISMISSED = (
    "The hub no longer knows this runner. Its terminal was signed out, or the room or its person is gone."
)


class Runner(Part):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._agents: dict[str, HiredAgent] = {}
        self._logins = Logins(machine)
        self._lander = Lander(machine)
        self._connectors = ConnectorWatch(machine)
        # By what each does, so that none is begun twice.
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self._sent_hosts = b""
        self._sent_browser: BrowserOffer | None = None
        self._last_message = 0

    async def serve(self, stopping: asyncio.Event, on_ready: Callable[[], None]) -> None:
        """Returns once every agent is parked."""
        following = asyncio.create_task(self._machine.hub.follow(self))
        try:
            await until_one_ends(
                self._keep_in_step(on_ready),
                self._measure(),
                self._connectors.serve(),
                self._lander.serve(stopping),
                stopping.wait(),
                _raise_from(following),
            )
        finally:
            await self._park_all()
            following.cancel()
            await asyncio.wait([following])

    def on_connect(self) -> None:
        self._machine.has_news.set()
        self._lander.on_connect()

    def on_frame(self, frame: Frame) -> None:
        self._lander.on_frame(frame)
        match frame:
            case LandingQuery():
                self._begin(f"reading {frame.key}", self._lander.answer, frame)
            case ReadingQuery():
                self._begin(f"reading {frame.key}", self._answer, frame)
            case NeedsChanged() if frame.person == self._machine.settings.person:
                self._machine.needs_changed.send()
            case RunnerHasWork() | events.AgentRemoved() | events.AgentResumed():
                self._machine.has_news.set()
            # Each call is a round of scheduling for the crews of this machine.
            case events.TaskEvent() | events.ChangeEvent() | events.LeasesEnded() | events.LeasesChanged():
                if any(agent.crew for agent in self._machine.hub.replica.agents.values()):
                    self._machine.has_news.set()
            case events.MessageSent(message=message, recipients=readers) if message.wakes:
                if any(agent.hire.name in readers for agent in self._agents.values()):
                    self._machine.has_news.set()

    async def _keep_in_step(self, on_ready: Callable[[], None]) -> None:
        machine, is_ready, is_away = self._machine, False, False
        while True:
            machine.has_news.clear()
            if is_ready and self._is_cut_off() and machine.settings.hub_is_local:
                self._begin("hub", self._restart_local_hub)
            try:
                self._adopt(await self._sync())
                if not is_ready:
                    # A crew that is hired at once must find the project's rules at the hub.
                    await is_set_within(self._lander.has_told_rules, _CALL_SECONDS)
                    on_ready()
                elif is_away:
                    machine.say("The hub is back.")
                is_ready, is_away = True, False
            except Disconnected as error:
                if not is_away:
                    machine.say(f"! The hub is away ({error}). Agents go on, and edits are not checked.")
                is_away = True
            except Refusal as refusal:
                raise CommandError(
                    _DISMISSED if refusal.code == Code.UNAUTHORIZED else refusal.message
                ) from None
            self._schedule()
            if not is_away:
                seconds = min(_SYNC_SECONDS, machine.timings.retry_minutes * 60)
                await until_one_ends(machine.has_news.wait(), machine.hub.until(self._is_cut_off, seconds))

    def _is_cut_off(self) -> bool:
        return not self._machine.hub.is_current

    async def _sync(self) -> RunnerWork:
        agents = self._agents.values()
        offers = [host.offer for host in self._machine.settings.hosts]
        hosts, browser = msgspec.json.encode(offers), self._browser_offer()
        news = SyncRunner(
            taken=[key for agent in agents for key in agent.record.taken],
            statuses={each.hire.key: each.status for each in agents if each.status != each.hire.status},
            hosts=None if hosts == self._sent_hosts else offers,
            resting=[each.hire.key for each in agents if each.hire.role and each.is_resting],
            last_message=self._last_message,
            browser=None if browser == self._sent_browser else browser,
        )
        work = await self._machine.hub.call(ops.SYNC_RUNNER, news, _CALL_SECONDS)
        self._sent_hosts, self._sent_browser = hosts, browser
        return work

    def _browser_offer(self) -> BrowserOffer:
        try:
            playwright.find_chromium(toml_files.read_machine().browser)
        except CommandError as error:
            return BrowserOffer(quoting.shorten(str(error), limits.DECISION_CHARACTERS))
        return BrowserOffer(profiles=profiles.names(self._machine.folder))

    def _adopt(self, work: RunnerWork) -> None:
        self._machine.base_branch, self._last_message = work.base, work.last_message
        self._connectors.adopt(work)
        wanted = {hire.key: hire for hire in work.hires if hire.key.isalnum()}
        for key, hire in wanted.items():
            agent = self._agents[key] = self._agents.get(key) or HiredAgent(self._machine, hire)
            agent.hire = hire
            agent.run = next((each for each in work.runs if each.run.key == key), None)
            agent.note_wakes([each for each in work.wakes if each.agent == hire.name])
            agent.take([each for each in work.orders if each.agent == hire.name])
            agent.hold(key in work.on_hold)
            self._follow_playbook(agent)
            if hire.retired_by:
                agent.is_leaving = True
                self._begin(f"retiring {key}", self._retire, agent, False)
            elif agent.wakes:
                self._begin(f"waking {key}", agent.wake_if_due)
        for key in {folder.name for folder in self._machine.folder.agents.iterdir()} - wanted.keys():
            if removed := self._agents.get(key) or self._forgotten(key):
                removed.record.taken, removed.is_leaving = [], True
                self._begin(f"retiring {key}", self._retire, removed, True)

    def _follow_playbook(self, agent: HiredAgent) -> None:
        key, run = agent.hire.key, agent.run
        if agent.record.draft is not None:
            self._begin(f"drafting {key}", playbooks.offer_draft, agent)
        if run and playbooks.checks_are_due(agent):
            self._begin(f"checking {key}", playbooks.run_checks, agent, run)
        elif (checks := self._jobs.get(f"checking {key}")) and not (run and run.run.stage == "checking"):
            checks.cancel()

    def _forgotten(self, key: str) -> HiredAgent | None:
        """One that left the room while no runner was running."""
        if record := Record.read(self._machine.folder.agents / key):
            hire = Hire(
                name=record.name, key=key, runner="", hired_by="", host="", model="", allow="ask", task=None
            )
            return self._agents.setdefault(key, HiredAgent(self._machine, hire))
        return None

    async def _retire(self, agent: HiredAgent, was_removed: bool) -> None:
        if agent.hire.role == WORKER and agent.idle_since is not None:
            await self._let_others_start()
        await agent.retire(was_removed=was_removed)
        del self._agents[agent.hire.key]

    async def _let_others_start(self) -> None:
        """A worker's successor is hired as it is retired, and both need the clone's lock."""
        deadline = clock.now() + _PRECEDENCE_SECONDS
        while clock.now() < deadline and any(each.is_starting for each in self._agents.values()):  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    def _schedule(self) -> None:
        """Starts the agents that are due, within the machine's limit. An idle one makes way for them."""
        agents, most = list(self._agents.values()), self._machine.settings.access.max_agents
        self._logins.review(agents)
        idle = sorted(
            (each for each in agents if each.idle_since is not None), key=lambda each: each.idle_since or 0
        )
        ending = sum(each.is_ending for each in agents)
        for agent in [each for each in agents if each.is_due]:
            if sum(each.is_running for each in agents) < most:
                agent.start()
                continue
            agent.show("parked", f"It starts when fewer than {most} agents run on this machine.")
            if ending:
                ending -= 1
            elif idle:
                idle.pop(0).park()

    async def _measure(self) -> None:
        """One at a time and seldom, since it walks every file."""
        measured_at: dict[str, float] = {}
        while True:
            await asyncio.sleep(2)
            for key, agent in list(self._agents.items()):
                if (
                    agent.size_is_stale
                    and clock.now() - measured_at.get(key, float("-inf")) > _MEASURE_SECONDS
                ):
                    await agent.measure()
                    measured_at[key] = clock.now()

    async def _answer(self, query: ReadingQuery) -> None:
        agent = next((each for each in self._agents.values() if each.hire.name == query.agent), None)
        if agent and query.browser:
            pages = await servers.follow(lambda: agent.browsers, query.browser.since)
            answer = AnswerReading(query.key, browser=pages)
        elif agent:
            has_files = agent.record.has_worktree and making.is_worktree(self._machine.clone, agent.tree)
            answer = await answering.answer(query, agent.log.read, agent.tree if has_files else None)
        else:
            answer = AnswerReading(
                query.key, problem="Its runner has not taken it up yet. Try again in a moment."
            )
        await self._machine.hub.call(ops.ANSWER_READING, answer, _CALL_SECONDS)

    async def _restart_local_hub(self) -> None:
        await asyncio.to_thread(local_hub.ensure, int(self._machine.settings.hub.rpartition(":")[2]))

    def _begin(self, name: str, job: Callable[..., Coroutine[Any, Any, None]], *arguments: object) -> None:
        """A job that fails is begun again by a later sync, if it is still due."""

        async def run() -> None:
            try:
                await job(*arguments)
            except (Disconnected, Refusal) as error:
                log.info("The hub did not take %s: %s", name, error)
            except (CommandError, OSError) as error:
                self._machine.say(f"! {error}")
            except Exception:
                log.exception("The runner failed at %s.", name)
            finally:
                del self._jobs[name]

        if name not in self._jobs:
            self._jobs[name] = asyncio.create_task(run())

    async def _park_all(self) -> None:
        for job in self._jobs.values():
            job.cancel()
        for agent in self._agents.values():
            agent.park(resumes_later=True)
        await asyncio.gather(
            *self._jobs.values(), *(each.ended() for each in self._agents.values()), return_exceptions=True
        )
        if self._machine.hub.is_current:
            with suppress(Disconnected, Refusal):
                await self._sync()


async def _raise_from(task: asyncio.Task[None]) -> None:
    """Cancelling this leaves the task running."""
    await asyncio.shield(task)
