"""The commands with which a poster puts up a job, gives it to a helper, or takes it back."""

import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import working_tree
from agentroom_cli.git.process import git
from agentroom_cli.hub_api import HubAway
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol import fields
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import listed
from agentroom_market.client import deliveries, parcels, posted, sandbox, sealing
from agentroom_market.client.account import Account
from agentroom_market.client.parcels import Tests
from agentroom_market.client.posted import Posted
from agentroom_market.commands import asking, texts
from agentroom_market.protocol import calls, limits
from agentroom_market.protocol.records import BRIEF, DELIVERED, OPEN, PICKED, TESTS

_TRIAL_LINES = 40


def post(
    *paths: Path,
    title: str,
    summary: str,
    brief: Path,
    tags: list[str] | None = None,
    tests: Path | None = None,
    test_command: str = "",
    image: str = "",
    test_minutes: Annotated[
        float, Parameter(validator=validators.Number(gt=0, lte=limits.TEST_MINUTES))
    ] = 10,
    test_mib: Annotated[int, Parameter(validator=validators.Number(gte=64, lte=limits.TEST_MIB))] = 2048,
    json: AsJson = False,
) -> None:
    """Put up a job. Nothing but its title, summary, tags and size is sent until you pick a helper.

    Args:
        paths: The files and folders that the helper gets, as they are committed.
        brief: A file that says what is to be done. Only the helper reads it.
        tags: Such as python,api.
        tests: A folder of hidden tests, within the repository. It need not be committed.
        test_command: A shell line that runs them from the repository's root, with no network.
        image: A Docker image to run them in. Without it, bubblewrap with this machine's /usr.
        test_minutes: Their limit of time.
        test_mib: Their limit of memory.
    """
    me, root, command, image = (
        asking.at_a_terminal(),
        working_tree(Path()),
        test_command.strip(),
        image.strip(),
    )
    if not paths:
        raise CommandError("Name the files or folders that the helper needs.")
    if bool(tests) != bool(command) or (image and not tests):
        raise CommandError("--tests and --test-command go together, and --image needs both.")
    hidden = posted.gather_tests(root, tests, command, image, test_minutes, test_mib) if tests else None
    job, left_out = posted.gather(root, list(paths), _read_brief(brief), hidden)
    given = calls.PostJob(
        key=job.key,
        title=title,
        summary=summary,
        tags=[tag for each in tags or [] for tag in re.findall(r"[^\s,;]+", each)],
        files=len(job.brief.files),
        bytes=len(job.brief.text.encode()) + sum(len(each.content) for each in job.brief.files.values()),
        fingerprint=job.brief.fingerprint,
    )
    public = {"The summary": parcels.File(parcels.PLAIN, f"{given.title}\n{given.summary}".encode())}
    lines = [
        f"Everyone signed in at {me.hub} will see:",
        f"  {given.title}\n  {given.summary}",
        f"The helper whom you pick will get the brief, and these files as of commit {job.commit[:8]}:",
        texts.files(job.brief.files),
        *(
            f"Left out, as {why}: {listed(path for path in left_out if left_out[path] == why)}"
            for why in dict.fromkeys(left_out.values())
        ),
        *_posted_already(me, given.title),
        *_uncommitted(root, job),
        *texts.secrets(public | posted.everything_sent(job)),
        *(_try_tests(root, job, hidden) if hidden else []),
    ]
    asking.confirm(lines, "Post it?")
    job.save()
    try:
        found = me.call(calls.POST, given)
    except (HubAway, Refusal) as error:
        if isinstance(error, Refusal) and error.code != Code.UNAVAILABLE:
            job.discard()
            raise
        raise CommandError(
            str(error), "It may have been posted, so look at `agentroom market status` before you try again."
        ) from None
    show(
        found,
        f"✓ Posted as job {found.id}. `agentroom market show {found.id}` lists its offers.",
        as_json=json,
    )


def _read_brief(file: Path) -> str:
    with file.open("rb") as opened:
        data = opened.read(2 * limits.BRIEF_BYTES)
    if len(data) > limits.BRIEF_BYTES:
        raise CommandError(
            f"{file} is too long for a brief.", f"The limit is {limits.BRIEF_BYTES // 1024} KiB."
        )
    try:
        text = fields.document(data.decode(), "brief", limits.BRIEF_BYTES)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise CommandError(f"{file} is not text in UTF-8.", "Save it so.")
    if not text.strip():
        raise CommandError(f"{file} is empty.", "Say there what is to be done.")
    return text


def _posted_already(me: Account, title: str) -> list[str]:
    return [
        f"! Your job {each.id} has this title too, and is {each.state}."
        for each in me.call(calls.STANDING, Nothing()).jobs
        if each.key and each.title == title and each.state in (OPEN, PICKED, DELIVERED)
    ]


def _uncommitted(root: Path, job: Posted) -> list[str]:
    listing = git(root, "status", "--porcelain", "--no-renames", "-z", "--", *job.named).stdout.decode(
        errors="replace"
    )
    hidden = f"{job.tests.folder}/" if job.tests else ()
    changed = [each[3:] for each in listing.split("\0")[:-1] if not each[3:].startswith(hidden)]
    return [f"! What is not committed is not sent: {listed(changed)}"] if changed else []


def _try_tests(root: Path, job: Posted, tests: Tests) -> list[str]:
    """Tests that lack something in the sandbox would fail any delivery, and only their output shows that."""
    asking.tell("Trying the hidden tests on the commit as it is…")
    try:
        outcome = deliveries.try_without(root, job.commit, tests)
    except CommandError as error:
        return [f"! `check` will not be able to run the tests. {error}"]
    if not outcome.failure:
        return ["! The hidden tests pass already, so a delivery that does nothing would be paid."]
    if outcome.timed_out:
        return [f"The hidden tests start. They were stopped after {deliveries.TRIAL_SECONDS} s."]
    ending = [f"  {line}" for line in outcome.output.splitlines()[-_TRIAL_LINES:]]
    if outcome.lacks_program:
        return [f"! `check` will not be able to run the tests. {sandbox.LACKS_PROGRAM}", *ending]
    return [
        "The hidden tests fail now. Check that it is for lack of the work, and not of a package:",
        *ending,
    ]


def pick(job: int, offer: int, /, *, json: AsJson = False) -> None:
    """Give your job to the helper who made that offer, and send them the brief and the files."""
    me = asking.at_a_terminal()
    kept = Posted.of(found := me.job(job))
    chosen = found.offer(offer)
    if found.state != OPEN or chosen is None or chosen.state != OPEN:
        raise CommandError(f"Job {job} has no open offer {offer}.", texts.next_step(found))
    given = calls.Pick(job, offer, sealing.seal(found, chosen, BRIEF, parcels.pack(kept.brief)))
    if kept.tests:
        given.tests = sealing.seal(found, chosen, TESTS, parcels.pack(kept.tests))
    lines = [
        f"{chosen.helper} ({chosen.record}) asks {texts.terms(chosen)}.",
        sealing.describe(me, chosen.helper, chosen.helper_key),
        f"They get the brief and these files, as of commit {kept.commit[:8]}, and you cannot take them back:",
        texts.files(kept.brief.files),
        f"They get the tests in {kept.tests.folder} only if you reject their work." if kept.tests else "",
        *texts.secrets(posted.everything_sent(kept)),
    ]
    asking.confirm(lines, f"Send them to {chosen.helper}?")
    kept.note_picked(chosen)
    found = me.call(calls.PICK, given)
    sealing.remember(me, chosen.helper, chosen.helper_key)
    show(found, f"✓ Sent. {texts.next_step(found)}", as_json=json)


def cancel(job: int, /, *, json: AsJson = False) -> None:
    """Take back a job of yours that no helper has."""
    me = asking.at_a_terminal()
    asking.confirm(texts.heading(me.job(job)), "Cancel it?")
    show(me.call(calls.CANCEL, calls.OneJob(job)), f"✓ Job {job} is cancelled.", as_json=json)
