"""`~/.agentroom/`, where a machine keeps what belongs to no one clone."""

import secrets
from contextlib import suppress
from pathlib import Path

FOLDER = ".agentroom"
# The variable by which a runner finds every process that it has caused.
RUNNER_MARK = "AGENTROOM_RUNNER"


def market_account() -> Path:
    """It exists while this machine is signed in to a marketplace."""
    return Path.home() / FOLDER / "market" / "account.json"


def machine_id() -> str:
    """Random, since a laptop's host name changes with the network."""
    file = Path.home() / FOLDER / "machine-id"
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError), file.open("x") as new:
            new.write(secrets.token_hex(16))
    return file.read_text()
