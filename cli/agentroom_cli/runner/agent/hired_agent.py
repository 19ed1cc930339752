"""One hired agent through its life: it takes orders, and has a process for as long as it has work."""

import asyncio
import logging
import shutil

from agentroom_cli import clock
from agentroom_cli.conversations.entries import both_ends
from agentroom_cli.errors import CommandError
from agentroom_cli.link.hub.connection import Disconnected
from agentroom_cli.link.ipc.calls import MayWake, SpendWake
from agentroom_cli.link.ipc.client import ask_link_async
from agentroom_cli.link.session.waking import NUDGE
from agentroom_cli.runner.acp.failures import AdapterEnded, LoginProblem
from agentroom_cli.runner.acp.session import Session
from agentroom_cli.runner.agent import playbooks, retirement, setup
from agentroom_cli.runner.agent.context import HUB_SECONDS, AgentContext, Machine
from agentroom_cli.runner.agent.record import Prompt, Record
from agentroom_cli.runner.agent.turns import Turns, Unresponsive
from agentroom_cli.runner.worktrees import making
from agentroom_cli.waiting import is_set_within
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import quoting
from agentroom_hub.protocol.conversations import Entry
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.hiring import RUNNING, EndHire, Hire, Order, Wake
from agentroom_hub.protocol.records import HUB, REVIEWER, WORKER

log = logging.getLogger(__name__)

_TASK = "[agentroom] You were hired for task #{0}. Read it with list_tasks(id={0}), claim it, and do it."
_UNKNOWN = "This machine has no record of it. The hub may have been restored from before it was retired."
_IDLE_TICK_SECONDS = 2


class HiredAgent(AgentContext):
    def __init__(self, machine: Machine, hire: Hire) -> None:
        is_new = Record.read(machine.folder.agents / hire.key) is None
        super().__init__(machine, hire)
        self.wakes: list[Wake] = []
        # It may try its host's login although another agent found that unusable.
        self.tries_login = hire.role not in (WORKER, REVIEWER)
        self.size_is_stale = False
        self.is_leaving = False
        self._is_on_hold = False
        self._work: asyncio.Task[None] | None = None
        self._turns: Turns | None = None
        self._is_ending = False
        if is_new and hire.task:
            self.log.note(f"{hire.hired_by} hired it for task #{hire.task}.")
            self.record.prompts.append(Prompt(_TASK.format(hire.task), "ours"))
        if is_new and hire.status.worktree and not hire.retired_by:
            self._give_up(CommandError(_UNKNOWN, "Retire it, or retry to start it afresh."))
        elif self.status.state in RUNNING and self.status.started:
            # Its runner was killed.
            self.log.fail_unfinished_calls()
            self.record.is_wanted, self.status.state = bool(self.record.prompts), "parked"
        elif self.status.state in ("limit reached", "signed out"):
            machine.login_problems.setdefault(
                hire.host, LoginProblem(self.status.state, "The login failed earlier.")
            )
        self.save()

    @property
    def is_running(self) -> bool:
        return self._work is not None and not self._work.done()

    @property
    def is_due(self) -> bool:
        """It should be started."""
        return self.record.is_wanted and not (self.is_running or self.is_leaving or self._is_on_hold)

    @property
    def is_starting(self) -> bool:
        return self.is_running and not self.record.has_had_turn

    @property
    def is_ending(self) -> bool:
        return self.is_running and self._is_ending

    @property
    def idle_since(self) -> float | None:
        is_idle = self.status.state == "idle" and not (self.record.prompts or self._is_ending)
        return self._turns.heard_at if self._turns and is_idle else None

    @property
    def is_resting(self) -> bool:
        """It has had a session, and will do nothing more unless it is told to."""
        has_stopped = not (self.is_running or self.record.is_wanted) and self.status.state in (
            "parked",
            "failed",
        )
        is_still = has_stopped or self.idle_since is not None
        return is_still and self.status.started and not (self.is_leaving or self._is_wake_due())

    def hold(self, is_on_hold: bool) -> None:
        """While its crew is stopped."""
        if is_on_hold and not self._is_on_hold:
            self.log.note("Its crew is stopped.")
            self.park(resumes_later=True)
        self._is_on_hold = is_on_hold

    def take(self, orders: list[Order]) -> None:
        """Saves them. The hub sends each until it hears that it is taken."""
        keys = [order.key for order in orders]
        if keys != self.record.taken:
            for order in (each for each in orders if each.key not in self.record.taken):
                self._obey(order)
            self.record.taken = keys
            self.save()
            self.changed.send()

    def _obey(self, order: Order) -> None:
        # The hub has checked this too, but it is the machine that says who may use it.
        if order.action != "stop" and not self.machine.settings.trusts(order.by):
            self.log.note(f"{order.by} may not use this machine, so their order was dropped.")
        elif order.action in ("prompt", "retry"):
            if order.text:
                self.log.add(Entry(kind="prompt", by=order.by, text=order.text))
                self.status.messages += 1
                self._add_words(Prompt(order.text, "person"))
            self.record.is_wanted = self.tries_login = True
        elif order.action in ("instruct", "draft"):
            output, self.record.check_output = self.record.check_output, ""
            text = order.text + (
                f"\n\nThe end of the check's output:\n{quoting.quote(output)}" if output else ""
            )
            self.log.add(Entry(kind="prompt", by=HUB, text=text))
            self._add_words(Prompt(text, "draft" if order.action == "draft" else "ours"))
            self.record.is_wanted = True
        elif order.action in ("stop", "park"):
            self.log.note(f"{order.by} {'parked it' if order.action == 'park' else 'stopped its turn'}.")
            self._ignore_wakes()
            if order.action == "park" or self.status.state == "setting up" or not self._turns:
                self.park()
            else:
                self._turns.is_stopping = bool(self.record.prompts)
                # A question about a site can outlast its turn.
                if not self.record.prompts:
                    self._turns.drop_questions()

    def _add_words(self, words: Prompt) -> None:
        prompts = self.record.prompts
        if prompts and not self._turns and (prompts[0].was_heard or prompts[0].kind == "wake"):
            # The new words take the place of "carry on".
            del prompts[0]
        if prompts and not self._turns and prompts[-1].kind == "ours" and words.kind != "draft":
            prompts[-1].text += f"\n\n{words.text}"
        else:
            prompts.append(words)

    def start(self) -> None:
        self._is_ending = False
        self._work = asyncio.create_task(self._run())
        self._work.add_done_callback(lambda _: self.machine.has_news.set())

    def park(self, *, resumes_later: bool = False) -> None:
        """With `resumes_later`, the next runner starts it again if it is in the middle of something."""
        has_work = self.record.is_wanted and (bool(self.record.prompts) or not self.status.started)
        self.record.is_wanted = resumes_later and has_work
        if self._work and self.is_running:
            # A second cancellation would interrupt the ending of its processes.
            if not self._is_ending:
                self._is_ending = True
                self._work.cancel()
        elif self.status.state in RUNNING or not resumes_later:
            self.show("parked")
        self.save()

    def resume_or_park(self) -> None:
        """For one that was held back."""
        self.record.is_wanted = bool(self.record.prompts) or not self.status.started
        if not self.record.is_wanted:
            self.show("parked")

    async def ended(self) -> None:
        if self._work:
            await asyncio.wait([self._work])

    async def _run(self) -> None:
        try:
            await self._work_until_idle()
        except asyncio.CancelledError:
            self.show("parked")
        except Unresponsive as error:
            self.log.note(str(error))
            self.record.is_wanted = self.record.is_wanted and bool(self.record.prompts)
            self.show("parked")
        except LoginProblem as problem:
            self.machine.login_problems.setdefault(self.hire.host, problem)
            self._give_up(problem)
        except (CommandError, Refusal, Disconnected, OSError) as error:
            self._give_up(error)
        except Exception as error:
            log.exception("The runner failed on %s.", self.hire.name)
            self._give_up(CommandError(f"The runner met a fault of its own: {error!r}."))
        finally:
            self._turns, self._is_ending = None, True
            await self.processes.end_all()
            await retirement.release_link(self)

    def _give_up(self, error: Exception) -> None:
        self.record.is_wanted = self.tries_login = False
        if isinstance(error, LoginProblem):
            self.show(error.state, self._describe(error))
        else:
            self.show("failed", str(error))
        self.log.note(f"{self.status.state.capitalize()}. {self.status.detail}")
        self.machine.say(f"! {self.hire.name}: {self.status.state}. {self.status.detail}")

    def _describe(self, problem: LoginProblem) -> str:
        said, machine = both_ends(problem.problem, 250), self.machine.settings.name
        if problem.state == "signed out":
            how = f"Run `{self.host.sign_in}`" if self.host.sign_in else "Sign in"
            return f"{how} on {machine}, then retry. Its host says: {said}"
        minutes = self.machine.timings.retry_minutes
        return f"One agent tries again every {minutes:g} min, and the rest follow. Its host says: {said}"

    async def _work_until_idle(self) -> None:
        self._check_login()
        membership = await setup.prepare(self)
        await playbooks.accept(self)
        self.size_is_stale = True
        # An adapter that dies is started once more. One that dies again before a turn has ended is left.
        may_restart = True
        while True:
            turns = Turns(self, membership)
            try:
                async with turns.session() as session:
                    self._turns = turns
                    while await self._has_prompt(session, turns):
                        await turns.take_turn(session)
                        may_restart, self.tries_login, self.size_is_stale = True, False, True
                        self.machine.login_problems.pop(self.hire.host, None)
                    # With a prompt left, its session was outdated, and the runner starts it anew.
                    self.record.is_wanted, self._turns, self._is_ending = (
                        bool(self.record.prompts),
                        None,
                        True,
                    )
            except AdapterEnded as error:
                if not (may_restart and self._turns):
                    raise
                self.log.note(f"{error} It is started again.")
                may_restart, self._turns = False, None
            else:
                self.show("parked")
                return

    def _check_login(self) -> None:
        if (problem := self.machine.login_problems.get(self.hire.host)) and not self.tries_login:
            raise problem

    async def _has_prompt(self, session: Session, turns: Turns) -> bool:
        """Waits for one. False once the agent has been idle for long enough to be parked, or must restart."""
        while True:
            changed = self.changed.next()
            self._check_login()
            if turns.is_outdated:
                self.log.note(
                    "Its connectors were switched, so its host is ended. It resumes with the next prompt."
                )
                return False
            if self.record.prompts:
                return True
            if session.has_ended:
                raise session.ending()
            self.show("needs you" if turns.waits_for_person else "idle")
            left = turns.heard_at + self.machine.timings.idle_minutes * 60 - clock.now()
            if left <= 0 and not turns.waits_for_person:
                return False
            await is_set_within(changed, min(max(left, 0.1), _IDLE_TICK_SECONDS))

    async def measure(self) -> None:
        self.size_is_stale = False
        self.status.disk_bytes = await asyncio.to_thread(making.disk_bytes, self.tree)
        self.machine.has_news.set()

    def note_wakes(self, wakes: list[Wake]) -> None:
        self.wakes = wakes
        # A hub that is restored from a backup gives out the later numbers again.
        self.record.woken_for = min(self.record.woken_for, _latest(wakes))

    def _ignore_wakes(self) -> None:
        self.record.woken_for = _latest(self.wakes)

    def _is_from_outside(self, wake: Wake) -> bool:
        return wake.caused_by is not None and not self.machine.settings.trusts(wake.caused_by)

    def _is_wake_due(self) -> bool:
        """In mid-turn its hooks bring it messages, and one that is stuck waits for its person."""
        fresh = [each for each in self.wakes if each.message > self.record.woken_for]
        if self.status.state != "parked":
            return bool(fresh) and self.idle_since is not None
        resumes = any(not (each.from_person and self._is_from_outside(each)) for each in fresh)
        return resumes and self.status.started and not (self.record.is_wanted or self.is_leaving)

    async def wake_if_due(self) -> None:
        if not (self._is_wake_due() and (membership := self.membership())):
            return
        asked_for = _latest(self.wakes)
        may = await ask_link_async(membership, SpendWake(), MayWake)
        # An order may have come meanwhile.
        if not self._is_wake_due():
            return
        self.record.woken_for = _latest(self.wakes) if may.wakes else asked_for
        if may.wakes:
            self.log.note("Woken by a message.")
            if not self.record.prompts:
                self.record.prompts.append(Prompt(NUDGE, "wake"))
            # It will read all that is unread, also what did not wake it.
            self.record.prompts[0].trusted &= not any(map(self._is_from_outside, self.wakes))
            self.record.is_wanted, self.tries_login = True, False
        self.save()
        self.changed.send()

    async def retire(self, *, was_removed: bool = False) -> None:
        """`was_removed` is for an agent that the room no longer has. Nobody asked for its worktree to go."""
        self.park()
        await self.ended()
        if self.record.farewell is None:
            if not was_removed:
                await retirement.tear_down(self)
                await retirement.drop_landed_commits(self)
            if not was_removed and self.hire.role == WORKER:
                await retirement.delete_pushed_branch(self)
            self.record.farewell = both_ends(
                await retirement.settle_worktree(self, removes=not was_removed), 1500
            )
            self.save()
        if not was_removed:
            await self.machine.hub.call(
                ops.END_HIRE,
                EndHire(self.hire.key, self.record.farewell),
                HUB_SECONDS,
                f"end {self.hire.key}",
            )
        fate = "no longer in the room" if was_removed else "retired"
        self.machine.say(f"{self.hire.name} is {fate}. {self.record.farewell}")
        await retirement.forget_membership(self)
        self.log.close()
        shutil.rmtree(self.folder)


def _latest(wakes: list[Wake]) -> int:
    return max((each.message for each in wakes), default=0)
