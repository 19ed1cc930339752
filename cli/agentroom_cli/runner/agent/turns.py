"""An agent while it has a process: opening its session, and running one turn after another."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import msgspec

from agentroom_cli import clock
from agentroom_cli.conversations.entries import sendable
from agentroom_cli.errors import CommandError
from agentroom_cli.hosts.connectors import SessionOptions
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.instructions import protocol_text
from agentroom_cli.link.ipc.calls import ExpectHooks, HooksChecked
from agentroom_cli.link.ipc.client import ask_link_async
from agentroom_cli.runner.acp import failures, messages
from agentroom_cli.runner.acp.failures import AdapterEnded, LoginProblem
from agentroom_cli.runner.acp.recorder import Recorder
from agentroom_cli.runner.acp.session import Json, Session, start_adapter
from agentroom_cli.runner.agent import browsing, following_base, mcp_servers, permissions, questions
from agentroom_cli.runner.agent.browsing import Sites
from agentroom_cli.runner.agent.call_checks import CallChecks
from agentroom_cli.runner.agent.context import AgentContext
from agentroom_cli.runner.agent.record import Prompt
from agentroom_cli.waiting import is_set_within, within
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.connectors import key_of
from agentroom_hub.protocol.hiring import Allow
from agentroom_hub.protocol.records import LEAD, REVIEWER, WORKER

T = TypeVar("T")

CARRY_ON = "[agentroom] Your last turn was cut short. See what is already done, and carry on."
# Hosts that start together race to renew one login, and can all lose it.
_STAGGER_SECONDS = 5
_CANCEL_SECONDS = 5
_TICK_SECONDS = 1
_ENDINGS = {
    "max_tokens": "Its turn ended at the model's limit on output.",
    "max_turn_requests": "Its turn ended at the host's limit on requests.",
    "refusal": "The model refused to go on.",
}


class Turns:
    """It is also the listener of the session."""

    def __init__(self, agent: AgentContext, membership: Membership) -> None:
        # It holds for the first of the record's prompts, whose turn may not have begun.
        self.is_stopping = False
        # When the model last said or did anything.
        self.heard_at = clock.now()
        self._agent, self._record, self._status = agent, agent.record, agent.status
        self._membership = membership
        self._recorder = Recorder(agent.log, agent.tree)
        self._prompt: Prompt | None = None
        # For each further prompt that was written into this turn, the recorder's `results` at that time.
        # A host holds such words until the next result, and loses them if the turn is cut short before.
        self._steered: list[int] = []
        # The mode that the host is in. None if it has no such modes.
        self._mode: Allow | None = None
        self._guarding: asyncio.Task[None] | None = None
        self._questions: set[asyncio.Task[Any]] = set()
        self._call_checks = None if agent.host.has_tool_hooks else CallChecks(agent, membership)
        self._reported_tokens = 0
        self._sites = Sites(agent, self._wait_for_person, self._is_trusted)
        self._connectors_off = self._switched_off()
        self._setup: Json = {}

    def _switched_off(self) -> list[str]:
        ours = key_of(self._agent.host.adapter, "")
        return [each for each in self._agent.machine.connectors_off if each.startswith(ours)]

    @property
    def is_outdated(self) -> bool:
        """A host reads its connectors only as it starts."""
        return self._connectors_off != self._switched_off() and not self._questions

    @asynccontextmanager
    async def session(self) -> AsyncIterator[Session]:
        agent = self._agent
        async with browsing.browsers(agent, self._sites) as added:
            options = await asyncio.to_thread(mcp_servers.options, agent, added, self._connectors_off)
            added |= {name: ["true"] for name in options.replaced}
            self._setup = {
                "mcpServers": mcp_servers.for_session(agent, self._membership, added),
                "_meta": options.meta,
            }
            async with self._started(options) as session:
                yield session

    @asynccontextmanager
    async def _started(self, options: SessionOptions) -> AsyncIterator[Session]:
        agent, host = self._agent, self._agent.host
        command, environment = (
            [*host.start_command, *options.arguments],
            host.environment | options.environment,
        )
        lock = agent.machine.locks[f"start {host.name}"]
        agent.show("setting up", "Starting its host.")
        await lock.acquire()
        next_start = asyncio.get_running_loop().call_later(_STAGGER_SECONDS, lock.release)

        def let_next_start() -> None:
            if not next_start.cancelled() and next_start.when() > asyncio.get_running_loop().time():
                next_start.cancel()
                lock.release()

        errors = agent.folder / "adapter.log"
        try:
            async with start_adapter(
                agent.processes,
                command,
                environment,
                agent.tree,
                errors,
                self,
                start_folder=options.start_folder,
            ) as session:
                try:
                    await within(self._open(session), agent.machine.timings.start_minutes * 60)
                except TimeoutError:
                    minutes = agent.machine.timings.start_minutes
                    raise CommandError(f"Its host opened no session within {minutes:g} min.") from None
                let_next_start()
                yield session
        finally:
            let_next_start()
            self.drop_questions()
            if self._guarding:
                self._guarding.cancel()
            agent.log.fail_unfinished_calls()

    async def _open(self, session: Session) -> None:
        agent, record, host = self._agent, self._record, self._agent.host
        await session.initialize()
        if not (record.has_had_turn and await self._resume(session)):
            await session.begin(self._setup)
            record.has_had_turn = False
            for prompt in record.prompts:
                prompt.was_heard = False
        record.session, record.resuming_failed = session.id, False
        # Again after every resume, since hosts then go back to their own default.
        await self._set_mode(session, agent.allow)
        if agent.hire.model:
            await session.set_model(agent.hire.model)
        model, models = session.models()
        self._status.model, self._status.started = _short(model), True
        host.offer.models = list(map(_short, models[: limits.MODELS_OF_A_HOST])) or host.offer.models
        agent.save()

    async def _set_mode(self, session: Session, wanted: Allow) -> None:
        modes = self._agent.host.modes
        if wanted != self._mode and wanted in modes and await session.set_mode(modes[wanted]):
            self._mode = wanted

    async def _resume(self, session: Session) -> bool:
        """A conversation is given up only once the person has seen the failure and tried again."""
        try:
            if await session.resume(self._record.session, self._setup):
                return True
        except (LoginProblem, AdapterEnded):
            raise
        except CommandError as error:
            if not self._record.resuming_failed:
                self._record.resuming_failed = True
                cure = "If a retry cannot either, it goes on in a new one."
                raise CommandError(f"Its conversation could not be resumed. {cure} {error}") from None
        self._agent.log.note(
            "Its host cannot resume the conversation, so the model remembers none of the above."
        )
        return False

    async def take_turn(self, session: Session) -> None:
        """For the first of the record's prompts, which stays there unless the turn ends or is stopped."""
        agent, prompt = self._agent, self._record.prompts[0]
        agent.show("working")
        if prompt.kind == "person":
            self._sites.forget_refusals()
        # In its mode for editing, a host also runs commands such as `rm` without asking.
        await self._set_mode(session, agent.allow if prompt.trusted else "ask")
        await self._catch_up(prompt)
        if self._call_checks:
            await self._call_checks.tell_link()
        earlier = await agent.processes.running()
        if self.is_stopping:
            self.is_stopping = False
            self._forget(prompt)
            return
        self._prompt = prompt
        self.heard_at = began_at = clock.now()
        self._recorder.begin_turn()
        turn = asyncio.create_task(session.prompt(self._words(prompt)))
        turn.add_done_callback(lambda _: agent.changed.send())
        try:
            await self._watch(session, turn)
            if not turn.done():
                self.drop_questions()
                await session.cancel()
                # Codex answers at once, and leaves its command running.
                await agent.processes.end_commands(earlier, session.pid)
                await asyncio.wait([turn], timeout=_CANCEL_SECONDS)
                # The host may have been starting one just then.
                await agent.processes.end_commands(earlier, session.pid)
            self._finish(prompt, turn)
            if self._call_checks and not self.is_stopping:
                self._call_checks.explain_refusals(prompt)
        finally:
            turn.cancel()
            self._status.seconds += round(clock.now() - began_at)
            self._prompt, self.is_stopping = None, False
            self._steered.clear()
            if self._call_checks:
                self._call_checks.end_turn()

    async def _catch_up(self, prompt: Prompt) -> None:
        """Not within a turn that was cut short. A slash command takes no further words."""
        is_fresh_worker = self._agent.hire.role == WORKER and not self._record.has_had_turn
        if prompt.was_heard or prompt.text.startswith("/") or is_fresh_worker:
            return
        may_be_news = prompt.kind in ("wake", "ours") and self._record.has_had_turn
        if said := await following_base.catch_up(
            self._agent, self._record.crew_branch, may_be_news=may_be_news
        ):
            prompt.text += f"\n\n[agentroom] {said}"
            self._agent.save()

    def _words(self, prompt: Prompt) -> str:
        text = CARRY_ON if prompt.was_heard else prompt.text
        if self._record.has_had_turn or self._agent.host.has_tool_hooks:
            return text
        opening = "[agentroom] Call the agentroom tool `briefing` first."
        if self._agent.hire.role not in (LEAD, REVIEWER):
            opening += " Call `claim_paths` before you edit a file that is not leased to you."
        opening += " If a call is rejected with no reason, end your turn: you will then be told why."
        return "\n\n".join([protocol_text(), self._membership.config.instructions, opening, text])

    async def _watch(self, session: Session, turn: asyncio.Task[messages.TurnEnd]) -> None:
        """Returns when the turn has ended, or must be."""
        agent, prompts, can_steer = self._agent, self._record.prompts, session.can_steer
        limit = agent.machine.timings.silent_minutes * 60
        while not (turn.done() or self.is_stopping):
            changed = agent.changed.next()
            if self._questions:
                self.heard_at = clock.now()
            if (silence := clock.now() - self.heard_at) > limit:
                return
            if self._questions:
                agent.show("needs you")
            elif silence > 120:
                agent.show("working", f"Nothing has come from it for {silence // 60:.0f} min.")
            else:
                agent.show("working", "It reads the new words after this step." if self._steered else "")
            unsent = prompts[1 + len(self._steered) :]
            # A draft is read from the reply of a turn, so it needs one of its own.
            fits = unsent and "draft" not in (prompts[0].kind, unsent[0].kind)
            if can_steer and fits and prompts[0].was_heard and not self._questions:
                if can_steer := await session.steer(unsent[0].text):
                    self._steered.append(self._recorder.results)
            else:
                await is_set_within(changed, _TICK_SECONDS)

    def _finish(self, prompt: Prompt, turn: asyncio.Task[messages.TurnEnd]) -> None:
        agent, recorder = self._agent, self._recorder
        agent.log.fail_unfinished_calls()
        if turn.done() and not turn.exception() and (usage := turn.result().usage):
            self._status.tokens += max(usage.total_tokens - self._reported_tokens, 0)
            self._reported_tokens = usage.total_tokens if agent.host.reports_total_usage else 0
        if self.is_stopping:
            self._forget(prompt)
            if not turn.done():
                raise Unresponsive("Its host did not stop when told to, so its processes were ended.")
            return
        if clock.now() - self.heard_at > agent.machine.timings.silent_minutes * 60:
            raise CommandError(
                f"Nothing came from it for {agent.machine.timings.silent_minutes:g} min, so it was stopped."
            )
        reason = turn.result().stop_reason
        if not recorder.has_acted and (problem := failures.of_reply(recorder.reply)):
            raise problem
        self._record.has_had_turn = True
        if prompt.kind == "draft":
            self._record.draft = recorder.last_words
        is_empty = reason == "end_turn" and not (recorder.has_acted or recorder.reply.strip())
        # After a wake there may be nothing to say, and a slash command need not answer.
        if is_empty and prompt.kind not in ("wake", "draft") and not prompt.text.startswith("/"):
            self._forget(prompt)
            raise CommandError("Its turn ended with no word and no action.", "Write to it again.")
        # Codex cancels a turn in which a call is denied.
        if reason != "cancelled":
            del self._record.prompts[1 : 1 + len(self._steered)]
        if reason in _ENDINGS:
            agent.log.note(_ENDINGS[reason])
        self._forget(prompt)

    def _forget(self, prompt: Prompt) -> None:
        if prompt.kind == "draft" and self._record.draft is None:
            # It was stopped, and its person must not wait for ever.
            self._record.draft = ""
        self._record.prompts[:] = [each for each in self._record.prompts if each is not prompt]
        self._agent.save()

    def on_update(self, update: Json) -> None:
        if update.get("sessionUpdate") == "usage_update":
            self._count_cost(msgspec.convert(update, messages.UsageUpdate).cost)
        elif self._recorder.record(update):
            self._note_life()
            if self._call_checks and update["sessionUpdate"].startswith("tool_call"):
                self._call_checks.note(msgspec.convert(update, messages.ToolCall))

    def _note_life(self) -> None:
        self.heard_at = clock.now()
        while self._steered and self._steered[0] < self._recorder.results_read:
            del self._steered[0], self._record.prompts[1]
            self._agent.save()
        if self._prompt and not self._prompt.was_heard:
            self._prompt.was_heard = self._record.has_had_turn = True
            self._agent.save()
            self._agent.changed.send()
            guarding = self._call_checks.run if self._call_checks else self._check_hooks
            self._guarding = self._guarding or asyncio.create_task(guarding())

    async def _check_hooks(self) -> None:
        """The link tells the room if no hook has run."""
        with suppress(CommandError):
            await ask_link_async(self._membership, ExpectHooks(), HooksChecked)

    def _count_cost(self, cost: messages.Cost | None) -> None:
        if cost and cost.currency == "USD" and 0 <= cost.amount < 1e6:
            before = self._record.reported_cost if cost.amount >= self._record.reported_cost else 0
            self._status.cost = (self._status.cost or 0) + cost.amount - before
            self._record.reported_cost = cost.amount
            self._agent.save()

    def on_auth(self, auth: messages.Auth) -> None:
        self._status.pays = _short(f"{auth.label} ({auth.detail})" if auth.detail else auth.label)
        self._agent.save()

    def _is_trusted(self) -> bool:
        """A host may go on by itself between turns, as when a background command ends. Nobody began it."""
        return self._prompt is not None and self._prompt.trusted

    async def permit(self, request: messages.PermissionRequest) -> Json:
        agent, call = self._agent, self._recorder.announced(request.tool_call)
        rule = permissions.rule_for(call, self._recorder.record_call(call), agent.tree)
        self._note_life()
        trusted = self._is_trusted()
        if self._call_checks and await self._call_checks.refuses(call):
            return permissions.outcome(request, allows=False)
        if permissions.is_free(agent, call, rule, trusted=trusted, host_mode=self._mode):
            return permissions.outcome(request, allows=True)
        asking = permissions.ask_person(agent, call, rule, trusted=trusted)
        if (allows := await self._wait_for_person(asking)) is None:
            return {"outcome": {"outcome": "cancelled"}}
        return permissions.outcome(request, allows=allows)

    async def elicit(self, request: messages.Elicitation) -> Json:
        self._note_life()
        return await self._wait_for_person(questions.ask_person(self._agent, request)) or {"action": "cancel"}

    async def _wait_for_person(self, asking: Coroutine[Any, Any, T]) -> T | None:
        """None if the turn was stopped meanwhile."""
        self._questions.add(task := asyncio.create_task(asking))
        self._agent.changed.send()
        try:
            await asyncio.wait([task])
            return None if task.cancelled() else task.result()
        finally:
            task.cancel()
            self._questions.discard(task)
            self.heard_at = clock.now()
            self._agent.changed.send()

    @property
    def waits_for_person(self) -> bool:
        return bool(self._questions)

    def drop_questions(self) -> None:
        for task in self._questions:
            task.cancel()


class Unresponsive(CommandError):
    """The person wanted it stopped, and it is. That is no failure."""


def _short(text: str) -> str:
    return quoting.shorten(sendable(text), limits.TITLE_CHARACTERS)
