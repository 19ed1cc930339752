import pytest
from markdown_it import MarkdownIt

from agentroom_cli.terminal.markdown import harmless, quoted


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "Before <img src=x> after",
        "<!-- never closed",
        "<div>\n```\n\n```\n<b>\n```\n<b>",
        "a | b\n-|-\n`x | <b>` | y",
        "> " * 40 + "<b>",
        "a\x0c<b>\r<b>",
    ],
)
def test_raw_html_becomes_text(text):
    parser = MarkdownIt("commonmark", {"maxNesting": 200}).enable("table")
    shown = parser.render(harmless(quoted(text)))
    assert "&lt;" in shown
    assert shown == parser.disable(["html_block", "html_inline"]).render(harmless(quoted(text)))


def test_code_is_left_as_it_is():
    text = quoted("A `List<int>` where a < b\n\n```html\n<div>\n```")
    assert harmless(text) == text


def test_the_export_holds_the_guidance_and_nothing_hidden(room, machine, clone, teammate):
    hidden = "<img src=x> \U000e0041 <!-- open"
    room.sam.update_room(guidance=f"Use pnpm {hidden}")
    room.sam.create_task(title=hidden, description=hidden)
    marker, _, text = machine.agentroom("export", cwd=clone).stdout.partition("\n")
    assert marker.startswith("<!-- Written by")
    assert "## Standing instructions\n\n> Use pnpm &lt;img src=x> \ufffd &lt;!-- open" in text
    assert not {"<", "\U000e0041"} & set(text.replace("\\<", ""))
