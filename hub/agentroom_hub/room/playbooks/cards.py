"""Drafting a playbook, saving its card, finding it and deleting it."""

import secrets

from agentroom_hub.protocol import events, limits, playbook_cards
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import HiresChanged
from agentroom_hub.protocol.hiring import OneAgent
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.playbook_cards import Card
from agentroom_hub.protocol.playbooks import DraftTaken, OfferDraft, OnePlaybook, Playbook, SavePlaybook
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import hires, seating
from agentroom_hub.room.playbooks import texts

_NO_REPLY = "The agent's reply had no card in it. Write one here, or delete this draft and ask again."


async def visible(act: Act) -> list[Playbook]:
    """Every saved one, and the caller's own drafts."""
    query = (
        "SELECT * FROM playbooks WHERE room = %(room)s AND (card IS NOT NULL OR person = %(me)s) ORDER BY id"
    )
    return await act.rows(Playbook, query, me=act.me)


async def by_id(act: Act, id: int) -> Playbook:
    found = await act.row(Playbook, "SELECT * FROM playbooks WHERE room = %(room)s AND id = %(id)s", id=id)
    if found is None or not (found.card or act.caller.kind == "hub" or found.person == act.me):
        raise Refusal(Code.NOT_FOUND, f"There is no playbook {id}.")
    return found


def _key(name: str) -> str:
    """As people type a name in a terminal, with hyphens for its spaces."""
    return fold(" ".join(name.replace("-", " ").replace("_", " ").split()))


async def named(act: Act, name: str) -> Playbook:
    if (digits := name.strip().removeprefix("#")).isdecimal() and len(digits) < 10:
        return await by_id(act, int(digits))
    saved = {_key(each.card.name): (each, each.card.name) for each in await visible(act) if each.card}
    if _key(name) not in saved:
        names = listed((inline(each) for _, each in saved.values()), 20) or "none yet"
        raise Refusal(
            Code.NOT_FOUND, f"No playbook is called {inline(name, 80)}. There are: {names}.", field="name"
        )
    return saved[_key(name)][0]


def may_edit(act: Act, playbook: Playbook) -> bool:
    return playbook.person == act.me or act.tier == "owner"


def check_editor(act: Act, playbook: Playbook) -> None:
    if not may_edit(act, playbook):
        raise Refusal(Code.FORBIDDEN, f"Only {playbook.person} or the owner can change that playbook.")


@handles(ops.MAKE_PLAYBOOK)
async def make_playbook(act: Act, given: OneAgent) -> gives.Created:
    hire, runner = await hires.steerable(act, given.agent)
    every, status = await visible(act), hire.status
    playbook = next((each for each in every if each.agent == hire.name and not each.card), None)
    is_busy = status.state in ("setting up", "working") or await hires.has_orders(act, hire)
    if playbook and not playbook.draft and is_busy:
        return gives.Created(playbook.id, summary=f"{hire.name} is drafting it already.")
    if act.roster.agents[hire.name].crew or hire.retired_by:
        raise Refusal(Code.CONFLICT, f"{hire.name} is {'being retired' if hire.retired_by else 'in a crew'}.")
    if not runner.online:
        raise Refusal(Code.OFFLINE, f"{runner.name} is offline. Run `agentroom up` there.")
    if status.state not in ("idle", "parked") or not (status.messages or status.tokens or status.seconds):
        now = (
            "has done nothing yet"
            if status.state in ("idle", "parked")
            else f"is not at rest ({status.state})"
        )
        raise Refusal(Code.CONFLICT, f"{hire.name} {now}. Ask when it has finished a job.")
    if playbook is None and len(every) >= limits.PLAYBOOKS:
        raise Refusal(Code.TOO_LARGE, f"A room holds at most {limits.PLAYBOOKS} playbooks.")
    playbook = playbook or Playbook(
        id=act.next_id("playbook"),
        key=secrets.token_hex(4),
        person=act.me,
        project=runner.project,
        agent=hire.name,
        host=hire.host,
        first_time=status.tally,
    )
    playbook.draft = ""
    act.put("playbooks", playbook)
    await hires.order(act, hire, "draft", f"[agentroom] {texts.for_draft()}")
    act.announce(HiresChanged())
    return gives.Created(
        playbook.id, summary=f"{hire.name} is drafting a playbook. Nothing is saved until you say so."
    )


@handles(ops.OFFER_DRAFT)
async def offer_draft(act: Act, given: OfferDraft) -> DraftTaken:
    hire = await seating.own_hire(act, given.key)
    query = """SELECT * FROM playbooks WHERE room = %(room)s AND agent = %(agent)s
               AND card IS NULL AND draft = '' ORDER BY id LIMIT 1"""
    if playbook := await act.row(Playbook, query, agent=hire.name):
        playbook.draft = given.text.strip() or _NO_REPLY
        act.put("playbooks", playbook)
        act.announce(HiresChanged())
    return DraftTaken(playbook)


@handles(ops.SAVE_PLAYBOOK)
async def save_playbook(act: Act, given: SavePlaybook) -> gives.Done:
    playbook, card = await by_id(act, given.id), playbook_cards.read(given.text)
    check_editor(act, playbook)
    if card != playbook.card:
        if given.version not in (None, playbook.version):
            raise Refusal(Code.STALE, "The playbook has been changed since you opened it. Open it again.")
        await store(act, playbook, card)
    return gives.Done(summary=f"Saved the playbook {inline(card.name)}.")


async def store(act: Act, playbook: Playbook, card: Card) -> None:
    # Reading it again holds a card that has grown to the limits of one that is typed.
    card = playbook_cards.read(playbook_cards.write(card))
    others = (each.card.name for each in await visible(act) if each.card and each.id != playbook.id)
    if card.name.removeprefix("#").isdecimal() or _key(card.name) in map(_key, others):
        raise Refusal(
            Code.NAME_TAKEN, f"The name {inline(card.name)} is taken, or is only a number.", field="text"
        )
    if act.me != playbook.person:
        # Machines accept commands under the key, some of them before their person puts them on the card.
        playbook.key = secrets.token_hex(4)
    playbook.card, playbook.draft, playbook.version = card, "", playbook.version + 1
    act.put("playbooks", playbook)
    act.emit(events.PlaybookSaved(playbook.id, card.name))


@handles(ops.DELETE_PLAYBOOK)
async def delete_playbook(act: Act, given: OnePlaybook) -> gives.Done:
    playbook = await named(act, given.name)
    check_editor(act, playbook)
    query = "SELECT id FROM playbook_runs WHERE room = %(room)s AND playbook = %(id)s AND ended_at IS NULL"
    if running := await act.column(query, id=playbook.id):
        raise Refusal(Code.CONFLICT, f"Run {listed(map(str, running))} has not ended. Cancel that first.")
    act.write("DELETE FROM playbooks WHERE room = %(room)s AND id = %(id)s", id=playbook.id)
    if playbook.card is None:
        act.announce(HiresChanged())
        return gives.Done(summary="Deleted the draft.")
    act.emit(events.PlaybookDeleted(playbook.id, playbook.card.name))
    return gives.Done(summary=f"Deleted the playbook {inline(playbook.card.name)}.")
