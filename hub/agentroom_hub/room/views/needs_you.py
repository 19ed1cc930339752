"""The "Needs you" panel: each person's queue of things to decide or read. Blockers come first."""

from collections import Counter
from collections.abc import Collection
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.consults import Consult
from agentroom_hub.protocol.crews import CrewStatus
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import NeedsChanged
from agentroom_hub.protocol.hiring import STUCK, HireStatus
from agentroom_hub.protocol.playbooks import PlaybookRun
from agentroom_hub.protocol.quoting import shorten
from agentroom_hub.protocol.records import Access, Agent, Decision, Message, Proposal, at_least
from agentroom_hub.room import consults
from agentroom_hub.room.contract import decisions, documents
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import hires, runners
from agentroom_hub.room.members import waiting_room
from agentroom_hub.room.members.waiting_room import Applicant
from agentroom_hub.room.playbooks import runs
from agentroom_hub.room.projects import file_access
from agentroom_hub.room.talk import approvals, messages
from agentroom_hub.room.talk.approvals import Approval
from agentroom_hub.room.views import crews, landing, landing_needs
from agentroom_hub.room.views.crews import CrewNeed, PlanToReview, StoppedCrew, TroubledCrew
from agentroom_hub.room.views.landing import Landing
from agentroom_hub.room.views.landing_needs import LandingNeed
from agentroom_hub.room.work import waits
from agentroom_hub.room.work.waits import Waiter

# The most items of one kind in a queue. Later ones appear as these are dealt with.
EACH_KIND = 20


class Stuck(Struct):
    """An agent that waits at a prompt in its terminal, or has stalled."""

    agent: str
    doing: str


class StuckHire(Struct):
    """A hired agent that has failed, is signed out or has reached a usage limit."""

    agent: Agent
    status: HireStatus


Need = (
    Approval
    | Stuck
    | StuckHire
    | Waiter
    | Applicant
    | Access
    | Proposal
    | Decision
    | Consult
    | Message
    | CrewNeed
    | PlaybookRun
    | LandingNeed
)


class _Unread(Struct):
    person: str
    message: Message


async def queues(
    act: Act, people: Collection[str], state: Landing, at_work: list[CrewStatus]
) -> dict[str, list[Need]]:
    """For many people at once, since every change in a room asks this for all who have it open."""
    found: dict[str, list[Need]] = {name: [] for name in people if name in act.roster.people}
    prompting = set()
    for person in found.keys() & await act.column("SELECT person FROM approvals WHERE room = %(room)s"):
        for approval in await approvals.waiting(act, person):
            found[person].append(approval)
            prompting.add(approval.agent)
    for stuck in await act.rows(
        Stuck,
        """SELECT name AS agent, doing FROM presence JOIN agents USING (room, name)
           WHERE room = %(room)s AND online AND turn = 'needs_you' AND NOT paused ORDER BY name""",
    ):
        person = act.roster.agents[stuck.agent].person
        if person in found and stuck.agent not in prompting:
            found[person].append(stuck)
    stuck_hires = []
    for hire in (await hires.all_of(act)).values():
        agent = act.roster.agents[hire.name]
        if hire.status.state in STUCK and not hire.retired_by and agent.person in found:
            found[agent.person].append(StuckHire(agent, hire.status))
            stuck_hires.append(agent)
    proposals = await act.rows(
        Proposal,
        f"SELECT {documents.PROPOSAL} FROM proposals WHERE room = %(room)s AND status = 'open' "
        "ORDER BY id LIMIT %(limit)s",
        limit=EACH_KIND,
    )
    proposals = [each for each in proposals if not crews.is_part_of_a_plan(each, at_work)]
    undecided = await decisions.log(act, "proposed", EACH_KIND)
    plans = await consults.undecided(act, EACH_KIND) if "consult" in act.counters else []
    asked = (
        [each for each in await file_access.asked_or_granted(act) if each.status == "asked"] if found else []
    )
    waiters = await waits.long_ones(act) if "wait" in act.counters else []
    for person, queue in found.items():
        tier = act.roster.people[person].tier
        theirs = {agent.name for agent in act.roster.controlled_by(person)} if waiters else set()
        queue += [each for each in waiters if each.holder in theirs][:EACH_KIND]
        queue += await waiting_room.waiting(act) if tier == "owner" else []
        queue += [each for each in asked if act.roster.agents[each.keeper].person == person][:EACH_KIND]
        queue += [*proposals, *undecided, *plans] if at_least(tier, "member") else []
    counts = Counter[tuple[str, type]]()
    waiting_runs = await _waiting_runs(act)
    for person, need in (
        *crews.needs(act, at_work, stuck_hires),
        *((each.person, each) for each in waiting_runs),
        *await landing_needs.find(act, state),
    ):
        counts[person, type(need)] += 1
        if person in found and counts[person, type(need)] <= EACH_KIND:
            found[person].append(need)
    for unread in await _unread(act, list(found)):
        found[unread.person].append(unread.message)
    return found


async def _waiting_runs(act: Act) -> list[PlaybookRun]:
    found = []
    for run in await runs.open_ones(act):
        if run.stage in ("review", "stuck"):
            found.append(run)
        elif (agent := act.roster.agents.get(run.agent)) and agent.runner:
            runner = await runners.by_id(act, agent.runner)
            if not runner.online:
                note = f"{runner.name} is offline. Run `agentroom up` there."
                found.append(replace(run, stage="stuck", note=note))
    return found


async def _unread(act: Act, people: list[str]) -> list[_Unread]:
    """Messages that their addressee has neither answered nor dismissed, the newest first."""
    return await act.rows(
        _Unread,
        """SELECT person, to_json(m) AS message FROM (
               SELECT room, id, person, row_number() OVER (PARTITION BY person ORDER BY id DESC) AS place
               FROM messages m, unnest("to") AS person
               WHERE room = %(room)s AND "to" && %(people)s::text[] AND NOT notice
                 AND NOT "to" <@ dismissed_by
                 AND person = ANY(%(people)s) AND person <> ALL(dismissed_by)
                 AND NOT EXISTS (SELECT FROM messages WHERE room = m.room AND reply_to = m.id AND by = person)
           ) unread JOIN messages m USING (room, id) WHERE place <= %(limit)s ORDER BY place""",
        people=people,
        limit=EACH_KIND,
    )


@handles(ops.LIST_NEEDS)
async def list_needs(act: Act, _: takes.Nothing) -> gives.Needs:
    page = f"{act.address}/room/{act.room.id}"
    found = await queues(act, [act.me], await landing.read(act), await crews.at_work(act))
    described = map(_describe, found[act.me])
    return gives.Needs([gives.Need(kind, shorten(text, 300), page + path) for kind, text, path in described])


def _describe(need: Need) -> tuple[str, str, str]:
    """Its kind, what it is about, and its place under the room's address."""
    match need:
        case Approval():
            # Only a browser is shown the command, since it may hold a secret and agents can read a seat.
            wish = f"wants to use {need.tool}" if need.choices is None else "has a question"
            return "approval", f"{need.agent} {wish}", ""
        case Stuck():
            return "agent", f"{need.agent} waits for you", f"/agents/{quote(need.agent)}"
        case StuckHire(agent=agent, status=status):
            return "agent", f"{agent.name}: {status.state}. {status.detail}", f"/agents/{quote(agent.name)}"
        case Waiter():
            return "wait", f"{need.agent} waits for files that {need.holder} holds", "/leases"
        case Applicant():
            return "applicant", f"{need.name} is in the waiting room", ""
        case Access():
            return "access", f"{need.asker} asks to read {need.path}", "/projects"
        case Proposal():
            return "proposal", f"{need.author} on {need.doc}: {need.reason}", f"/proposals/{need.id}"
        case Decision():
            return "decision", f"{need.by} recorded: {need.what}", f"/decisions/{need.id}"
        case Consult():
            return "consult", f"Advisors have a plan for: {need.task}", f"/consults/{need.id}"
        case Message():
            return "message", f"{need.by}: {need.text}", f"/messages/{need.id}"
        case PlaybookRun(card=card, stage=stage):
            news = "waits for your review" if stage == "review" else "is stuck"
            return "run", f"Run {need.id} of {card.name} {news}: {need.note}", f"/runs/{need.id}"
        case PlanToReview() | StoppedCrew() | TroubledCrew():
            return crews.describe(need)
        case _:
            return landing_needs.describe(need)


@handles(ops.DISMISS)
async def dismiss(act: Act, given: takes.ById) -> gives.Done:
    if act.me not in (await messages.by_id(act, given.id)).to:
        raise Refusal(Code.FORBIDDEN, f"Message {given.id} is not addressed to you.")
    act.write(
        "UPDATE messages SET dismissed_by = array_append(array_remove(dismissed_by, %(me)s), %(me)s) "
        "WHERE room = %(room)s AND id = %(id)s",
        me=act.me,
        id=given.id,
    )
    act.announce(NeedsChanged(act.me))
    return gives.Done(summary="Dismissed.")
