import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event
from typing import NamedTuple

import pytest

from tests.release.releases import RELEASES, Build, Environment, InstalledRelease
from tests.release.tour import Tour
from tests.support.hubs import HubProcess, running_hubs
from tests.support.programs import REPOSITORY


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    return InstalledRelease(RELEASES[request.param])


@pytest.fixture(scope="session")
def today(tmp_path_factory):
    """This checkout, with its uncommitted changes."""
    return Build(sys.prefix, REPOSITORY, tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def installation(release, machine, tmp_path):
    """The release as `machine` has it, until `installation.install(today)` upgrades it in place."""
    environment = Environment(tmp_path / "my tools")
    environment.create()
    environment.install(release)
    machine.install("agentroom", environment.agentroom)
    return environment


class Rollout(NamedTuple):
    old: HubProcess
    new: HubProcess
    # Those that the old hub served while the new one started.
    tours: list[Tour]


@pytest.fixture(scope="session")
def rollout(release, tmp_path_factory, new_database, redis_url):
    """The release's hub, and today's, which was started on the same database while the first was busy."""
    settings = {"DATABASE_URL": new_database(), "REDIS_URL": redis_url}
    with ExitStack() as stack:
        (old,) = stack.enter_context(running_hubs(1, tmp_path_factory, program=release.agentroom, **settings))
        tours, started = [Tour(old)], Event()

        def keep_busy():
            while not started.is_set():
                tours.append(Tour(old))

        with ThreadPoolExecutor() as pool:
            busy = pool.submit(keep_busy)
            try:
                (new,) = stack.enter_context(running_hubs(1, tmp_path_factory, **settings))
            finally:
                started.set()
            busy.result()
        yield Rollout(old, new, tours)
