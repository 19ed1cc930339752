import pytest

from tests.support.page import RoomPage


@pytest.fixture
def view(browser, room):
    """The page of Sam, the owner."""
    with RoomPage(browser, room.sam.link) as view:
        yield view


@pytest.fixture
def kims(browser, kim):
    """The page of Kim, a member."""
    with RoomPage(browser, kim.link) as view:
        yield view


@pytest.fixture
def stranger(browser, hub):
    """A Playwright page in a browser that has no seat."""
    with browser.new_context(base_url=hub.url) as context:
        yield context.new_page()
