"""Ctrl K: the files, agents, tasks, changes, documents and actions that fit what is typed, then hits."""

from collections import Counter
from typing import NamedTuple
from urllib.parse import quote

from litestar import Response, get
from litestar.params import FromPath

from agentroom_hub.api.request_context import AnyRequest
from agentroom_hub.protocol.operations import operation_named
from agentroom_hub.protocol.records import at_least
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import bases, runners
from agentroom_hub.room.playbooks import cards
from agentroom_hub.room.projects import projects
from agentroom_hub.room.search import words
from agentroom_hub.room.views import connectors, holders, overview, search
from agentroom_hub.room.work import crews
from agentroom_web import browsers, forms, page_state
from agentroom_web.rendering import page
from agentroom_web.views import ViewParams

_EACH = 6
_RESULTS = 10
_ELSEWHERE = 30


class Choice(NamedTuple):
    """Goes to an element of the page or to a view's path, if it has one, or else performs its operation."""

    label: str
    path: str | None = None
    operation: str | None = None
    agent: str = ""
    element: str | None = None


_PARTS = [
    Choice("Needs you", element="queue"),
    Choice("Message box", element="draft"),
    Choice("Feed", element="scroller"),
    Choice("Board", "tasks"),
    Choice("People and agents", element="members"),
    Choice("Work: tasks, leases and contract", element="work"),
]
_ACTIONS = [
    Choice("Hire an agent", "hire", "hire"),
    Choice("Hire a crew", "hire-crew", "hire_crew"),
    Choice("New task", "new-task", "create_task"),
    Choice("Invite someone", operation="invite"),
    Choice("Bring my agent", operation="pair"),
    Choice("Pause all agents", operation="pause"),
    Choice("Resume all agents", operation="resume"),
    Choice("Settings and people", "settings"),
    Choice("Your devices", "devices"),
    Choice("Decisions", "decisions"),
    Choice("Projects and access", "projects"),
    Choice("All tasks", "tasks"),
    Choice("All leased files", "leases"),
]


def _typed(request: AnyRequest) -> str:
    return forms.arguments_from({"q": request.query_params.get("q", "")}, ViewParams).q.strip()


@get("/room/office/choices")
async def office_choices(request: AnyRequest) -> Response[str]:
    return page(
        "office/choices.html", elsewhere=_elsewhere(await browsers.seats_of(request), _typed(request))
    )


def _elsewhere(seats: list[Act], typed: str, *more: Choice) -> dict[str, list[Choice]]:
    """Rooms and their agents. These paths start at the hub's root."""
    rooms, agents, names = list[Choice](), list[Choice](), Counter(each.room.name for each in seats)
    for seat in seats:
        title = seat.room.name + f" · {seat.room.id[:4]}" * (names[seat.room.name] > 1)
        rooms.append(Choice(title, home := f"/room/{seat.room.id}"))
        agents += (Choice(f"{name} · {title}", f"{home}/agents/{quote(name)}") for name in seat.roster.agents)
    groups = {"Rooms": [*sorted(rooms), *more], "Their agents": sorted(agents)}
    return {
        heading: [each for each in group if _fits(each, typed)][:_ELSEWHERE]
        for heading, group in groups.items()
    }


@get("/room/{room:str}/choices")
async def choices(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    typed = _typed(request)
    async with browsers.seated_in(request, room) as act:
        groups = {
            heading: [each for each in group if _fits(each, typed)][:_EACH]
            for heading, group in (await _groups(act, typed)).items()
        }
        held = await _holders(act, typed) if typed else None
        found = await search.newest(act, typed, _EACH) if typed else search.Results([])
    others = [each for each in await browsers.seats_of(request) if each.room.id != room] if typed else []
    listed = {each.path for each in groups["Tasks"] + groups["Changes"] + groups["Crews"]}
    results = [each for each in found.results if f"{each.kind}s/{each.id}" not in listed]
    # What people and agents wrote comes before the lines that the hub wrote about them.
    results.sort(key=lambda each: (each.kind in ("event", "tool"), -each.seq))
    return page(
        "choices.html",
        room=room,
        colours=page_state.colours_of(act),
        names_projects=act.roster.spans_projects,
        typed=typed,
        is_path=holders.looks_like_path(typed),
        groups=groups,
        elsewhere=_elsewhere(others, typed, Choice("Office", "/office")) if typed else {},
        holders=held,
        results=results[:_RESULTS],
        complete=found.complete,
    )


async def _groups(act: Act, typed: str) -> dict[str, list[Choice]]:
    parts = [each for each in _PARTS if each.element != "draft" or at_least(act.tier, "guest")]
    has_playbooks = "playbook" in act.counters and at_least(act.tier, "member")
    parts += [Choice("Crews", "crews")] * ("crew" in act.counters)
    parts += [Choice("Playbooks", "playbooks")] * has_playbooks
    if await connectors.concerned(act, [act.me], await runners.all_of(act)):
        parts.append(Choice("Connectors", "connectors"))
    return {
        # With nothing typed, Enter goes to "Needs you".
        "Go to": [] if typed else parts,
        "Agents": [Choice(name, f"agents/{quote(name)}") for name in act.roster.agents],
        "Contract": [
            Choice(
                each.doc, f"contract/{quote(each.doc)}" if each.version else f"proposals/{each.proposals[0]}"
            )
            for each in await overview.documents(act)
        ],
        "Tasks": [
            Choice(f"#{task.id} {task.title}", f"tasks/{task.id}")
            for task in await overview.tasks_matching(act, typed.split(), _EACH)
        ],
        "Changes": [
            Choice(f"Change {change.id}: {change.title}", f"changes/{change.id}")
            for change in await overview.changes_matching(act, typed.split(), _EACH)
        ],
        "Crews": [
            Choice(f"Crew {each.id}: {each.title}", f"crews/{each.id}") for each in await crews.at_work(act)
        ],
        "Playbooks": [
            Choice(f"Playbook: {each.card.name}", f"playbooks/{each.id}")
            for each in (await cards.visible(act) if typed and has_playbooks else [])
            if each.card
        ],
        "Base branches": [
            Choice(f"Tests on {each.branch} in project {each.project}", f"base/{quote(each.project)}")
            for each in (await bases.all_of(act) if typed else [])
            if each.rules.configured
        ],
        "Actions": _actions(act) + (parts if typed else []),
        "Projects": [
            Choice(" · ".join(filter(None, [each.name, each.about, *each.stack, each.branch])), "projects")
            for each in (await projects.summaries(act) if typed else [])
        ],
    }


def _fits(choice: Choice, typed: str) -> bool:
    label = words.fold(choice.label)
    return all((words.fold(word).strip() or word) in label for word in typed.split())


async def _holders(act: Act, typed: str) -> holders.Holders | None:
    found = await holders.find(act, typed, _EACH)
    # Any phrase could be a file's name, but few are meant as one.
    if " " in typed or not holders.looks_like_path(typed):
        found.verdict = None
    return found if found.leases or found.verdict else None


def _actions(act: Act) -> list[Choice]:
    toggles = [
        Choice(f"{verb.title()} {agent.name}", operation=verb, agent=agent.name)
        for agent in act.roster.controlled_by(act.me)
        for verb in ["resume" if agent.paused else "pause"]
    ]
    return [
        each
        for each in _ACTIONS + toggles
        if each.operation is None or at_least(act.tier, operation_named(each.operation).people or "owner")
    ]


ROUTES = [office_choices, choices]
