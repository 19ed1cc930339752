"""Chromium, started once for all the tests that a process runs."""

import asyncio
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.programs import need


@contextmanager
def _running(loop):
    """Playwright leaves its loop marked as running, which would break `asyncio.run` in other modules."""
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def _chromium():
    from playwright.sync_api import sync_playwright

    # It opens a page for about a third of the work that the whole Chromium needs.
    program = need("chromium-headless-shell")
    with _running(None), ExitStack() as stack:
        playwright = stack.enter_context(sync_playwright())
        browser = stack.enter_context(playwright.chromium.launch(executable_path=program))
        loop, started = asyncio.get_running_loop(), stack.pop_all()
    yield browser, loop
    with _running(loop):
        started.close()


@pytest.fixture(scope="module")
def browser(_chromium):
    browser, loop = _chromium
    with _running(loop):
        yield browser
        for context in browser.contexts:
            context.close()
