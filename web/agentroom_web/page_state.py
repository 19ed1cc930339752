"""All that a room's page shows at one instant, as fragments that are the same for every reader.

A page load and a live update are both made from a `PageState`, which is why the two cannot disagree.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from agentroom_hub.protocol.crews import CrewStatus
from agentroom_hub.room.contract import decisions
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.landing import conflicts
from agentroom_hub.room.projects import projects
from agentroom_hub.room.views import catch_up, crews, feed, landing, overview
from agentroom_hub.room.views.landing import Landing
from agentroom_web.filters import kind_of
from agentroom_web.rendering import render

_DECISIONS = 3


class PageData(NamedTuple):
    """What a `PageState` is rendered from. Rendering follows the transaction, so it holds no connection."""

    colours: dict[str, int]
    # By the id of the panel's element, which is also the name of its template.
    panels: dict[str, object]
    entries: list[feed.Entry]
    # Each person's "Needs you", and their office, are made from these too.
    people: list[overview.PersonStatus]
    landing: Landing
    crews: list[CrewStatus]


def colours_of(act: Act) -> dict[str, int]:
    colours = {name: person.colour for name, person in act.roster.people.items()}
    return colours | {name: colours[agent.person] for name, agent in act.roster.agents.items()}


async def _tasks(act: Act) -> object:
    return await overview.task_panel(act), act.roster.spans_projects


async def _leases(act: Act) -> object:
    people = {name: each.person for name, each in act.roster.agents.items()}
    return await overview.lease_page(act), people, act.roster.spans_projects


async def _decisions(act: Act) -> object:
    return await decisions.log(act, "approved", _DECISIONS), act.counters.get("decision", 0)


_WORK: dict[str, Callable[[Act], Awaitable[object]]] = {
    "tasks": _tasks,
    "leases": _leases,
    "contract": overview.documents,
    "decisions": _decisions,
    "projects": projects.summaries_if_several,
}


async def read(act: Act, same_work_as: "PageState | None" = None) -> PageData:
    """Reuses the work panels of `same_work_as`, if given: messages and tool calls do not change them."""
    agents, people = act.roster.agents, await overview.people(act)
    panels: dict[str, object] = {
        # An open view reloads when this changes.
        "head": act.head,
        "welcome": not agents,
        "name": act.room.name,
        "people": people,
        "still_open": await catch_up.still_open(act),
        "audience": list(agents),
    }
    for key, reader in _WORK.items():
        panels[key] = same_work_as.panels[key].source if same_work_as else await reader(act)
    # Runners come and go with no event, so only the lack of any base branch can be reused.
    state = Landing() if same_work_as and not same_work_as.has_bases else await landing.read(act)
    panels |= await _landing_panels(act, state)
    panels["crews"] = at_work = await crews.at_work(act)
    return PageData(colours_of(act), panels, await feed.latest(act), people, state, at_work)


async def _landing_panels(act: Act, state: Landing) -> dict[str, object]:
    bases, queue = landing.bases_in_use(act, state), landing.queue(state)
    outlook = await conflicts.ahead(act) if state.bases else conflicts.Outlook([], [])
    return {
        "bases": bases,
        "landing": (queue[: overview.ROWS], len(queue), [each for each in bases if each.rules.problem]),
        "conflicts": (outlook, sorted({each.branch for each in state.bases.values()}), overview.ROWS),
    }


class Fragment(NamedTuple):
    source: object
    html: Markup


@dataclass
class PageState:
    room: str
    colours: dict[str, int]
    panels: dict[str, Fragment]
    entries: dict[str, Fragment]
    has_bases: bool

    @classmethod
    def draw(cls, room: str, data: PageData, before: "PageState | None" = None) -> "PageState":
        """Renders only what differs from the previous state."""
        state = cls(room, data.colours, {}, {}, bool(data.landing.bases))
        drawn = before.panels | before.entries if before and before.colours == state.colours else {}

        def fragment(key: str, template: str, source: object) -> Fragment:
            if key in drawn and drawn[key].source == source:
                return drawn[key]
            return Fragment(source, state.render(template, source))

        state.panels = {key: fragment(key, key, source) for key, source in data.panels.items()}
        for entry in data.entries:
            state.entries[entry.key] = fragment(entry.key, kind_of(entry), entry)
        return state

    @property
    def feed_html(self) -> Markup:
        return Markup().join(entry.html for entry in self.entries.values())

    @cached_property
    def whole(self) -> str:
        """Brings a page to this state, whatever it showed before."""
        panels = [swap(key, "outerMorph", panel.html) for key, panel in self.panels.items()]
        return "".join([*panels, swap("feed", "innerMorph", self.feed_html)])

    def since(self, before: "PageState") -> str:
        """Brings a page from the previous state to this one. Entries that have aged out stay on it."""
        someone_left = before.colours.keys() - self.colours.keys()
        if someone_left or next(iter(self.entries)) not in before.entries:
            return self.whole
        old = before.panels | before.entries
        swaps = [
            swap(key, "outerMorph", fragment.html)
            for key, fragment in (self.panels | self.entries).items()
            if key in old and fragment.html != old[key].html
        ]
        # New entries follow their neighbour and not the end, as a tool call may be reported late.
        neighbour = ""
        for known, keys in groupby(self.entries, key=old.__contains__):
            if known:
                *_, neighbour = keys
            else:
                swaps.append(
                    swap(neighbour, "afterend", Markup().join(self.entries[key].html for key in keys))
                )
        return "".join(swaps)

    def revise(self, subjects: list[feed.FeedMessage | feed.FeedProposal]) -> str:
        """Updates messages and proposals that have aged out of this state, on pages that still show them."""
        shown = [
            each.source.subject for each in self.entries.values() if isinstance(each.source, feed.FeedEvent)
        ]
        return "".join(
            swap(f"message-{subject.message.id}", "outerMorph", self.render("message", subject))
            if isinstance(subject, feed.FeedMessage)
            else swap(f"proposal-{subject.proposal.id}", "outerMorph", self.render("proposal", subject))
            for subject in subjects
            if subject not in shown
        )

    def render(self, template: str, source: object) -> Markup:
        return render(f"room/{template}.html", it=source, room=self.room, colours=self.colours)


def swap(target: str, how: str, html: Markup) -> str:
    return f'<hx-partial hx-target="#{target}" hx-swap="{how}">{html}</hx-partial>'
