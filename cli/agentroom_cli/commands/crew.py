"""`agentroom crew`: hiring a crew for a goal, and following and steering it."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Annotated

from cyclopts import App, Parameter, Token

from agentroom_cli.commands.choices import ANY_CASE
from agentroom_cli.commands.hire import runner_here
from agentroom_cli.commands.person import USUAL, Options, joined_words, page_address
from agentroom_cli.errors import CommandError
from agentroom_cli.terminal.output import show, table
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import cost_texts
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.crews import (
    ChangeCrew,
    CheckIn,
    CrewStatus,
    ExtendCrew,
    HireCrew,
    ListCrews,
    ReviewPlan,
)
from agentroom_hub.protocol.quoting import listed

crew = App(name="crew", version_flags=[])

_SUBCOMMANDS = ("list", "show", "approve", "return", "extend", "set", "stop", "resume", "cancel")
# What people try from other tools.
_GUESSES = ("status", "ls", "help", "resize", "pause", "start")


def _read_id(_: type, tokens: Sequence[Token]) -> int:
    if not (digits := tokens[0].value.strip().removeprefix("#")).isdecimal():
        raise ValueError("That is no crew's number. If these words are a goal, put them in quotes.")
    return int(digits)


def _read_dollars(_: type, tokens: Sequence[Token]) -> float:
    try:
        return float(tokens[0].value.strip().removeprefix("$"))
    except ValueError:
        raise ValueError("Give US dollars as a number, such as 12.50.") from None


_Crew = Annotated[int, Parameter(converter=_read_id)]
_Dollars = Annotated[float | None, Parameter(converter=_read_dollars)]


@crew.default
def hire(
    *goal: str,
    size: int | None = None,
    agent: list[str] | None = None,
    machine: list[str] | None = None,
    check_in: Annotated[CheckIn, ANY_CASE] = "plan",
    budget: _Dollars = None,
    tokens: int | None = None,
    tries: int | None = None,
    thrifty: bool = False,
    options: Options = USUAL,
) -> None:
    """Hire a lead that plans a goal, and workers that take it to tested code.

    Args:
        goal: What you want, in quotes.
        size: The most tasks in work at once. Without it, 3.
        agent: A host, such as claude-code or codex. Repeat it to mix them. The first is the lead's.
        machine: A machine that is open to you. Repeat it for several. Without it, this clone's runner.
        check_in: You approve the plan, or each change too, or only the result at the end.
        budget: In US dollars. The crew stops and asks you when that is spent. Without it, 20.
        tokens: The budget for hosts that report no money. Without it, a million for each dollar.
        tries: How many workers and resubmissions one task may take. Without it, 5.
        thrifty: Put the workers on their host's cheaper model.
    """
    if not goal:
        raise CommandError("A crew needs a goal.", "Give one in quotes, or see `agentroom crew --help`.")
    is_short = len(goal) == 1 or (len(goal) == 2 and goal[1].removeprefix("#").isdecimal())
    if (
        is_short
        and " " not in goal[0]
        and get_close_matches(goal[0].lower(), _SUBCOMMANDS + _GUESSES, cutoff=0.75)
    ):
        raise CommandError(
            f"There is no `agentroom crew {goal[0]}`.", f"Use one of {listed(_SUBCOMMANDS, 9)}."
        )
    here = None if machine or options.room else runner_here()
    wanted = HireCrew(
        goal=joined_words(goal),
        machines=machine or ([here] if here else []),
        agents=agent or [],
        size=size,
        check_in=check_in,
        budget=budget,
        tokens=tokens,
        tries=tries,
        thrifty=thrifty,
    )
    hired = options.call(ops.HIRE_CREW, wanted)
    follow = (
        f"Follow it with `agentroom crew show {hired.id}`, or at {page_address(options)}/crews/{hired.id}"
    )
    show(hired, f"✓ {hired.summary}\n{follow}", as_json=options.json)


@crew.command(name="list")
def list_crews(*, options: Options = USUAL) -> None:
    """List the crews at work, and the latest that have ended."""
    found = options.call(ops.LIST_CREWS, ListCrews())
    rows = [
        [str(each.crew.id), each.state, cost_texts.tell_progress(each), each.crew.title]
        for each in found.crews
    ]
    show(found, table(rows) or 'There is no crew. `agentroom crew "GOAL"` hires one.', as_json=options.json)


@crew.command(name="show")
def show_crew(id: _Crew, /, *, options: Options = USUAL) -> None:
    """Print a crew's plan, progress, cost and report."""
    (status,) = options.call(ops.LIST_CREWS, ListCrews(id)).crews
    show(status, "\n\n".join(filter(None, _paragraphs(status))), as_json=options.json)


def _paragraphs(status: CrewStatus) -> list[str]:
    found, id = status.crew, status.crew.id
    tasks = []
    for row in status.tasks:
        task = row.task
        after = (
            f", after {listed(f'#{each}' for each in task.depends_on)}"
            if task.draft and task.depends_on
            else ""
        )
        change = f" (change {row.change})" if row.change else ""
        tasks.append(f"#{task.id} {task.title}: {row.state}{after}{change}")
        details = [listed(task.paths, 20), *task.description.splitlines()] if task.draft else []
        tasks += (f"    {line}" for line in details if line)
    steps = {
        "proposed": f"`agentroom crew approve {id}` starts the work, and "
        f"`agentroom crew return {id} --note TEXT` sends the plan back. `agentroom task edit` changes a "
        "task.",
        "delivered": f"Its work waits as change {found.change}. See `agentroom change diff {found.change}`.",
    }
    return [
        f"Crew {id} of {found.person}: {status.state}\n{cost_texts.tell_progress(status)}",
        found.goal,
        (found.plan and not found.report and f"The lead's plan: {found.plan}") or "",
        "\n".join(tasks),
        found.report and f"The lead's report: {found.report}",
        "\n".join(f"! {each.text}" for each in status.troubles),
        found.stopped and f"! {found.stopped} See `agentroom crew resume --help`.",
        steps.get(found.stage, ""),
    ]


@crew.command
def approve(id: _Crew, /, *, note: str = "", options: Options = USUAL) -> None:
    """Approve a crew's plan, which starts the work.

    Args:
        note: It is added to the goal, which every worker reads.
    """
    done = options.call(ops.REVIEW_PLAN, ReviewPlan(id, True, note))
    show(done, done.summary, as_json=options.json)


@crew.command(name="return")
def send_back(id: _Crew, /, *, note: str, options: Options = USUAL) -> None:
    """Send a plan back to the lead.

    Args:
        note: What should change.
    """
    done = options.call(ops.REVIEW_PLAN, ReviewPlan(id, False, note))
    show(done, done.summary, as_json=options.json)


@crew.command
def extend(id: _Crew, /, *text: str, options: Options = USUAL) -> None:
    """Add to a crew's goal."""
    done = options.call(ops.EXTEND_CREW, ExtendCrew(id, joined_words(text)))
    show(done, done.summary, as_json=options.json)


@crew.command(name="set")
def set_limits(
    id: _Crew,
    /,
    *,
    size: int | None = None,
    budget: _Dollars = None,
    tokens: int | None = None,
    tries: int | None = None,
    options: Options = USUAL,
) -> None:
    """Change a crew's size or budget."""
    done = options.call(
        ops.CHANGE_CREW, ChangeCrew(id=id, size=size, budget=budget, tokens=tokens, tries=tries)
    )
    show(done, done.summary, as_json=options.json)


@crew.command
def stop(id: _Crew, /, *, options: Options = USUAL) -> None:
    """Park a crew's agents, which keep their work."""
    done = options.call(ops.STOP_CREW, takes.ById(id))
    show(done, done.summary, as_json=options.json)


@crew.command
def resume(
    id: _Crew, /, *, budget: _Dollars = None, tokens: int | None = None, options: Options = USUAL
) -> None:
    """Let a stopped crew go on.

    Args:
        budget: Its new budget in all, in US dollars. One that has spent the old needs it.
        tokens: Likewise, for hosts that report no money. Without it, it grows with the dollars.
    """
    done = options.call(ops.RESUME_CREW, ChangeCrew(id=id, budget=budget, tokens=tokens))
    show(done, done.summary, as_json=options.json)


@crew.command
def cancel(id: _Crew, /, *, options: Options = USUAL) -> None:
    """End a crew for good. Its work stays in git."""
    done = options.call(ops.CANCEL_CREW, takes.ById(id))
    show(done, done.summary, as_json=options.json)
