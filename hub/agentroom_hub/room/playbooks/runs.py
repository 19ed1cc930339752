"""A run of a playbook: starting it, its agent's reports, and what its person says at a pause."""

import msgspec
from msgspec.structs import replace

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, fields, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.hiring import Hire
from agentroom_hub.protocol.playbook_cards import Card, Rule, input_name
from agentroom_hub.protocol.playbooks import (
    CorrectRun,
    PlaybookRun,
    ReportSteps,
    RunPlaybook,
    RunStage,
    RunStarted,
)
from agentroom_hub.protocol.quoting import inline, listed
from agentroom_hub.protocol.records import PLAYBOOK
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.hiring import hires, runners
from agentroom_hub.room.playbooks import cards, texts


async def by_id(act: Act, id: int) -> PlaybookRun:
    query = "SELECT * FROM playbook_runs WHERE room = %(room)s AND id = %(id)s"
    if (run := await act.row(PlaybookRun, query, id=id)) is None:
        raise Refusal(Code.NOT_FOUND, f"There is no run {id}.")
    return run


async def open_ones(act: Act) -> list[PlaybookRun]:
    query = "SELECT * FROM playbook_runs WHERE room = %(room)s AND ended_at IS NULL ORDER BY id"
    return await act.rows(PlaybookRun, query) if "run" in act.counters else []


def put(act: Act, run: PlaybookRun) -> None:
    act.put("playbook_runs", run, inputs=msgspec.json.encode(run.inputs).decode())


def move(act: Act, run: PlaybookRun, stage: RunStage, event: type[events.RunEvent] = events.RunMoved) -> None:
    run.stage, run.nudges = stage, 0
    if stage in ("finished", "cancelled"):
        run.ended_at, event = act.now, events.RunEnded
    put(act, run)
    act.emit(event(run.playbook, run.card.name, run.id, run.agent, stage))


async def instruct(act: Act, run: PlaybookRun, hire: Hire, text: str) -> None:
    await hires.order(act, hire, "instruct", f"[agentroom] {text}", by=run.person)


def _inputs(card: Card, given: dict[str, str]) -> dict[str, str]:
    known = [each.name for each in card.inputs]
    values: dict[str, str] = {}
    for written, text in given.items():
        if (name := input_name(written)) not in known or name in values:
            fault = "twice" if name in values else f"but the playbook has {listed(known) or 'none'}"
            raise Refusal(Code.INVALID, f"`inputs` has {inline(written, 60)} {fault}.")
        values[name] = fields.prose(text, "inputs", optional=True)
        if len(values[name]) > (most := limits.PLAYBOOK_INPUT_CHARACTERS):
            raise Refusal(Code.TOO_LARGE, f"`inputs` has a {name} of more than {most:,} characters.")
    if missing := [each for each in card.inputs if not values.get(each.name) and each.default is None]:
        wanted = listed(
            each.name + (f" ({inline(each.about, 100)})" if each.about else "") for each in missing
        )
        raise Refusal(Code.INVALID, f"`inputs` lacks {wanted}.")
    return {each.name: values.get(each.name) or each.default or "" for each in card.inputs}


@handles(ops.RUN_PLAYBOOK)
async def run_playbook(act: Act, given: RunPlaybook) -> RunStarted:
    playbook = await cards.named(act, given.name)
    if (card := playbook.card) is None:
        raise Refusal(Code.CONFLICT, "That is only a draft. Save it first.")
    inputs = _inputs(card, given.inputs)
    runner = await runners.choose(act, given.machine, project=playbook.project)
    await hires.check_room_for_one_more(act, runner)
    has_its_host = any(each.name == playbook.host and not each.problem for each in runner.hosts)
    host = hires.choose_host(runner, given.agent or (playbook.host if has_its_host else None))
    hire = await hires.add(
        act, runner, hires.next_name(act, host.partition("-")[0]), host, act.me, role=PLAYBOOK
    )
    run = PlaybookRun(
        id=act.next_id("run"),
        playbook=playbook.id,
        person=act.me,
        agent=hire.name,
        key=hire.key,
        card=card,
        inputs=inputs,
        started_at=act.now,
    )
    move(act, run, "working", events.RunBegun)
    await instruct(act, run, hire, texts.for_start(run))
    return RunStarted(
        run.id, hire.name, summary=f"{hire.name} has begun run {run.id} of {inline(card.name)}."
    )


@handles(ops.REPORT_STEPS)
async def report_steps(act: Act, given: ReportSteps) -> gives.Done:
    found = await hires.find(act, act.roster.agents[act.me])
    run = next((each for each in await open_ones(act) if found and each.key == found[0].key), None)
    if not (found and run):
        raise Refusal(Code.CONFLICT, "You are running no playbook now.")
    if given.step not in (None, due := run.card.parts[run.part][-1][0]):
        raise Refusal(
            Code.CONFLICT,
            f"The steps to report now end with step {due}. If you have not been given that, end your turn.",
        )
    run.note = given.note
    if run.part < len(run.card.parts) - 1:
        move(act, run, "review")
        return gives.Done(
            summary=f"{run.person} is to review that. End your turn: you will get the next steps."
        )
    run.checks += 1
    move(act, run, "checking")
    runners.ask_to_sync(act, found[0].runner)
    return gives.Done(summary="End your turn. The checks then run, and you will be told if one fails.")


async def hire_of(act: Act, run: PlaybookRun) -> Hire | None:
    return next((each for each in (await hires.all_of(act)).values() if each.key == run.key), None)


async def _own_run(act: Act, id: int) -> tuple[PlaybookRun, Hire]:
    run = await by_id(act, id)
    if run.person != act.me:
        raise Refusal(Code.FORBIDDEN, f"Run {id} is {run.person}'s.")
    if run.ended_at:
        raise Refusal(Code.CONFLICT, f"Run {id} is {run.stage}.")
    hire, _ = await hires.steerable(act, run.agent)
    if hire.key != run.key or hire.retired_by:
        raise Refusal(Code.CONFLICT, f"The agent of run {id} is gone.")
    run.failed_checks = 0
    return run, hire


@handles(ops.CONTINUE_RUN)
async def continue_run(act: Act, given: takes.ById) -> gives.Done:
    run, hire = await _own_run(act, given.id)
    if run.stage not in ("review", "stuck"):
        raise Refusal(Code.CONFLICT, f"Run {run.id} does not wait for you.")
    opening = "Your user has approved that." if run.stage == "review" else "Your user asks you to try again."
    run.part += run.stage == "review"
    move(act, run, "working")
    await instruct(act, run, hire, f"{opening}\n\n{texts.for_part(run)}")
    return gives.Done(summary=f"Run {run.id} goes on.")


@handles(ops.CORRECT_RUN)
async def correct_run(act: Act, given: CorrectRun) -> gives.Done:
    run, hire = await _own_run(act, given.id)
    if given.remember:
        playbook = await cards.by_id(act, run.playbook)
        cards.check_editor(act, playbook)
        card = playbook.card or run.card
        await cards.store(act, playbook, replace(card, rules=[*card.rules, Rule(given.text, run.id)]))
    move(act, run, "working")
    await hires.order(act, hire, "prompt", given.text)
    return gives.Done(summary=f"Sent to {run.agent}{', and added to the card' * given.remember}.")


@handles(ops.CANCEL_RUN)
async def cancel_run(act: Act, given: takes.ById) -> gives.Done:
    run = await by_id(act, given.id)
    if run.person != act.me and act.tier != "owner":
        raise Refusal(Code.FORBIDDEN, f"Run {run.id} is {run.person}'s.")
    if not run.ended_at:
        move(act, run, "cancelled")
        if hire := await hire_of(act, run):
            await hires.order(act, hire, "stop")
    return gives.Done(summary=f"Run {run.id} is {run.stage}. {run.agent} keeps its work until you retire it.")


@handles(ops.REMEMBER_ALLOWED)
async def remember_allowed(act: Act, given: takes.ById) -> gives.Done:
    run = await by_id(act, given.id)
    playbook = await cards.by_id(act, run.playbook)
    cards.check_editor(act, playbook)
    card = playbook.card or run.card
    if new := [each for each in run.newly_allowed if each not in card.allowed]:
        await cards.store(act, playbook, replace(card, allowed=[*card.allowed, *new]))
    return gives.Done(
        summary=f"The card now allows {listed(map(inline, new))}." if new else "That adds nothing."
    )
