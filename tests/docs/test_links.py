"""The manual's links lead somewhere, and its index leads everywhere."""

import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
INDEX = ROOT / "docs/README.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", *ROOT.glob("CONTRIBUTING.md"), *MANUAL]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    """Those that GitHub gives the page's headings."""
    found = set()
    for token, inline in pairwise(tokens(page)):
        if token.type == "heading_open":
            text = "".join(child.content for child in inline.children)
            anchor = plain = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                anchor = f"{plain}-{(repeats := repeats + 1)}"
            found.add(anchor)
    return found


def links(page):
    """Each relative link and image, as written, with its file and its anchor."""
    for token in tokens(page):
        for child in token.children or []:
            written = child.attrs.get("href") or child.attrs.get("src")
            if written and not (url := urlsplit(written)).scheme:
                file = (page.parent / unquote(url.path)).resolve() if url.path else page
                yield written, file, unquote(url.fragment)


def broken_links(page):
    return [
        written
        for written, file, anchor in links(page)
        if not file.exists() or (anchor and file.suffix == ".md" and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_the_index_lists_every_page():
    assert set(MANUAL) - {file for _, file, _ in links(INDEX)} == {INDEX}


def test_a_missing_file_image_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# What `join` does, and why\n\n## Limits\n\n## Limits\n\n```\n# Comment\n[code](no.md)\n```\n\n"
        "[a](#what-join-does-and-why) [b](page.md#limits-1) [c](https://example.com/no.md)\n\n"
        "| Broken |\n|---|\n| [d](gone.md) ![e](gone.png) [f](#comment) [g](page.md#limits-2) |\n"
    )
    assert broken_links(page) == ["gone.md", "gone.png", "#comment", "page.md#limits-2"]
