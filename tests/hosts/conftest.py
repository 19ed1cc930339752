"""These tests run real agent binaries, so pytest first moves into a loopback-only network namespace."""

from pathlib import Path

import pytest

from tests.release.releases import RELEASES, InstalledRelease
from tests.support import network
from tests.support.agents import ClaudeCode, Codex
from tests.support.programs import unavailable


def pytest_configure(config):
    # This comes before xdist starts its workers, which inherit the namespace along with all that they start.
    targets = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    only_these_tests = all(target.is_relative_to(Path(__file__).resolve().parent) for target in targets)
    if only_these_tests and not network.is_isolated() and network.can_isolate():
        # Installing one needs the network.
        for release in RELEASES.values() if config.option.markexpr != "smoke" else ():
            InstalledRelease(release)
        network.isolate()


def pytest_runtest_setup():
    if network.is_isolated():
        return
    if network.can_isolate():
        unavailable("the host tests need a run of their own: `pytest tests/hosts`")
    unavailable("the host tests need Linux, with root or with unprivileged user namespaces")


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda rig: rig.host)
def rig(request):
    """The classes of the two usual hosts in turn. `test_every_host.py` runs the others too."""
    return request.param


@pytest.fixture
def agent(rig, machine, clone):
    """Each host in turn, in a clone that has not joined a room."""
    return rig(machine, clone)
