"""People and agents read the same characters."""

import random
import time
from html.parser import HTMLParser

import pytest

from agentroom_web.prose import markdown
from tests.support.page import expect

AS_TYPED = [
    "__init__.py",
    "src/**/*.py and tests/**/*.py",
    "[TODO]: rename",
    r"C:\new\_dir\*.txt and \\host",
    "&amp; &lt;b&gt; &#x41; &copy",
    "[the docs](https://evil.example/a 'title')",
    "<https://example.com> ![alt](a.png) <!-- hidden -->",
    "3. third\n3. third again\n9) ninth",
    "~~old~~ 2 * 3 * 4 *.py, *.js a_b_c",
    "Title\n=====\n***\n# Heading #",
    "```python title=a.py\nprint(1)\n```",
    "echo `date` ``a`b``",
    "- [ ] open\n  + nested\n> quoted\n>> twice",
]
PIECES = [
    " *word* ",
    *"\n\n\n\n    \t*_`~|-+:>#[]()<>&\\!.\"'=/1aé字",
    *["**", "```", "~~~", "- ", "1. ", "7) ", "# ", "> ", "    ", "\r\n", "word", "&amp;", "<b>", "</p>"],
    *[
        "https://a.example/x",
        "[a](b)",
        "[a]: b",
        "\n|a|b|\n|-|:-:|\n",
        "\na|b\n-|-\n",
        "|1|2|\n",
        "|1|2|3|\n",
    ],
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.hidden, self.links, self.open = "", "", [], []
        self.feed(str(html))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.open.append((tag, dict(attributes)))

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        self.text += data
        attributes = self.open[-1][1] if self.open else {}
        self.hidden += data if "hidden" in attributes else ""
        self.links += [(attributes["href"], data)] if "href" in attributes else []


def lines_of(text):
    return [line for line in text.splitlines() if line.strip()]


@pytest.mark.parametrize("seed", range(5))
def test_any_text_keeps_every_line_and_hides_only_a_tables_lines(seed):
    chance = random.Random(seed)
    tags = set()
    for _ in range(2000):
        text = "".join(chance.choices(PIECES, k=chance.randint(1, 40)))
        page = Page(html := markdown(text))
        assert lines_of(page.text) == lines_of(text), text
        assert not page.open, text
        assert set(page.hidden) <= set("|-: \t\n"), text
        assert all(address == label for address, label in page.links), text
        tags |= {tag for tag in ("td", "li", "pre", "em", "a", "h1", "blockquote") if f"</{tag}>" in html}
    assert len(tags) == 7


@pytest.mark.parametrize("text", ["__init__.py", "src/**/*.py and tests/**/*.py", "*.py or a*", "2 * 3 * 4"])
def test_names_globs_and_products_are_not_even_styled(text):
    assert markdown(text) == f'<p dir="auto">{text}</p>'


def test_an_address_is_a_link_without_the_punctuation_around_it():
    page = Page(markdown("See [it](https://a.example/b_(c)?d=1&e=2), or **https://b.example.** `https://c`"))
    assert [address for address, _ in page.links] == ["https://a.example/b_(c)?d=1&e=2", "https://b.example"]


def test_what_only_a_model_could_read_is_spelled_out_and_emoji_are_not():
    assert Page(markdown("a\u200bb ❤️‍🔥 c\ufe01\ufe02\ufe03")).text == "aU+200Bb ❤️‍🔥 cU+FE01U+FE02U+FE03"


@pytest.mark.parametrize(
    "piece",
    ["`", "` ``", "*a ", " *a", "(*", "http://", "http://(", "|`", "|\n", "a|\n", " ", "```\n", "-", "."],
)
def test_time_grows_with_the_length_alone(piece):
    def seconds(length):
        text = "http://a" + piece * (length // len(piece))
        started = time.process_time()
        markdown(text)
        return time.process_time() - started

    assert seconds(128_000) < 24 * seconds(16_000) + 0.1


def test_the_page_shows_what_an_agent_is_told(room, ada, bob, view):
    for text in AS_TYPED:
        bob.send_message(text=text, to="ada")
    said = view.feed.locator(".message > .prose")
    expect(said).to_have_count(len(AS_TYPED))
    told = [message["text"] for message in ada.read_inbox()["messages"]]
    assert [text.split() for text in said.all_inner_texts()] == [text.split() for text in told]


def test_a_quote_and_a_card_keep_backticks(room, ada, view):
    asked = ada.send_message(text="Run echo `date`?", to="Sam")["id"]
    expect(view.needs).to_contain_text("Run echo `date`?")
    room.sam.ask(text="Why?", reply_to=asked)
    expect(view.feed.locator(".quote")).to_contain_text("Run echo `date`?")


def test_a_table_is_drawn_and_a_row_with_extra_cells_loses_none(ada, view):
    ada.send_message(text="| flag | does |\n|---|---|\n| `a|b` | either |\n| -f | force | never on main |")
    expect(view.feed.locator("td")).to_have_text(["`a|b`", "either"], use_inner_text=True)
    expect(view.feed.get_by_text("| -f | force | never on main |")).to_be_visible()
