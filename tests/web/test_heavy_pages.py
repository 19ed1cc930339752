"""A page stays in proportion to what was written, and a long one still connects."""

import pytest
from websockets.sync.client import connect

from agentroom_web.filters import markdown

RAGGED_TABLE = "|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250
ONE_LINK_OFTEN = "[a] " * 4000 + f"\n\n[a]: https://example.com/{'x' * 16_000}"
DENSE = ["`a` " * 8000, "*a* " * 8000, "a\n\n" * 10_000, "- a\n" * 8000, "|a|b|\n|-|-|\n" + "|1|2|\n" * 5000]


@pytest.mark.parametrize("text", [RAGGED_TABLE, ONE_LINK_OFTEN, *DENSE], ids=range(2 + len(DENSE)))
def test_markdown_does_not_swell(text):
    assert len(markdown(text)) < 16 * len(text)


def test_dense_tables_and_long_lists_are_still_drawn():
    assert markdown("|a|b|c|\n|-|-|-|\n" + "|1|2|3|\n" * 500).count("<td>") == 1500
    assert markdown("- a\n" * 500).count("<li>") == 500


def test_a_page_of_more_than_a_mebibyte_stays_connected(room, ada):
    for number in range(40):
        ada.send_message(text=f"{number} {'word & ' * 3400}")
    cookie = {"Cookie": f"room_{room.id}={room.sam.in_browser().secret}"}
    url = f"ws{room.hub.url.removeprefix('http')}/room/{room.id}/live"
    with connect(url, additional_headers=cookie, proxy=None, max_size=None) as page:
        assert len(page.recv(30)) > 1024 * 1024
        ada.send_message(text="Still here")
        while "Still here" not in page.recv(30):
            pass
