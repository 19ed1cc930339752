"""Decides which of a clone's agents a hook or a call is for. An agent belongs to a worktree.

A session is the agent of the worktree in which it starts. Where that has none of its own, it is the clone's
agent, unless that one is at work in another worktree: then a new agent is seated. A session that moves keeps
its agent, unless the agent would then have sessions in two worktrees. A subagent stays with its parent.
"""

from pathlib import Path

from agentroom_cli.errors import CommandError
from agentroom_cli.git.trees import Trees, real
from agentroom_cli.hosts.events import HookEvent, Reply
from agentroom_cli.identity import agents
from agentroom_cli.identity.membership import Membership
from agentroom_cli.link.agent_link import AgentLink
from agentroom_cli.link.ipc import calls
from agentroom_cli.link.part import Answer
from agentroom_cli.link.running_agents import RunningAgents
from agentroom_cli.link.session.turns import paragraphs
from agentroom_cli.link.worktree_agents import WorktreeAgents

# A session changes agent only in a hook that can tell its model so.
_CAN_CHANGE_AGENT = ("start", "prompt", "before_tool")


class Router:
    def __init__(self, clones_agent: Membership, running: RunningAgents, worktrees: WorktreeAgents) -> None:
        self._clones_agent = clones_agent
        self._clone, self._host = clones_agent.clone, clones_agent.config.host
        self._running = running
        self._worktrees = worktrees
        self._trees = Trees(self._clone)

    async def answer_hook(self, hook: HookEvent) -> Reply:
        before = next((link for link in self._running if hook.session in link.sessions), None)
        if hook.subagent or hook.kind not in _CAN_CHANGE_AGENT:
            link = before or self._agent_for_stray(hook)
            return await link.answer_hook(hook) if link else Reply()

        tree = self._worktree_of(hook, before)
        link = before if before and not before.works_outside(tree, hook.session) else None
        link = link or self._free_agent(tree, hook.session)
        if before and link is not before:
            before.sessions.drop(hook.session)
            self._worktrees.displaced.add(hook.session)
        is_new = link is None
        if link is None:
            try:
                link = self._running.start(await self._worktrees.seat(tree))
            except CommandError as error:
                return _unseated(hook, error)
        if not link.membership.of_worktree and link.worktree.root != tree and not self._own_agent(tree):
            link.worktree.move_to(tree)

        hook.worktree = str(tree)
        reply = await link.answer_hook(hook)
        self._introduce(link, hook, reply, is_new=is_new)
        return reply

    def _worktree_of(self, hook: HookEvent, link: AgentLink | None) -> Path:
        place = self._trees.place(real(hook.cwd))
        if link is None:
            return place.tree if place else self._clone.root
        if place and hook.cwd_is_sessions:
            return place.tree
        return Path(link.sessions.of(hook).worktree or link.worktree.root)

    def _own_agent(self, tree: Path) -> Membership | None:
        return agents.of_worktree(self._clone, tree, self._host)

    def _free_agent(self, tree: Path, session: str) -> AgentLink | None:
        """The worktree's own agent, or the clone's if that can work here."""
        if own := self._own_agent(tree):
            return self._running.start(own)
        first = self._running.start(self._clones_agent)
        if first.worktree.root == tree:
            return first
        # Someone who has joined several worktrees by hand means each name for its own.
        joined_in = self._clones_agent.worktree
        is_fixed = joined_in not in (tree, self._clone.root) and agents.of_worktrees(self._clone, self._host)
        return None if is_fixed or first.sessions.others(session) else first

    def _agent_for_stray(self, hook: HookEvent) -> AgentLink | None:
        """For a hook that cannot seat its session, when no agent knows that session."""
        link = self._free_agent(self._trees.around(hook.cwd), hook.session)
        # Its parent's worktree is unknown, and any agent's guards are better than none.
        return link or (self._running.start(self._clones_agent) if hook.subagent else None)

    def _introduce(self, link: AgentLink, hook: HookEvent, reply: Reply, *, is_new: bool) -> None:
        name = link.membership.config.name
        if is_new:
            news = f"agentroom: this worktree now has an agent of its own, {name}."
            reply.warning = paragraphs(news, reply.warning)
        if hook.session in self._worktrees.displaced or (is_new and hook.kind != "start"):
            self._worktrees.displaced.discard(hook.session)
            news = f"agentroom: in this worktree you are {name}, another agent than before. Call briefing."
            reply.context = paragraphs(news, reply.context)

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
        return await link.answer_call(call)

    def _addressee(self, call: calls.LinkCall, address: calls.Address) -> AgentLink:
        if address.key is not None:
            return self._running.find(address.key) or self._running.start(self._agent_with(address.key))
        tree = self._trees.around(address.cwd) if address.cwd else self._clone.root
        if isinstance(call, calls.UseTool | calls.Remind | calls.WhoCalls):
            for link in self._running:
                if link.sessions.made(call.call):
                    return link
            if error := self._worktrees.failure_in(tree):
                raise error
        return self._running.start(self._own_agent(tree) or self._clones_agent)

    def _agent_with(self, key: str) -> Membership:
        for agent in (self._clones_agent, *agents.of_worktrees(self._clone, self._host)):
            if agent.config.key == key:
                return agent
        raise CommandError("That agent has left its room.", "Run `agentroom join` to come back.")

    async def _check_commit(self, call: calls.CheckCommit) -> Answer:
        tree = real(call.tree)
        own = self._own_agent(tree)
        serving = self._running.start(own or self._clones_agent)
        residents = [serving] if own or serving.worktree.root == tree else []
        visitors = [link for link in self._running if link.at_commit.has_worked_in(tree)]
        verdict = await (residents or visitors or [serving])[0].at_commit.check(tree, call.staged)
        verdict.residents = [link.membership.config.name for link in residents]
        verdict.visitors = [link.membership.config.name for link in visitors]
        return Answer(verdict)


def _unseated(hook: HookEvent, error: CommandError) -> Reply:
    if hook.kind == "before_tool" and not hook.edits and hook.command is None:
        return Reply()
    warning = f"agentroom: edits in this worktree go ahead unchecked. {error}"
    return Reply(context=warning, warning=warning)
