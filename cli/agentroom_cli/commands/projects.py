"""`agentroom projects` and `agentroom baseline`."""

from agentroom_cli import hub_api
from agentroom_cli.commands.person import USUAL, Options
from agentroom_cli.identity.select import one_rooms_agents
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import telling


def projects(*, options: Options = USUAL) -> None:
    found = options.call(ops.LIST_PROJECTS, takes.Nothing())
    text = (
        "\n".join(map(telling.tell_project, found.projects)) or "No agent has joined, so there is no project."
    )
    show(found, text, as_json=options.json)


def baseline(*, name: str | None = None, json: AsJson = False) -> None:
    """
    Args:
        name: An agent of this clone, where it has several in different rooms.
    """
    configs = [agent.config for agent in one_rooms_agents(name)]
    done = [hub_api.call(config.hub, config.token, ops.SET_BASELINE, takes.Nothing()) for config in configs][
        -1
    ]
    show(done, f"{done.summary}\n`agentroom status` and the briefing now say what changes.", as_json=json)
