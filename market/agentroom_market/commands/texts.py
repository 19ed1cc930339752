"""How the commands put jobs, offers and files into words."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from agentroom_cli.terminal.output import table
from agentroom_market.client import warnings
from agentroom_market.client.deliveries import Received
from agentroom_market.client.parcels import File
from agentroom_market.protocol import limits
from agentroom_market.protocol.records import (
    ACCEPTED,
    DELIVERED,
    OPEN,
    PICKED,
    REJECTED,
    Job,
    Listing,
    Offer,
    Standing,
)


def when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%a %d %b, %H:%M}" if moment else ""


def terms(offer: Offer) -> str:
    return f"{offer.quote:,} tokens, with {offer.model}, within {offer.hours:g} h"


def heading(job: Listing) -> list[str]:
    poster = job.poster + f", whom you owe {job.owed:,}" * bool(job.owed)
    facts = [poster, job.size, *(["hidden tests"] if job.fingerprint else []), *job.tags]
    return [f"{job.id}. {job.title}", f"   {job.summary}", f"   {' · '.join(facts)}"]


def whole(job: Job) -> str:
    lines = [*heading(job), f"{job.poster}'s jobs so far: {job.poster_record}."]
    lines += [f"The SHA-256 of its tests: {job.fingerprint}"] if job.fingerprint else []
    rows = [
        [f"Offer {each.number}", each.helper, terms(each), each.state, f"({each.record})"]
        for each in job.offers
    ]
    return "\n".join(filter(None, [*lines, table(rows), next_step(job)]))


def next_step(job: Job) -> str:
    """Where it stands for the caller, and what they can do."""
    run, offer, due = f"`agentroom market {{}} {job.id}{{}}`".format, job.offer(job.picked), when(job.due)
    if job.state == OPEN and job.key:
        count = sum(each.state == OPEN for each in job.offers)
        return (
            f"Open offers: {count}. {run('pick', ' OFFER')} takes one."
            if count
            else "It has no open offer yet."
        )
    if job.state == OPEN:
        return f"It is open. Your offer is {job.offers[-1].state}." if job.offers else "It is open."
    if offer is None:
        return f"It is {job.state}."
    revealing = f"{run('tests', '')} shows the tests." * bool(job.fingerprint)
    judge = run("check" if job.fingerprint else "review", "")
    steps = {
        (PICKED, True): f"{offer.helper} has until {due}.",
        (PICKED, False): f"It is yours until {due}. Run {run('take', '')}, and then {run('deliver', '')}.",
        (DELIVERED, True): f"{offer.helper} has delivered. Run {judge} by {due}, or it is paid.",
        (DELIVERED, False): f"It is delivered. Unless {job.poster} answers by {due}, it is accepted.",
        (ACCEPTED, True): f"It is accepted, and you paid {offer.helper} {offer.quote:,}. {job.reason}",
        (ACCEPTED, False): f"It is accepted, and {job.poster} paid you {offer.quote:,}. {job.reason}",
        (REJECTED, True): f"You rejected it: {job.reason}",
        (REJECTED, False): f"It is rejected: {job.reason} {revealing}",
    }
    return steps.get((job.state, bool(job.key)), f"It is {job.state}.").strip()


def balance(standing: Standing) -> Iterator[str]:
    reserved = f" {standing.reserved:,} are set aside for picked quotes." * bool(standing.reserved)
    spending = f"You can spend {standing.available:,}."
    yield f"{standing.name}'s balance is {standing.balance:,} tokens.{reserved} {spending}"
    for name, tokens in standing.with_others.items():
        yield f"- You owe {name} {-tokens:,}." if tokens < 0 else f"- {name} owes you {tokens:,}."


def jobs_of(standing: Standing) -> Iterator[str]:
    yield from (f"- Job {job.id}, {job.title!r}: {next_step(job)}" for job in standing.jobs)
    if len(standing.jobs) == limits.JOBS_LISTED:
        yield "Any older jobs that wait for nobody are left out."


def files(found: Mapping[str, File], deleted: Iterable[str] = ()) -> str:
    rows = [[path, f"{len(file.content):,} bytes"] for path, file in sorted(found.items())]
    return "\n".join(
        f"  {line}" for line in table([*rows, *([path, "deleted"] for path in deleted)]).splitlines()
    )


def secrets(found: Mapping[str, File]) -> list[str]:
    return [f"! {each}" for each in warnings.secrets_in(found)]


def changes(received: Received) -> list[str]:
    rows = [
        [
            f"{each.old_path} → {each.path}" if each.old_path else each.path,
            each.status,
            f"+{each.added} -{each.removed}",
        ]
        for each in received.changes
    ]
    lines = [f"  {line}" for line in table(rows).splitlines()] or ["  It changes nothing."]
    twice = [f"! {path!r} {'; '.join(remarks)}." for path, remarks in received.warnings.items()]
    return [*lines, *(["Read twice:", *twice] if twice else []), f"The patch is in {received.patch}"]
