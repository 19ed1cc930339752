"""Ctrl K: the agents, tasks, documents and actions that fit what has been typed, then search hits."""

from typing import NamedTuple
from urllib.parse import quote

from litestar import Response, get
from litestar.params import FromPath

from agentroom_hub.api.request_context import AnyRequest
from agentroom_hub.protocol.operations import operation_named
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import at_least
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.views import overview, search
from agentroom_web import browsers, forms
from agentroom_web.rendering import page
from agentroom_web.views import ViewParams

_EACH = 6


class Choice(NamedTuple):
    """Goes to a view if it has a path, and otherwise performs its operation."""

    label: str
    path: str | None = None
    operation: str | None = None
    agent: str = ""


_ACTIONS = [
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


@get("/room/{room:str}/choices")
async def choices(request: AnyRequest, room: FromPath[str]) -> Response[str]:
    typed = forms.arguments_from({"q": request.query_params.get("q", "")}, ViewParams).q.strip()
    async with browsers.seated_in(request, room) as act:
        hits = await search.find(act, typed, _EACH) if typed else []
        groups = {
            "Agents": [Choice(name, f"agents/{quote(name)}") for name in act.roster.agents],
            "Contract": [
                Choice(
                    each.doc,
                    f"contract/{quote(each.doc)}" if each.version else f"proposals/{each.proposals[0]}",
                )
                for each in await overview.documents(act)
            ],
            "Tasks": [
                Choice(f"#{task.id} {task.title}", f"tasks/{task.id}")
                for task in await overview.tasks_matching(act, typed.split(), _EACH)
            ],
            "Actions": _actions(act),
        }
    words = fold(typed).split()
    fitting = {
        heading: [each for each in group if all(word in fold(each.label) for word in words)][:_EACH]
        for heading, group in groups.items()
    }
    listed = {each.path for each in fitting["Tasks"]}
    hits = [hit for hit in hits if f"{hit.kind}s/{hit.id}" not in listed]
    return page("choices.html", room=room, groups=fitting, hits=hits, typed=typed)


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
