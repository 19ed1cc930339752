"""Decides which of a clone's agents a hook or a call is for. An agent belongs to a worktree.

A session is the agent of the worktree in which it starts. Where that has none of its own, it is the primary
agent, unless that one is at work in another worktree: then a new agent is seated. A session that moves keeps
its agent, unless the agent would then have sessions in two worktrees. A subagent stays with its parent.
"""

import logging
import os
from contextlib import suppress
from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.process import GitFailed
from agentroom_cli.git.trees import Trees, real
from agentroom_cli.hosts.adapter import Adapter
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.hosts.registry import HOSTS
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership
from agentroom_cli.install.target import Target
from agentroom_cli.link.agent_link import AgentLink
from agentroom_cli.link.guards import before_call
from agentroom_cli.link.ipc import calls
from agentroom_cli.link.part import Answer
from agentroom_cli.link.running_agents import RunningAgents
from agentroom_cli.link.session.turns import paragraphs
from agentroom_cli.link.worktree_agents import WorktreeAgents

log = logging.getLogger(__name__)

# A session changes agent only in a hook that can tell its model so.
_CAN_CHANGE_AGENT = ("start", "prompt", "before_tool")


class Router:
    def __init__(self, primary: Membership, running: RunningAgents, worktrees: WorktreeAgents) -> None:
        self._primary = primary
        self._clone, self._host = primary.clone, primary.config.host
        self._running = running
        self._worktrees = worktrees
        self._trees = Trees(self._clone)
        # For each session that changed agent by moving, the worktree that it came from.
        self._came_from: dict[str, Path] = {}

    async def answer_hook(self, hook: HookEvent) -> Reply:
        for other in HOSTS.values():
            if self._host in other.also_runs_hooks_of and other.hook_variable in hook.environment:
                return await self._answer_other_host(hook, other)
        before = next((link for link in self._running if hook.session in link.sessions), None)
        if before and hook.kind not in _CAN_CHANGE_AGENT:
            return await before.answer_hook(hook)
        try:
            tree = self._worktree_of(hook, before)
            if before is None and (hook.subagent or hook.kind not in _CAN_CHANGE_AGENT):
                # A subagent whose parent is unknown is the primary agent, so that its edits are checked.
                link = self._free_agent(tree, hook.session)
                if link is None and hook.subagent and not self._primary.config.placeholder:
                    link = self._running.start(self._primary)
                return await link.answer_hook(hook) if link else Reply()
            link = self._known_agent(tree, hook, before)
            is_new = link is None
            link = link or self._running.start(await self._worktrees.seat(tree))
        except CommandError as error:
            return await self._answer_as_nobody(hook, error)

        if link.worktree.root != tree and self._key_of_owner(tree) == link.membership.config.key:
            link.worktree.move_to(tree)
        hook.worktree = str(tree)
        reply = await link.answer_hook(hook)
        self._introduce(link, hook, reply, is_new=is_new)
        return reply

    async def _answer_other_host(self, hook: HookEvent, other: Adapter) -> Reply:
        if Target(self._clone, other).has_hook_launcher:
            # Its own hooks have run too.
            return Reply()
        problem = f"{other.title} runs this clone's {self._host} hooks, but is not an agent in the room."
        error = CommandError(problem, f"Run `agentroom join --agent {other.name}`.")
        return await self._answer_as_nobody(hook, error, is_readable=False)

    def _worktree_of(self, hook: HookEvent, link: AgentLink | None) -> Path:
        if link is None:
            return self._worktree_around(hook.cwd)
        if hook.cwd_is_session_folder and not hook.subagent:
            with suppress(CommandError):
                return self._worktree_around(hook.cwd)
        return Path(link.sessions.of(hook).worktree or link.worktree.root)

    def _worktree_around(self, folder: str) -> Path:
        # A worktree can lie inside another, which must not be taken for it once it is removed.
        if os.path.isdir(folder) and (place := self._trees.place(real(folder))):  # noqa: PTH112
            return place.tree
        raise CommandError(
            f"This session's folder is gone, or is no worktree of {self._clone.root}, so it is not an agent.",
            "Start a new session in a worktree. In a copy of the clone, run `agentroom join` first.",
        )

    def _known_agent(self, tree: Path, hook: HookEvent, before: AgentLink | None) -> AgentLink | None:
        """None if the session needs a new agent. The agent that it was lets go of it."""
        # A hired agent that wanders into another worktree is still the one that its runner drives.
        if before and before.membership.config.hired:
            return before
        is_back = self._came_from.get(hook.session) == tree
        if before and not is_back and not before.works_outside(tree, hook.session):
            return before
        link = self._free_agent(tree, hook.session)
        if is_back:
            del self._came_from[hook.session]
        if before and link is not before:
            if not is_back and (was := before.sessions.of(hook).worktree) not in ("", str(tree)):
                self._came_from.setdefault(hook.session, Path(was))
            before.sessions.drop(hook.session)
            self._worktrees.displaced.add(hook.session)
        return link

    def _own_agent(self, tree: Path) -> Membership | None:
        return agents.own_agent(self._clone, tree, self._host)

    def _key_of_owner(self, tree: Path) -> str:
        return (self._own_agent(tree) or self._primary).config.key

    def _free_agent(self, tree: Path, session: str) -> AgentLink | None:
        """The worktree's own agent, or the primary agent if that can work here."""
        if own := self._own_agent(tree):
            return self._running.start(own)
        if self._primary.config.placeholder:
            return None
        primary, home = self._running.start(self._primary), self._primary.worktree
        if primary.worktree.root == tree or (tree == home and primary.worktree.left_all_its_work_behind):
            return primary
        # Once a clone has had several agents, one that was joined by hand in a linked worktree stays there.
        has_had_others = self._primary.config.key or agents.of_worktrees(self._clone, self._host)
        stays_home = has_had_others and home not in (tree, self._clone.root)
        return None if stays_home or primary.sessions.others(session) else primary

    def _introduce(self, link: AgentLink, hook: HookEvent, reply: Reply, *, is_new: bool) -> None:
        name, displaced = link.membership.config.name, self._worktrees.displaced
        if is_new:
            news = f"agentroom: this worktree now has an agent of its own, {name}."
            reply.warning = paragraphs(news, reply.warning)
        if not hook.subagent and (hook.session in displaced or (is_new and hook.kind != "start")):
            displaced.discard(hook.session)
            news = f"agentroom: in this worktree you are {name}. Call briefing for your tasks and leases."
            reply.context = paragraphs(news, reply.context)

    async def _answer_as_nobody(
        self, hook: HookEvent, error: CommandError, *, is_readable: bool = True
    ) -> Reply:
        if hook.kind not in _CAN_CHANGE_AGENT:
            return Reply()
        if hook.kind == "before_tool" and is_readable:
            effects = await before_call.effects_of(hook)
            if refusal := before_call.forbidden_to_any_agent(self._trees, effects):
                return Reply(refusal=refusal)
            if effects.only_reads:
                return Reply()
        warning = f"agentroom: edits here go ahead unchecked. {error}"
        return Reply(context=warning, warning=warning)

    async def answer_call(self, call: calls.LinkCall, address: calls.Address) -> Answer:
        match call:
            case calls.StopAgent():
                await self._running.stop(call.key)
                return Answer(calls.Stopped())
            case calls.CheckCommit():
                return await self._check_commit(call)
        try:
            link = self._addressee(call, address)
        except CommandError as error:
            return Answer(calls.Failed(error.problem, error.cure))
        if isinstance(call, calls.WhoCalls):
            return Answer(calls.Caller(link.membership.config.key))
        try:
            return await link.answer_call(call)
        except GitFailed as error:
            log.warning("A call failed: %s", error.problem)
            return Answer(calls.Failed(f"Nothing was done, since {error.problem}", error.cure))

    def _addressee(self, call: calls.LinkCall, address: calls.Address) -> AgentLink:
        if address.key is not None:
            return self._running.find(address.key) or self._running.start(self._agent_with(address.key))
        if isinstance(call, calls.UseTool | calls.Remind | calls.WhoCalls):
            for link in self._running:
                if link.sessions.made(call.call):
                    return link
            if address.cwd and (error := self._worktrees.failure_in(self._worktree_around(address.cwd))):
                raise error
        tree = self._trees.around(address.cwd) if address.cwd else self._clone.root
        return self._running.start(self._own_agent(tree) or self._agent_with(self._primary.config.key))

    def _agent_with(self, key: str) -> Membership:
        for agent in (self._primary, *agents.of_worktrees(self._clone, self._host)):
            if agent.config.key == key and not agent.config.placeholder:
                return agent
        if key == self._primary.config.key:
            raise CommandError("This worktree has no agent yet.", "Run `agentroom join` in it.")
        raise CommandError("That agent has left its room.", "Run `agentroom join` to come back.")

    async def _check_commit(self, call: calls.CheckCommit) -> Answer:
        tree = real(call.tree)
        own = self._own_agent(tree)
        serving = self._running.start(own or self._primary)
        residents = [serving] if own or serving.worktree.root == tree else []
        visitors = [link for link in self._running if link.at_commit.has_worked_in(tree)]
        verdict = await (residents or visitors or [serving])[0].at_commit.check(tree, call.staged)
        verdict.residents = [link.membership.config.name for link in residents]
        verdict.visitors = [link.membership.config.name for link in visitors]
        return Answer(verdict)
