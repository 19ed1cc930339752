import gc
import signal

pytest_plugins = [
    "tests.support.advisors",
    "tests.support.browser",
    "tests.support.github",
    "tests.support.hubs",
    "tests.support.machines",
    "tests.support.room",
    "tests.support.market",
    "tests.support.played_runner",
    "tests.support.played_crew",
    "tests.support.runners",
    "tests.support.landing",
    "tests.support.services",
    "tests.support.team",
]


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and so would every command that a test sends it to."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """What is imported by now stays, so the garbage collector need not walk through it again and again."""
    gc.freeze()
