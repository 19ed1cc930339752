"""This machine's sign-in and key, and its calls to the hub.

~/.agentroom/market/
    account.json     the hub, the name and the token
    key              the private key, which outlasts a sign-out
    known-keys.json  the keys of those with whom this machine has dealt
    posted/KEY/      what a posted job will send, and its delivery as a patch
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from nacl.public import PrivateKey

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.home import FOLDER, market_account
from agentroom_hub.protocol.fields import A
from agentroom_market.protocol.calls import SHOW, Call, OneJob, R
from agentroom_market.protocol.records import Job

_SECONDS = 120
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def folder() -> Path:
    for each in (Path.home() / FOLDER, found := market_account().parent):
        each.mkdir(mode=0o700, exist_ok=True)
    return found


class Account(Struct):
    hub: str
    name: str
    token: str

    @classmethod
    def read(cls) -> "Account":
        try:
            return msgspec.json.decode(market_account().read_text("utf-8-sig"), type=cls)
        except FileNotFoundError:
            raise CommandError(
                "You are not signed in to a marketplace.", "Run `agentroom login --hub URL`."
            ) from None
        except ValueError:
            raise CommandError(
                f"{market_account()} cannot be read.", "Move it away, and sign in again."
            ) from None

    def save(self) -> None:
        folder()
        write_atomically(market_account(), msgspec.json.encode(self), mode=0o600, sync=True)

    def call(self, call: Call[A, R], arguments: A) -> R:
        headers = {"Authorization": f"Bearer {self.token}"}
        return hub_api.post(
            self.hub, f"market/{call.name}", arguments, call.result, headers=headers, seconds=_SECONDS
        )

    def job(self, id: int) -> Job:
        return self.call(SHOW, OneJob(id))


def create_key() -> PrivateKey:
    """Keeps one that exists, since the jobs under way are sealed to it."""
    with suppress(FileExistsError), os.fdopen(os.open(folder() / "key", _NEW_FILE, 0o600), "w") as file:
        file.write(bytes(PrivateKey.generate()).hex())
        file.flush()
        os.fsync(file.fileno())
    return private_key()


def private_key() -> PrivateKey:
    file = folder() / "key"
    try:
        if file.stat().st_mode & 0o077:
            raise CommandError(f"Others can read your private key in {file}.", f"Run `chmod 600 {file}`.")
        return PrivateKey(bytes.fromhex(file.read_text("utf-8-sig")))
    except (FileNotFoundError, ValueError):
        cure = "Put it back from a backup, or remove it, sign out and sign in again."
        raise CommandError(f"Your private key in {file} is missing or damaged.", cure) from None
