import gc

pytest_plugins = [
    "tests.support.advisors",
    "tests.support.browser",
    "tests.support.hubs",
    "tests.support.machines",
    "tests.support.room",
    "tests.support.services",
    "tests.support.team",
]


def pytest_collection_finish():
    """What is imported by now stays, so the garbage collector need not walk through it again and again."""
    gc.freeze()
