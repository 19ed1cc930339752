"""How changes, reviews and the base branch are told to a model or a terminal."""

from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.changes import SHORT_COMMIT, BaseBranch, Change, LineComment, Review, Run
from agentroom_hub.protocol.landing import Changes
from agentroom_hub.protocol.quoting import code, inline, listed, quote

AFTER_SUBMITTING = "End your turn: you will be woken if it comes back."
ONLY_WORKERS_SUBMIT = (
    "In a crew, only a task's worker submits. A lead creates a task for work that is needed."
)
_LOG_BYTES = 3000


def change_name(change: Change) -> str:
    return f"change {change.id} {inline(change.title, 80)}"


def how_to_submit(task: int | None) -> str:
    return f"submit_task(id={task}, note=...)" if task else "submit_task(note=...)"


def how_to_resubmit(change: Change) -> str:
    return "submit_report(note=...)" if change.delivers_crew else how_to_submit(change.task)


def tell_run(run: Run) -> str:
    if run.passed:
        return "tests pass" + ", on a retry" * bool(run.first_try)
    return f"tests fail ({run.summary})"


def tell_testing(change: Change) -> str:
    """What is known of its tests. Having no result never reads as a pass."""
    if change.checks in ("passed", "failed") and not change.queue_run:
        return f"checks {change.checks} on its pull request"
    if change.stage == "landed" and not change.queue_run:
        chosen = f", as {change.untested_by} chose" if change.untested_by else ""
        return f"not tested{chosen}"
    if change.queue_run:
        return f"with the base branch, {tell_run(change.queue_run)}"
    return f"on its own, {tell_run(change.own_run)}" if change.own_run else "not tested yet"


def tell_change(change: Change, obstacle: str = "") -> str:
    facts = [
        f"landed as {change.landed_as[:SHORT_COMMIT]}" if change.landed_as else change.stage,
        f"commit {change.commit[:SHORT_COMMIT]} of {code(change.branch)} by {change.author}",
        f"task #{change.task}" if change.task else "",
        f"for the branch of crew {change.crew}" if change.crew_branch else "",
        tell_testing(change),
        f"approved by {listed(approvers)}" if (approvers := _approvers(change)) else "",
        f"{change.reviewer} is to review it" if change.reviewer and change.stage == "review" else "",
        inline(why, 400) if (why := obstacle or change.reason) else "",
    ]
    return f"- Change {change.id} {inline(change.title, 80)}: {'; '.join(filter(None, facts))}"


def _approvers(change: Change) -> list[str]:
    return [*change.approved_by, *filter(None, [change.agent_approval])]


def tell_base(base: BaseBranch) -> str:
    state = f"{tell_run(base.run)} at {base.run.commit[:SHORT_COMMIT]}" if base.run else "not tested"
    return f"- Base branch {code(base.branch)}: {state}"


def tell_comment(comment: LineComment) -> str:
    line = f", {'removed ' * comment.removed}line {comment.line}" if comment.line else ""
    return f"On {code(comment.path)}{line}:\n{quote(comment.text)}"


def tell_review(review: Review) -> str:
    """Its note and all its comments."""
    return "\n".join([*([quote(review.note)] if review.note else []), *map(tell_comment, review.comments)])


def tell_log(log: str) -> str:
    end = quote(log.rstrip()[-_LOG_BYTES:]).encode()[-_LOG_BYTES:].decode(errors="ignore")
    return f"The end of the failed run's log:\n> {end.removeprefix('> ')}"


def tell_whole_change(found: Changes) -> str:
    (change,) = found.changes
    parts = [
        tell_change(change, found.obstacles.get(change.id, ""))[2:],
        quote(change.description) if change.description else "",
    ]
    if change.sensitive and change.stage == "review":
        parts.append(f"It needs a person's approval, for {listed(map(code, change.sensitive))}.")
    for review in found.reviews[-3:]:
        verdict = "approved" if review.accept else "sent back"
        parts += [f"{review.by} {verdict} {review.commit[:SHORT_COMMIT]}.", tell_review(review)]
    log = tell_log(found.log) if found.log else found.no_log and f"No log: {inline(found.no_log)}"
    text = quoting.clip("\n".join(filter(None, parts)), limits.PAGE_BYTES - quoting.size(log) - 1)
    return f"{text}\n{log}".rstrip()
