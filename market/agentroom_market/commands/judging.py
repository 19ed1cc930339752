"""The commands with which a poster judges a delivery."""

from agentroom_cli.errors import CommandError
from agentroom_cli.hub_api import HubAway
from agentroom_cli.terminal.output import AsJson, show
from agentroom_market.client import applying, deliveries, posted, sandbox, sealing
from agentroom_market.client.account import Account
from agentroom_market.client.deliveries import Received
from agentroom_market.client.parcels import BadParcel, Delivery
from agentroom_market.client.posted import Posted
from agentroom_market.commands import asking, texts
from agentroom_market.protocol import calls
from agentroom_market.protocol.records import ACCEPTED, DELIVERED, DELIVERY, Job, Offer


def _delivered(me: Account, id: int, *also: str) -> tuple[Job, Offer]:
    posted.check_poster(job := me.job(id))
    if (offer := job.offer(job.picked)) is None or job.state not in (DELIVERED, *also):
        raise CommandError(f"No delivery of job {id} waits for you.", texts.next_step(job))
    return job, offer


def _receive(me: Account, job: Job, offer: Offer) -> Received:
    (kept := Posted.of(job)).check_picked(offer)
    try:
        return deliveries.receive(kept, sealing.fetch(me, job, offer, DELIVERY, Delivery))
    except BadParcel as error:
        cure = f"`agentroom market reject {job.id} --reason TEXT` ends the job."
        raise BadParcel(f"The delivery cannot be used. {error}", cure) from None


def review(job: int, /, *, json: AsJson = False) -> None:
    """Save a delivery as a patch, and point out what to read twice."""
    me = Account.read()
    found, offer = _delivered(me, job, ACCEPTED)
    received = _receive(me, found, offer)
    ways = f"`agentroom market accept {job}` applies it, and `reject {job} --reason TEXT` costs nothing."
    lines = [
        f"{offer.helper}'s delivery:",
        *texts.changes(received),
        ways if found.state == DELIVERED else "",
    ]
    data = {"patch": str(received.patch), "files": received.changes, "warnings": received.warnings}
    show(data, "\n".join(filter(None, lines)), as_json=json)


def accept(job: int, /, *, no_apply: bool = False, json: AsJson = False) -> None:
    """Pay for a delivery, and apply it to your files without committing.

    Args:
        no_apply: Only pay and save the patch, as when it no longer fits your files.
    """
    me = asking.at_a_terminal()
    found, offer = _delivered(me, job, ACCEPTED)
    received = _receive(me, found, offer)
    if not no_apply and (trouble := applying.trouble(received)):
        raise CommandError(
            f"Nothing was done, since the patch does not fit your files as they are now ({trouble}).",
            f"Put your own changes aside, or give --no-apply and merge {received.patch} yourself.",
        )
    paying = f"Pay {offer.helper} {offer.quote:,} tokens" if found.state == DELIVERED else "It is paid. Go on"
    asking.confirm(
        texts.changes(received), paying + ("?" if no_apply else f", and apply it in {received.root}?")
    )
    _pay(me, found, offer, None if no_apply else received, as_json=json)


def _pay(me: Account, job: Job, offer: Offer, received: Received | None, *, as_json: bool) -> None:
    """It pays first. If applying is then cut short, `accept` can still do that, and pays nothing more."""
    try:
        paid = me.call(calls.ACCEPT, calls.OneOffer(job.id, offer.number))
    except HubAway as error:
        raise CommandError(
            f"Nothing was applied, and the payment may not have arrived. {error}",
            f"Then `agentroom market accept {job.id}` finishes it, and never pays twice.",
        ) from None
    lines = [f"✓ {texts.next_step(paid)}" if job.state == DELIVERED else "✓ Nothing more was paid."]
    if received and (trouble := applying.trouble(received)):
        lines.append(f"! It does not fit your files now ({trouble}). The patch is in {received.patch}")
        lines.append(f"Once you have put your changes aside, `agentroom market accept {job.id}` applies it.")
    elif received:
        try:
            applying.apply(received)
        except (CommandError, OSError) as error:
            raise CommandError(
                f"It is paid, but could not be applied. {error}",
                "`accept` tries again, and pays nothing more.",
            ) from None
        lines.append(f"✓ It is applied in {received.root}, and not committed.")
    show(paid, "\n".join(lines), as_json=as_json)


def reject(job: int, /, *, reason: str, json: AsJson = False) -> None:
    """Turn a delivery down. That costs nothing, and gives the helper any hidden tests.

    Args:
        reason: For the helper. It is not sealed, so the hub's operator can read it.
    """
    me = asking.at_a_terminal()
    found, offer = _delivered(me, job)
    given = calls.Reject(job, offer.number, reason)
    lines = [
        f"{offer.helper} gets nothing{' but the hidden tests' * bool(found.fingerprint)}, and both records "
        "show it."
    ]
    asking.confirm(lines, f"Reject the delivery of job {job}?")
    show(me.call(calls.REJECT, given), f"✓ Job {job} is rejected.", as_json=json)


def check(job: int, /, *, json: AsJson = False) -> None:
    """Run the hidden tests on a delivery, in a sandbox. A pass accepts it, and a failure rejects it."""
    me = asking.at_a_terminal()
    found, offer = _delivered(me, job)
    if (tests := (kept := Posted.of(found)).tests) is None:
        raise CommandError(f"Job {job} has no hidden tests.", f"Run `agentroom market review {job}`.")
    try:
        sandbox.check_available(tests)
        received = _receive(me, found, offer)
        terms = (
            f"A pass pays {offer.helper} {offer.quote:,} tokens and applies it. A failure gives them the "
            "tests."
        )
        if trouble := applying.trouble(received):
            terms += f"\n! It does not fit your files now ({trouble}), so a pass would only pay."
        asking.confirm([*texts.changes(received), terms], "Run the hidden tests?")
        outcome = sandbox.run(received.with_tests(tests), tests)
        # A delivery can end as a missing program does, so the commit without it must do so too.
        if outcome.lacks_program and deliveries.try_without(received.root, kept.commit, tests).lacks_program:
            raise sandbox.CannotRun(sandbox.LACKS_PROGRAM, outcome.output[-500:])
    except sandbox.CannotRun as error:
        raise CommandError(
            str(error), f"The delivery is neither accepted nor rejected. {texts.next_step(found)}"
        ) from None
    asking.tell(outcome.output, outcome.failure or "✓ The hidden tests pass.")
    if outcome.failure:
        rejected = me.call(calls.REJECT, calls.Reject(job, offer.number, outcome.failure))
        show(rejected, f"Job {job} is rejected, and {offer.helper} can now read the tests.", as_json=json)
    else:
        _pay(me, found, offer, received, as_json=json)
