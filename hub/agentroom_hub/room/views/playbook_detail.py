"""What the page shows of playbooks and their runs. Only members see them."""

from collections.abc import Collection
from contextlib import suppress

from msgspec import Struct

from agentroom_hub.protocol import playbook_cards
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import Hire, Runner
from agentroom_hub.protocol.playbook_cards import Card
from agentroom_hub.protocol.playbooks import ListPlaybooks, PlaybookRun, PlaybookStatus
from agentroom_hub.protocol.records import Agent, at_least
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.hiring import hires, runners
from agentroom_hub.room.playbooks import cards, runs
from agentroom_hub.room.views import hire_form, playbooks


class PlaybookList(Struct):
    playbooks: list[PlaybookStatus]
    # Those from whose conversation the caller can have one made.
    sources: list[Agent]


class PlaybookDetail(Struct):
    status: PlaybookStatus
    may_edit: bool
    # The saved one, or the draft's if that can be read.
    card: Card | None
    # The agent that it was made from, if that is still here.
    source: Hire | None
    # Where the caller can run it.
    machines: list[Runner]
    hosts: list[str]


class RunDetail(Struct):
    run: PlaybookRun
    hire: Hire | None
    may_edit_card: bool
    # What was allowed in this run, and the card still lacks.
    to_remember: list[str]


def _check_member(act: Act) -> None:
    if not at_least(act.tier, "member"):
        raise Refusal(Code.FORBIDDEN, "Only members and the owner can see playbooks.")


def _sources(act: Act, person: str, machines: list[Runner]) -> list[Agent]:
    usable = {each.id for each in machines if runners.is_open_to(act, each, person)}
    return [each for each in act.roster.agents.values() if each.runner in usable and not each.crew]


async def concerned(act: Act, people: Collection[str], machines: list[Runner]) -> set[str]:
    """Those who have a playbook or a draft to see, or an agent to make one from."""
    query = "SELECT DISTINCT CASE WHEN card IS NULL THEN person END FROM playbooks WHERE room = %(room)s"
    # None stands for a saved one, which every member sees.
    readers = set(await act.column(query)) if "playbook" in act.counters else set()
    return {name for name in people if readers & {None, name} or _sources(act, name, machines)}


async def of_all(act: Act) -> PlaybookList:
    _check_member(act)
    found = await playbooks.list_playbooks(act, ListPlaybooks())
    return PlaybookList(found.playbooks, _sources(act, act.me, await runners.all_of(act)))


async def of_playbook(act: Act, id: int) -> PlaybookDetail:
    _check_member(act)
    playbook = await cards.by_id(act, id)
    card = playbook.card
    with suppress(Refusal):
        card = card or playbook_cards.read(playbook.draft)
    machines = [each for each in await hire_form.usable_runners(act) if each.project == playbook.project]
    return PlaybookDetail(
        await playbooks.status(act, playbook),
        cards.may_edit(act, playbook),
        card,
        (await hires.all_of(act)).get(playbook.agent),
        machines,
        hire_form.ready_hosts(machines),
    )


async def of_run(act: Act, id: int) -> RunDetail:
    _check_member(act)
    run = await runs.by_id(act, id)
    playbook = await cards.by_id(act, run.playbook)
    return RunDetail(
        run,
        await runs.hire_of(act, run),
        cards.may_edit(act, playbook),
        [each for each in run.newly_allowed if each not in (playbook.card or run.card).allowed],
    )
