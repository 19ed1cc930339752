"""`agentroom change`: submitting, reading and reviewing changes, from a terminal."""

import asyncio
import re
import sys
from pathlib import Path

from cyclopts import App

from agentroom_cli.changes import submitting, uncommitted
from agentroom_cli.commands.choices import Number
from agentroom_cli.commands.person import USUAL, Options, page_address
from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.git.base import Base
from agentroom_cli.git.clone import Clone, working_tree
from agentroom_cli.identity import agents
from agentroom_cli.terminal.output import printable, show, table
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import change_texts, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.changes import SHORT_COMMIT, BaseBranch, Change
from agentroom_hub.protocol.diffs import Diff, ReadDiff
from agentroom_hub.protocol.landing import ListChanges, OneProject, ReviewChange, Submission, SubmitChange
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.protocol.records import DEFAULT_PROJECT

change = App(name="change", version_flags=[])

# Without a mark, a line whose end alone has changed would read the same on both sides.
_EDITED_LINE_WITH_CR = re.compile(r"^([+-].*)\r$", re.MULTILINE)


@change.command
def submit(*, title: str = "", note: str = "", task: Number | None = None, options: Options = USUAL) -> None:
    """Offer the checked-out branch for the base branch. It is pushed, if there is a remote.

    Args:
        title: Without it, the task's, or else the first line of the last commit.
        note: What a reviewer should know.
        task: The task that is done once this has landed.
    """
    clone, tree = Clone.around(Path()), working_tree(Path())
    base = _base_of(clone, options)
    if task:
        options.call(ops.LIST_TASKS, takes.ListTasks(id=task))
    work = asyncio.run(_prepare(Git(tree, has_terminal=True), clone, Base.named(clone.root, base.branch)))
    submitted = options.call(ops.SUBMIT_CHANGE, SubmitChange(work, base.project, title, note, task))
    page = f"{page_address(options)}/changes/{submitted.id}"
    show(submitted, f"{submitted.summary}\n  {page}", as_json=options.json)


def _base_of(clone: Clone, options: Options) -> BaseBranch:
    room = options.call(ops.BRIEF_SNAPSHOT, takes.Nothing())
    here = [each.config for each in agents.all_in(clone)]
    projects = [each.project for each in room.agents if any(each.name == config.name for config in here)]
    projects += (each.project or DEFAULT_PROJECT for each in here)
    found = [each for each in room.bases if each.project in projects[:1] or not projects]
    if not found:
        raise CommandError("Nothing lands in this project yet.", "Run `agentroom up` in a clone of it first.")
    if found[1:]:
        raise CommandError(
            "The room has several projects, and this clone is in none.", "Run `agentroom up` here."
        )
    return found[0]


async def _prepare(git: Git, clone: Clone, base: Base) -> Submission:
    await submitting.check_at_rest(git)
    if dirty := await uncommitted.dirty(git):
        print(printable(f"! Not committed, and so not submitted: {listed(dirty)}"), file=sys.stderr)
    return await submitting.prepare(git, clone, base)


@change.command(name="list")
def list_changes(*, options: Options = USUAL) -> None:
    """List the open changes and the latest closed ones, and say whether the base branch passes its tests."""
    found = page = options.call(ops.LIST_CHANGES, ListChanges())
    while len(page.changes) == limits.PAGE_ROWS and page.changes[-1].stage not in ("landed", "withdrawn"):
        page = options.call(ops.LIST_CHANGES, ListChanges(offset=len(found.changes)))
        found.changes += page.changes
        found.obstacles |= page.obstacles
    rows = [
        [
            str(each.id),
            each.stage,
            each.commit[:SHORT_COMMIT],
            each.author,
            change_texts.tell_testing(each),
            each.title,
        ]
        for each in found.changes
    ]
    bases = [change_texts.tell_base(each)[2:] for each in found.bases]
    listing = table(rows) or "There is no change. `agentroom change submit` offers your branch."
    stuck = [f"! Change {id} waits: {inline(why, 400)}" for id, why in found.obstacles.items()]
    show(found, "\n".join([*bases, listing, *stuck]), as_json=options.json)


@change.command(name="show")
def show_change(id: Number, /, *, options: Options = USUAL) -> None:
    """Print one change, with its reviews and the end of a failed run's log."""
    found = options.call(ops.LIST_CHANGES, ListChanges(id))
    show(found, change_texts.tell_whole_change(found), as_json=options.json)


@change.command
def diff(id: Number, /, *, options: Options = USUAL) -> None:
    """Print a change's diff. It needs a runner that is online."""
    pages = [options.call(ops.READ_DIFF, ReadDiff(id))]
    while (offset := pages[-1].next) is not None:
        pages.append(options.call(ops.READ_DIFF, ReadDiff(id, offset)))
    if len({each.commit for each in pages}) > 1:
        raise CommandError(f"Change {id} was submitted again while it was read.", "Run this again.")
    whole = Diff(commit=pages[0].commit, text="".join(each.text for each in pages))
    text = _EDITED_LINE_WITH_CR.sub(r"\1^M", whole.text).replace("\r\n", "\n").removesuffix("\n")
    show(whole, f"commit {whole.commit}\n\n{text}", as_json=options.json)


@change.command
def approve(
    id: Number, /, *, commit: str = "", note: str = "", untested: bool = False, options: Options = USUAL
) -> None:
    """Approve a change, which puts it in the queue.

    Args:
        commit: The commit that you have read. It is refused if the change has another by now.
        untested: Land it without a test run. That is recorded.
    """
    review = ReviewChange(id, commit or _one(id, options).commit, True, note, untested=untested)
    done = options.call(ops.REVIEW_CHANGE, review)
    show(done, done.summary, as_json=options.json)


@change.command(name="return")
def send_back(id: Number, /, *, note: str, options: Options = USUAL) -> None:
    """Send a change back to its author.

    Args:
        note: What should change.
    """
    done = options.call(ops.REVIEW_CHANGE, ReviewChange(id, _one(id, options).commit, False, note))
    show(done, done.summary, as_json=options.json)


@change.command
def withdraw(id: Number, /, *, options: Options = USUAL) -> None:
    """Take a change back. Its branch stays."""
    done = options.call(ops.WITHDRAW_CHANGE, takes.ById(id))
    show(done, done.summary, as_json=options.json)


@change.command
def retry(*, project: str | None = None, options: Options = USUAL) -> None:
    """Test the base branch again, and try again every change that waits in the queue."""
    done = options.call(ops.RETRY_LANDING, OneProject(project))
    show(done, done.summary, as_json=options.json)


def _one(id: int, options: Options) -> Change:
    return options.call(ops.LIST_CHANGES, ListChanges(id)).changes[0]
