"""A playbook on this machine: handing in a draft, accepting a card's commands, and running its checks."""

import re
from contextlib import suppress
from typing import Literal

from agentroom_cli.changes import uncommitted
from agentroom_cli.conversations.entries import sendable
from agentroom_cli.errors import CommandError
from agentroom_cli.link.session.approvals import can_be_shown
from agentroom_cli.runner import allow_list
from agentroom_cli.runner.agent import asking, setup
from agentroom_cli.runner.agent.context import HUB_SECONDS, AgentContext
from agentroom_cli.runner.allowed import Rule, playbook_rule
from agentroom_cli.runner.machine import environment
from agentroom_cli.runner.machine.processes import Processes
from agentroom_hub.protocol import limits, playbook_cards, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.playbooks import OfferDraft, ReportChecks, RunWork

# From the card's name to the end of the reply, or of the code fence that a model has put around it.
_CARD = re.compile(
    r"^(```+)\w*\n(# [^\n]*\n\s*## Goal.*)\n\1|^(# [^\n]*\n\s*## Goal.*)", re.MULTILINE | re.DOTALL
)
_OUTPUT_CHARACTERS = 3000


def _masked(text: str) -> str:
    # Compiling its patterns costs memory that a runner with no playbook should not pay.
    from agentroom_cli.sharing.masking import mask

    return mask(sendable(text), "playbook.md")


def note_allowed(agent: AgentContext, rule: Rule) -> None:
    """Its person has said yes to this, which a playbook may later remember."""
    entry, known = allow_list.entry_for(rule.detail) if rule.tool == "Bash" else None, agent.record.allowed
    if entry and entry not in known and len(known) < limits.PLAYBOOK_ITEMS:
        known.append(entry)
        agent.save()


def _shareable(agent: AgentContext) -> list[str]:
    """The whole room reads a card."""
    return [each for each in agent.record.allowed if _masked(each) == each and len(each) <= 500]


def _rules(work: RunWork, use: Literal["allowed", "check"], commands: list[str]) -> list[Rule]:
    return [playbook_rule(work.run.playbook, work.key, use, each) for each in commands]


def allows(agent: AgentContext, rule: Rule) -> bool:
    """Only by what is both on its run's card and accepted on this machine."""
    if agent.run is None or rule.tool != "Bash":
        return False
    accepted = agent.machine.allowed.rules()
    entries = [
        each.detail for each in _rules(agent.run, "allowed", agent.run.run.card.allowed) if each in accepted
    ]
    return allow_list.allows(entries, rule.detail)


async def offer_draft(agent: AgentContext) -> None:
    reply, allowed = (agent.record.draft or "").replace("\r\n", "\n"), _shareable(agent)
    card = (found[2] or found[3]) if (found := _CARD.search(reply)) else reply
    text = playbook_cards.with_allowed(_masked(card), allowed) if card.strip() else ""
    offer = OfferDraft(agent.hire.key, text[: 2 * limits.PLAYBOOK_BYTES])
    playbook = (await agent.machine.hub.call(ops.OFFER_DRAFT, offer, HUB_SECONDS)).playbook
    if playbook and playbook.person == agent.machine.settings.person:
        # They see these on the draft, and each counts only if they save a card that still has it.
        commands = []
        with suppress(Refusal):
            commands = playbook_cards.read(text).commands
        agent.machine.allowed.add(
            *(playbook_rule(playbook.id, playbook.key, "allowed", each) for each in allowed),
            *(playbook_rule(playbook.id, playbook.key, "check", each) for each in commands),
        )
    agent.record.draft = None
    agent.save()


async def accept(agent: AgentContext) -> None:
    """Before a run's first turn. It cannot go on without its checks, but can without its allow-list."""
    if (work := agent.run) is None or agent.record.has_had_turn:
        return
    card, name = work.run.card, quoting.inline(work.run.card.name, 60)
    if not await _accepts(agent, f"the checks of the playbook {name}", _rules(work, "check", card.commands)):
        raise CommandError("The playbook's checks were not accepted.", "Retry, and you are asked again.")
    if not await _accepts(
        agent, f"these commands unasked, in every run of {name}", _rules(work, "allowed", card.allowed)
    ):
        agent.log.note("The playbook's allow-list was not accepted, so each command is asked for.")
    agent.show("setting up")


async def _accepts(agent: AgentContext, what: str, rules: list[Rule]) -> bool:
    accepted = agent.machine.allowed.rules()
    if not (new := [each for each in rules if each not in accepted]):
        return True
    agent.show("needs you", "Commands of the playbook's must be accepted on the page first.")
    shown = "\n".join(each.detail for each in new)
    if not (can_be_shown(shown) and (await asking.ask(agent, what, shown)).state == "allowed"):
        return False
    agent.machine.allowed.add(*new)
    return True


def checks_are_due(agent: AgentContext) -> bool:
    """Once its turn has ended, so that they see its last edit."""
    is_at_rest = agent.status.state in ("idle", "parked", "failed") and not agent.record.prompts
    run = agent.run.run if agent.run else None
    return run is not None and run.stage == "checking" and run.checks != agent.checked and is_at_rest


async def _check_submitted(agent: AgentContext) -> None:
    """The checks see the worktree, so they say nothing of a change that differs from it."""
    git, changes = agent.machine.git.at(agent.tree), agent.machine.hub.replica.changes.values()
    own = [each for each in changes if each.author == agent.hire.name]
    if own and (
        (await uncommitted.split(git))[0] or await git.commit_of("HEAD") not in (each.commit for each in own)
    ):
        raise CommandError(f"The worktree has work that change {own[-1].id} lacks.")


async def run_checks(agent: AgentContext, work: RunWork) -> None:
    run, machine = work.run, agent.machine
    news = ReportChecks(run.id, run.checks, newly_allowed=_shareable(agent))
    inputs = {f"INPUT_{each.name.upper()}": run.inputs.get(each.name, "") for each in run.card.inputs}
    # With a mark of their own, they go on if the agent is parked meanwhile.
    variables = environment.for_tests() | agent.port_variables | inputs
    processes = Processes(f"{machine.mark}checks{agent.hire.key}", variables)
    try:
        await _check_submitted(agent)
        seconds = (await setup.project_settings(agent)).test_minutes * 60
        for rule in _rules(work, "check", run.card.commands):
            if rule not in machine.allowed.rules():
                raise CommandError(
                    f"{quoting.code(rule.detail)} is no longer accepted on {machine.settings.name}.",
                    "Cancel this run and start another, which asks again.",
                )
            await setup.run_step(
                agent, rule.detail, ["sh", "-c", rule.detail], agent.tree, seconds, processes=processes
            )
    except setup.StepFailed as failed:
        news.failure, agent.record.check_output = failed.summary, failed.output[-_OUTPUT_CHARACTERS:]
    except (CommandError, OSError) as error:
        news.failure = quoting.shorten(sendable(str(error)), 1000)
    finally:
        await processes.end_all()
    if work.person == machine.settings.person:
        # As with a draft, each counts only once they have put it on the card.
        machine.allowed.add(*_rules(work, "allowed", news.newly_allowed))
    agent.save()
    await machine.hub.call(ops.REPORT_CHECKS, news, HUB_SECONDS)
    agent.checked = run.checks
    machine.has_news.set()
