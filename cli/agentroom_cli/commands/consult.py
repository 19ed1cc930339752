"""`agentroom consult`."""

import sys
from pathlib import Path

from agentroom_cli.git.clone import Clone, working_tree
from agentroom_cli.identity.agents import seated
from agentroom_cli.identity.select import named_or_serving, only_agent
from agentroom_cli.terminal.output import AsJson, show

_EXIT = {"failed": 1, "cancelled": 130}


def consult(
    *,
    task: str,
    profile: str | None = None,
    profiles: Path | None = None,
    pattern: str | None = None,
    force: bool = False,
    share: bool = False,
    name: str | None = None,
    json: AsJson = False,
) -> None:
    """
    Args:
        task: What you are about to do, with all that the advisors need to know.
        profile: plan (the default), quick, debug, review, or one of your own.
        profiles: A file of profiles to use in place of ~/.agentroom/profiles.toml.
        pattern: draft_review_revise, parallel_opinion or deliberation, in place of the profile's.
        force: Call the panel even for a simple task.
        share: Show the panel's talk, which may quote your code, on the room's page.
        name: The agent that it is for, where the clone has several.
    """
    from agentroom_cli.consult import run
    from agentroom_cli.consult.progress import TerminalProgress

    root = Clone.around(Path()).root
    agents = seated(named_or_serving(name))
    if agents and (share or len({agent.config.room for agent in agents}) > 1):
        agents = [only_agent(agents, name)]
    request = run.ConsultRequest(
        # Arguments that are not UTF-8 hold surrogates, which nothing further on can write.
        task=task.encode(errors="replace").decode(),
        root=root,
        tree=working_tree(Path()),
        callers=[agent.config for agent in agents],
        profile=profile,
        profiles=profiles,
        pattern=pattern,
        force=force,
        share=share,
    )
    with TerminalProgress() as progress:
        result = run.consult(request, [progress], lambda _: progress.console.print("The panel is sitting."))
    show(result, result.brief(), as_json=json)
    sys.exit(_EXIT.get(result.status, 0))
