"""Playbooks as people see them, each with its latest runs."""

from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import playbook_cards
from agentroom_hub.protocol.playbooks import ListPlaybooks, Playbook, PlaybookRun, Playbooks, PlaybookStatus
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.playbooks import cards

_RUNS_OF_ONE = 20
_RUNS_IN_A_LIST = 1


async def status(act: Act, playbook: Playbook, most_runs: int = _RUNS_OF_ONE) -> PlaybookStatus:
    """With its open runs, its latest ones, and the latest that has finished."""
    found = await act.rows(
        PlaybookRun,
        """SELECT * FROM playbook_runs WHERE room = %(room)s AND playbook = %(id)s AND (
               ended_at IS NULL
               OR id IN (SELECT id FROM playbook_runs WHERE room = %(room)s AND playbook = %(id)s
                         ORDER BY id DESC LIMIT %(limit)s)
               OR id = (SELECT max(id) FROM playbook_runs WHERE room = %(room)s AND playbook = %(id)s
                        AND stage = 'finished'))
           ORDER BY id DESC""",
        id=playbook.id,
        limit=most_runs,
    )
    text = playbook_cards.write(playbook.card) if playbook.card else playbook.draft
    return PlaybookStatus(
        playbook, text, found, next((each for each in found if each.stage == "finished"), None)
    )


@handles(ops.LIST_PLAYBOOKS)
async def list_playbooks(act: Act, given: ListPlaybooks) -> Playbooks:
    if given.name is not None:
        return Playbooks([await status(act, await cards.named(act, given.name))])
    return Playbooks([await status(act, each, _RUNS_IN_A_LIST) for each in await cards.visible(act)])
