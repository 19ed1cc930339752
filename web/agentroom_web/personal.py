"""The part of a room's page that is one person's own, and is sent to their pages alone."""

from collections.abc import Collection
from typing import NamedTuple

from markupsafe import Markup

from agentroom_hub.protocol.records import Tier
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.views import connectors, needs_you, playbook_detail
from agentroom_web.page_state import PageData, PageState, swap


class PersonalPanels(NamedTuple):
    tier: Tier
    queue: list[needs_you.Need]
    # Whether each agent that this person may pause is paused.
    pauses: list[bool]
    # The tabs that they have besides the feed and the board.
    tabs: list[str]

    def draw(self, state: PageState) -> dict[str, Markup]:
        return {key: state.render(key, self) for key in ("reader", "needs")}

    def update(self, state: PageState) -> str:
        return "".join(swap(key, "outerMorph", html) for key, html in self.draw(state).items())


async def read(act: Act, people: Collection[str], data: PageData) -> dict[str, PersonalPanels]:
    found = {}
    queues = await needs_you.queues(act, people, data.landing, data.crews)
    with_playbooks = await playbook_detail.concerned(act, queues, data.landing.machines)
    with_connectors = await connectors.concerned(act, queues, data.landing.machines)
    for name, queue in queues.items():
        tier = act.roster.people[name].tier
        agents = act.roster.controlled_by(name)
        tabs = ["crews"] * ("crew" in act.counters) + ["playbooks"] * (name in with_playbooks)
        tabs += ["connectors"] * (name in with_connectors)
        found[name] = PersonalPanels(tier, queue, [agent.paused for agent in agents], tabs)
    return found
