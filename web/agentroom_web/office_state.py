"""One room as a person's office shows it."""

from typing import NamedTuple

from markupsafe import Markup

from agentroom_hub.protocol.changes import BaseBranch
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.views import landing
from agentroom_hub.room.views.needs_you import Need
from agentroom_hub.room.views.overview import AgentStatus, PersonStatus
from agentroom_web.page_state import colours_of, swap
from agentroom_web.rendering import render

DESKS = 12
_RESTING = ("parked", "away", "offline", "gone")


class Drawn(NamedTuple):
    desks: Markup
    needs: Markup

    def since(self, room: str, before: "Drawn | None") -> str:
        return "".join(
            swap(f"{part}-{room}", "outerMorph", html)
            for part, html in self._asdict().items()
            if before is None or html != getattr(before, part)
        )


class OfficeRoom(NamedTuple):
    id: str
    name: str
    # Whose office it is.
    person: str
    colours: dict[str, int]
    agents: list[AgentStatus]
    more_agents: int
    bases: list[BaseBranch]
    queue: list[Need]

    @classmethod
    def of(
        cls, act: Act, person: str, people: list[PersonStatus], state: landing.Landing, queue: list[Need]
    ) -> "OfficeRoom":
        every = [agent for each in people for agent in each.agents]
        ranked = sorted(every, key=lambda each: (each.state in _RESTING, each.agent.person != person))
        # The desks keep the room's order, so that none moves when its state changes.
        names = {each.agent.name for each in ranked[:DESKS]}
        agents = [each for each in every if each.agent.name in names]
        bases = landing.bases_in_use(act, state)
        more = len(every) - len(agents)
        return cls(act.room.id, act.room.name, person, colours_of(act), agents, more, bases, queue)

    def draw(self) -> Drawn:
        values = {"it": self, "room": self.id, "colours": self.colours}
        return Drawn(*(render(f"office/{part}.html", **values) for part in Drawn._fields))
