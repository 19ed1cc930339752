"""What the agent that drafts or runs a playbook is told. The longer texts are files in prompts/."""

from importlib.resources import files

from agentroom_hub.protocol.playbooks import PlaybookRun
from agentroom_hub.protocol.quoting import inline, quote

NUDGE = (
    "You have stopped without calling report_steps. Finish the steps that you were given, and call it. If "
    "you cannot, say why and end your turn."
)
_BEFORE_REVIEW = "Your user reviews the result then, so submit nothing yet. Say in the note what to look at."
_AT_THE_END = "That is the end of the playbook. Say in the note what you have delivered."


def _read(name: str) -> str:
    return files(__package__).joinpath(f"prompts/{name}.md").read_text("utf-8").strip()


def for_draft() -> str:
    return _read("draft")


def _block(heading: str, rows: list[str]) -> str:
    return f"\n{heading}\n" + quote("\n".join(rows)) + "\n" if rows else ""


def for_start(run: PlaybookRun) -> str:
    card = run.card
    inputs = [
        f"- {each.name}{f' ({each.about})' if each.about else ''}: {run.inputs[each.name]}"
        for each in card.inputs
    ]
    return _read("run").format(
        name=inline(card.name),
        goal=quote(card.goal),
        inputs=_block("This run's inputs:", inputs),
        rules=_block("Keep to these rules throughout:", [f"- {each.text}" for each in card.rules]),
        steps=for_part(run),
    )


def for_part(run: PlaybookRun) -> str:
    card, steps = run.card, run.card.parts[run.part]
    text = _block("Do now:", [f"{number}. {step.text}" for number, step in steps])
    report = f"Last, call `report_steps(step={steps[-1][0]}, note=...)`."
    if run.part < len(card.parts) - 1:
        return f"{text}\n{report} {_BEFORE_REVIEW}".strip()
    text += _block(
        "See for yourself that:", [f"- {each.text}" for each in card.checks if not each.is_command]
    )
    text += _block("These are run for you once you report, and must pass:", card.commands)
    text += _block("Deliver:", [card.deliver] if card.deliver else [])
    return f"{text}\n{report} {_AT_THE_END}".strip()


def for_failed_checks(failure: str) -> str:
    return (
        f"A check of the playbook has failed: {inline(failure, 1000)} Mend the cause, submit again if you "
        "had submitted, and call report_steps again."
    )
