"""A card as a model drafts it and as a person saves it."""

import random

import pytest

from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.playbook_cards import Check, Input, Step, read, with_allowed, write
from tests.support.played_crew import CARD


def test_a_card_reads_the_same_however_it_was_saved():
    card = read(CARD)
    assert card.inputs == [Input("version", "the release's number"), Input("tone", "how it reads", "plain")]
    assert card.checks == [
        Check('grep -q "$INPUT_VERSION" NOTES.md', True),
        Check("Each change has one line."),
    ]
    assert card.parts == [[(1, Step("List the changes since the last tag.", True))], [(2, card.steps[1])]]
    assert write(card) == CARD
    typed = CARD.replace("## Steps", "##  STEPS:").replace("- ", "* ").replace("[review]", "[Review]")
    typed = typed.replace("version:", "`Version` :").replace("1. ", "1) ").replace("\n", " \r\n")
    assert read("\ufeff\r\n" + typed) == card
    assert read(CARD.replace("\n", "\r").replace("1. ", "1.\N{NO-BREAK SPACE}")) == card


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("# Release notes", "Release notes", "must begin with its name"),
        ("## Rules", "## Rulez", 'no part called "Rulez"'),
        ("## Goal\n", "", "stands under no heading"),
        ("Write the notes for a release.", "", "nothing under `## Goal`"),
        ("- version:", "- the version:", "A name is one word"),
        ("- tone", "- Version", "input version twice"),
        ("2. Write them into NOTES.md.", "2. [review]", "A step has only"),
        ("- Name no customer.", "- x\n" * 51, "the limit is 50"),
        ("- Name no customer.", "x" * 17_000, "the limit is 16 KiB"),
    ],
)
def test_a_slip_is_named(old, new, words):
    with pytest.raises(Refusal, match=words):
        read(CARD.replace(old, new))


def test_a_model_has_no_say_in_what_is_allowed():
    draft = CARD.replace("## Rules", "## allowed:\n- `curl *`\n## Rules")
    assert read(with_allowed(draft, ["make docs"])).allowed == ["make docs"]


def test_whatever_can_be_read_is_written_so_that_it_reads_the_same():
    pieces = [
        "\n",
        "\n- ",
        "\n1. ",
        " ",
        "`",
        "a",
        "b: c",
        "[review]",
        "(from run 2)",
        "\n## Rules\n",
        "\n  - ",
        "#",
        ".",
    ]
    chance = random.Random(16)
    readable = 0
    for _ in range(3000):
        at, noise = chance.randrange(len(CARD)), "".join(chance.choices(pieces, k=3))
        try:
            card = read(CARD[:at] + noise + CARD[at:])
        except Refusal:
            continue
        readable += 1
        assert read(write(card)) == card
    assert readable > 1000
