"""The "Needs you" items that come of landing, and whom each is for."""

from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import quote

from msgspec import Struct

from agentroom_hub.protocol.changes import APPROVED, BaseBranch, Change
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.landing import access
from agentroom_hub.room.views.landing import AskedCommands, Landing, Progress

# A pull request has a reason to wait for as long as its checks run, and that needs nobody.
_TIME_FOR_CHECKS = timedelta(minutes=30)


class ChangeToReview(Struct):
    progress: Progress


class ChangeWithoutRunner(Struct):
    """It is approved, and no runner that is online will take it."""

    change: Change
    # The reader's runner would take it as it is, if that were online. Otherwise they must approve it.
    only_offline: bool


class ReturnedChange(Struct):
    """It has come back, and no agent is there to mend it."""

    change: Change


class StuckChange(Struct):
    change: Change


class RedBase(Struct):
    base: BaseBranch


LandingNeed = AskedCommands | RedBase | ChangeToReview | ChangeWithoutRunner | ReturnedChange | StuckChange


async def find(act: Act, landing: Landing) -> list[tuple[str, LandingNeed]]:
    """Each with the person whom it is for."""
    online = {each.id for each in landing.machines if each.online}
    readers = {project: access.readers(act, project, landing.machines) for project in landing.bases}
    found: list[tuple[str, LandingNeed]] = [
        (each.person, each) for each in landing.asked if each.runner_id in online
    ]
    for base in landing.bases.values():
        found += [(person, RedBase(base)) for person in readers[base.project] if base.is_red]
    taken_over = await _held_tasks(act, [each for each in landing.open_changes if each.stage == "returned"])
    for change in landing.open_changes:
        # A crew sees to its own reviews and returns, and says so if it cannot.
        if change.crew and change.stage not in APPROVED and not _asks_person(landing, change):
            continue
        if change.stage == "review" and not change.reviewer:
            need = ChangeToReview(landing.progress(change))
            found += [(person, need) for person in readers[change.project]]
        elif change.stage in APPROVED:
            found += _of_approved(act, landing, change)
        elif change.stage == "returned" and not (
            change.author in act.roster.agents or change.task in taken_over
        ):
            found.append((_answerable_for(act, change), ReturnedChange(change)))
    return found


def _asks_person(landing: Landing, change: Change) -> bool:
    return change.stage == "review" and change.needs_person(landing.base_of(change).rules)


def _of_approved(act: Act, landing: Landing, change: Change) -> Iterator[tuple[str, LandingNeed]]:
    takers = landing.takers(change)
    if not any(each.online for each in takers):
        for person in {each.person for each in landing.runners_with(change)}:
            yield person, ChangeWithoutRunner(change, any(each.person == person for each in takers))
    elif change.stage == "queued" and change.reason:
        by_pull_request = landing.base_of(change).rules.land == "pull-request"
        if not by_pull_request or act.now - change.moved_at > _TIME_FOR_CHECKS:
            yield _answerable_for(act, change), StuckChange(change)


def _answerable_for(act: Act, change: Change) -> str:
    """Its person, or the owner once that person has left."""
    return change.person if change.person in act.roster.people else act.roster.owner.name


async def _held_tasks(act: Act, among: list[Change]) -> list[int]:
    if not (ids := [each.task for each in among if each.task]):
        return []
    query = "SELECT id FROM tasks WHERE room = %(room)s AND id = ANY(%(ids)s) AND holder IS NOT NULL"
    return await act.column(query, ids=ids)


def describe(need: LandingNeed) -> tuple[str, str, str]:
    """Its kind, what it is about, and its place under the room's address."""
    match need:
        case AskedCommands():
            # As with a permission prompt, only a browser is shown the commands.
            return "commands", f"{need.machine} asks you to accept the commands of agentroom.toml", ""
        case RedBase(base=base):
            return "base", f"Tests fail on {base.branch}", f"/base/{quote(base.project)}"
        case ChangeToReview(progress=Progress(change=change)):
            news = f"by {change.author} waits for a review"
        case ChangeWithoutRunner(change=change):
            news = "waits for your runner" if need.only_offline else "needs your approval to be tested"
        case ReturnedChange(change=change):
            news = "has come back"
        case StuckChange(change=change):
            news = "is stuck in the queue"
    return "change", f"Change {change.id} {news}: {change.title}", f"/changes/{change.id}"
