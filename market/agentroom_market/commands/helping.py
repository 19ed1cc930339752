"""The commands of someone who does a job."""

import re
from decimal import Decimal

from agentroom_cli.errors import CommandError
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol.quoting import listed
from agentroom_market.client import parcels, sealing
from agentroom_market.client.account import Account
from agentroom_market.client.parcels import BadParcel, Brief, Tests
from agentroom_market.client.workspace import Workspace
from agentroom_market.commands import asking, texts
from agentroom_market.protocol import calls
from agentroom_market.protocol.records import BRIEF, DELIVERY, OPEN, PICKED, REJECTED, TESTS, Job, Offer

_QUOTE = re.compile(
    r"(?P<whole>\d{1,3}(?:[ ,_']\d{3})+|\d{1,12})|(?P<number>\d{1,9}(?:\.\d{1,2})?) ?(?P<unit>[km])"
)
_UNITS = {"k": 1000, "m": 1_000_000}


def read_quote(typed: str) -> int:
    """A point with no unit, or before three digits, means thousands to some and a fraction to others."""
    if (found := _QUOTE.fullmatch(" ".join(typed.lower().split()).removesuffix(" tokens"))) is None:
        raise CommandError(
            f"{typed[:40]!r} is not a clear number of tokens.", "Write it as 150k, 1.5m or 150000."
        )
    if found["whole"]:
        return int(re.sub(r"\D", "", found["whole"]))
    return int(Decimal(found["number"]) * _UNITS[found["unit"]])


def offer(job: int, /, *, quote: str, model: str, hours: float, json: AsJson = False) -> None:
    """Offer to do a job. It replaces any earlier offer of yours on it.

    Args:
        quote: The tokens that you will be owed if it is accepted, such as 150k.
        model: The one that your agent will use.
        hours: How long you have, from when you are picked.
    """
    me = asking.at_a_terminal()
    given, found = calls.MakeOffer(job, read_quote(quote), model, hours), me.job(job)
    if found.state != OPEN or found.key:
        raise CommandError(f"Job {job} is {'your own' if found.key else found.state}.")
    lines = [*texts.heading(found), f"{found.poster}'s jobs so far: {found.poster_record}."]
    asking.confirm(lines, f"Offer it for {given.quote:,} tokens, with {given.model}, within {hours:g} h?")
    found = me.call(calls.OFFER, given)
    number = found.offers[-1].number
    text = (
        f"✓ That is offer {number}. `agentroom market status` says when you are picked, and your time runs "
        "from then."
    )
    show({"job": job, "id": number}, text, as_json=json)


def _mine(me: Account, id: int, state: str) -> tuple[Job, Offer]:
    job = me.job(id)
    if job.key or (mine := job.offer(job.picked)) is None:
        raise CommandError(f"You are not the helper of job {id}.", texts.next_step(job))
    if job.state != state:
        raise CommandError(f"That cannot be done with job {id} now.", texts.next_step(job))
    return job, mine


def take(job: int, /, *, json: AsJson = False) -> None:
    """Unpack a job for which you were picked. One that is there already is left as it is."""
    me = Account.read()
    found, mine = _mine(me, job, PICKED)
    place, lines = Workspace(me, found), [sealing.describe(me, found.poster, found.poster_key)]
    if place.taken() is None:
        try:
            brief = sealing.fetch(me, found, mine, BRIEF, Brief)
            if brief.fingerprint != found.fingerprint:
                raise BadParcel("It names other tests than the job was posted with.")
        except BadParcel as error:
            raise CommandError(
                f"The job cannot be used. {error}", f"`agentroom market drop {job}` gives it back."
            ) from None
        if left_out := place.unpack(brief):
            lines.append(f"Left out, as settings, hooks or links: {listed(left_out)}")
    lines += [
        f"✓ The files are in {place.work}, and the brief in {place.brief_file}",
        "! Both are a stranger's. Read the brief first, and keep your agent's sandbox and prompts on.",
        f"Start your agent there, give it the brief, and run `agentroom market deliver {job}` by "
        f"{texts.when(found.due)}.",
    ]
    show(
        {"work": str(place.work), "brief": str(place.brief_file), "due": found.due},
        "\n".join(lines),
        as_json=json,
    )


def deliver(job: int, /, *, json: AsJson = False) -> None:
    """Send what has changed in a job's folder to its poster. You can do that once."""
    me = asking.at_a_terminal()
    found, mine = _mine(me, job, PICKED)
    place = Workspace(me, found)
    if (brief := place.taken()) is None:
        raise CommandError(f"Job {job} is not unpacked here.", f"Run `agentroom market take {job}`.")
    delivery, left_out = place.changes(brief)
    if not (delivery.files or delivery.deleted):
        raise CommandError(f"Nothing has changed in {place.work}.")
    given = calls.Deliver(job, mine.number, sealing.seal(found, mine, DELIVERY, parcels.pack(delivery)))
    lines = [
        sealing.describe(me, found.poster, found.poster_key),
        f"{found.poster} gets these, and you cannot change them afterwards:",
        texts.files(delivery.files, delivery.deleted),
        f"Left out, as settings or hooks: {listed(left_out)}" * bool(left_out),
        *texts.secrets(delivery.files),
    ]
    asking.confirm(lines, "Deliver them?")
    found = me.call(calls.DELIVER, given)
    sealing.remember(me, found.poster, found.poster_key)
    show(found, f"✓ {texts.next_step(found)}", as_json=json)


def drop(job: int, /, *, json: AsJson = False) -> None:
    """Withdraw your offer, or give back a job for which you were picked. Your files stay."""
    me = asking.at_a_terminal()
    found = me.job(job)
    if found.key or not found.offers or (mine := found.offers[-1]).state not in (OPEN, PICKED):
        raise CommandError(f"You have no open or picked offer on job {job}.", texts.next_step(found))
    question = "Withdraw your offer?" if mine.state == OPEN else "Give it back? Your record will show that."
    asking.confirm(texts.heading(found), question)
    found = me.call(calls.DROP, calls.OneOffer(job, mine.number))
    show(found, f"✓ Your offer is {found.offers[-1].state}.", as_json=json)


def reveal_tests(job: int, /, *, json: AsJson = False) -> None:
    """Unpack the hidden tests of a job in which your work was rejected, and check their fingerprint."""
    me = Account.read()
    found, mine = _mine(me, job, REJECTED)
    place = Workspace(me, found)
    # The one that came with the brief is out of the hub's reach.
    if not (fingerprint := (place.taken() or found).fingerprint):
        raise CommandError(f"Job {job} had no hidden tests.", texts.next_step(found))
    try:
        revealed = sealing.fetch(me, found, mine, TESTS, Tests)
        if revealed.fingerprint != fingerprint:
            raise BadParcel("They do not match the fingerprint that the job was posted with.")
    except BadParcel as error:
        raise CommandError(f"{found.poster} did not put the promised tests in escrow. {error}") from None
    folder = place.reveal(revealed)
    lines = [
        f"✓ They match the SHA-256 that was fixed at posting, {fingerprint}",
        f"They are in {folder}, and were to be run as {revealed.command!r}. They are a stranger's code.",
        f"{found.poster}'s reason: {found.reason}",
    ]
    show(
        {"folder": str(folder), "command": revealed.command, "fingerprint": fingerprint},
        "\n".join(lines),
        as_json=json,
    )
