"""Who is in a room, found by name as people type it."""

from collections.abc import Iterable
from typing import TypeVar

from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.protocol.records import Agent, Person, Tier, at_least

M = TypeVar("M", bound=Person | Agent)


class Roster:
    def __init__(self, people: Iterable[Person], agents: Iterable[Agent]) -> None:
        self.people = {person.name: person for person in people}
        self.agents = {agent.name: agent for agent in agents}

    @property
    def members(self) -> list[Person | Agent]:
        return [*self.people.values(), *self.agents.values()]

    @property
    def owner(self) -> Person:
        return next(each for each in self.people.values() if each.tier == "owner")

    def find(self, name: str) -> Person | Agent | None:
        return _find(name, self.members)

    def member(self, name: str) -> Person | Agent:
        return _require(name, self.members, "Nobody")

    def person(self, name: str) -> Person:
        return _require(name, list(self.people.values()), "No person")

    def agent(self, name: str) -> Agent:
        return _require(name, list(self.agents.values()), "No agent")

    def writing_agent(self, name: str) -> Agent:
        """As `agent`, but refuses one that may only read."""
        agent = self.agent(name)
        if not at_least(self.tier_of(agent), "member"):
            raise Refusal(Code.CONFLICT, f"{agent.name} can only read, so it cannot hold a task or a lease.")
        return agent

    def tier_of(self, member: Person | Agent) -> Tier:
        return (self.people[member.person] if isinstance(member, Agent) else member).tier

    def agents_of(self, person: str) -> list[Agent]:
        return [agent for agent in self.agents.values() if agent.person == person]

    def may_control(self, person: str, agent: Agent) -> bool:
        """Whether the person may pause or remove the agent, or end its leases."""
        return agent.person == person or self.people[person].tier == "owner"

    def controlled_by(self, person: str) -> list[Agent]:
        return [agent for agent in self.agents.values() if self.may_control(person, agent)]

    @property
    def projects(self) -> list[str]:
        return sorted({agent.project for agent in self.agents.values()})

    @property
    def spans_projects(self) -> bool:
        return len(self.projects) > 1

    def project(self, name: str) -> str:
        if (wanted := fold(" ".join(name.split()))) not in self.projects:
            names = listed(self.projects, 40) or "none yet"
            raise Refusal(
                Code.NOT_FOUND, f"No project is called {inline(name, 64)}. The projects are: {names}."
            )
        return wanted

    def agents_in(self, project: str) -> list[Agent]:
        return [agent for agent in self.agents.values() if agent.project == project]

    def sharers(self, project: str, asker: str) -> list[Agent]:
        """The project's agents other than `asker`, whose clones can be asked for its files."""
        others = [agent for agent in self.agents_in(self.project(project)) if agent.name != asker]
        if found := [agent for agent in others if at_least(self.tier_of(agent), "member")]:
            return found
        if others:
            raise Refusal(
                Code.FORBIDDEN, f"The agents of {self.project(project)} can only read, so none can answer."
            )
        raise Refusal(
            Code.INVALID, f"{self.project(project)} is your own project, and yours is its only clone."
        )

    def writing_agents(self) -> list[Agent]:
        """The agents that may do more than read."""
        return [agent for agent in self.agents.values() if at_least(self.tier_of(agent), "member")]


def _find(name: str, among: list[M]) -> M | None:
    wanted = fold(" ".join(name.split()).removeprefix("@"))
    return next((member for member in among if fold(member.name) == wanted), None)


def _require(name: str, among: list[M], nobody: str) -> M:
    if member := _find(name, among):
        return member
    names = listed((member.name for member in among), 40) or "none yet"
    raise Refusal(Code.NOT_FOUND, f"{nobody} here is called {inline(name, 64)}. The names are: {names}.")
