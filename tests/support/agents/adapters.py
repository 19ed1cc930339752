"""Gives a machine the ACP adapters and Playwright's server, as `up` would have installed them."""

import json
import shutil

from tests.support.programs import PATH, REPOSITORY, unavailable

_INSTALLED = REPOSITORY / ".tools/adapters"
_NODE = REPOSITORY / ".tools/node/bin/node"


def install_node(machine):
    machine.install("node", _NODE if _NODE.exists() else shutil.which("node", path=PATH))


def install_adapters(machine):
    """The tests have no network. A version other than the runner's own is not found, and so fails them."""
    if not (packages := list(_INSTALLED.glob("node_modules/@*/*cp/package.json"))):
        unavailable("the ACP adapters are not installed; run `make hosts`")
    install_node(machine)
    (machine.home / ".agentroom").mkdir(mode=0o700, exist_ok=True)
    (folder := machine.home / ".agentroom/adapters").mkdir()
    for package in packages:
        (folder / f"{package.parent.name}-{json.loads(package.read_text())['version']}").symlink_to(
            _INSTALLED
        )
