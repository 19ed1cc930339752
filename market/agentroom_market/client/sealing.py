"""Seals a parcel with libsodium's `crypto_box`, so that only its reader can open it and knows its sender."""

import hashlib

from msgspec import Struct
from nacl.exceptions import CryptoError
from nacl.public import Box, PublicKey

from agentroom_cli.errors import CommandError
from agentroom_cli.identity.store import PrivateList
from agentroom_market.client import account, parcels
from agentroom_market.client.account import Account
from agentroom_market.client.parcels import BadParcel, Parcel
from agentroom_market.protocol import calls
from agentroom_market.protocol.records import Job, Offer


class _KnownKey(Struct):
    hub: str
    name: str
    key: bytes


def _box(job: Job, offer: Offer) -> Box:
    own, other = (job.poster_key, offer.helper_key) if job.key else (offer.helper_key, job.poster_key)
    if own != bytes((key := account.private_key()).public_key):
        raise CommandError(
            f"Job {job.id} is sealed to another key of yours.", "Go on with it on that machine."
        )
    return Box(key, PublicKey(other))


def _label(job: Job, offer: Offer, kind: str) -> bytes:
    """It is sealed with the parcel, so that the hub cannot pass one off as another."""
    return f"{kind} of job {job.id}, offer {offer.number}\n".encode()


def seal(job: Job, offer: Offer, kind: str, packed: bytes) -> bytes:
    try:
        return bytes(_box(job, offer).encrypt(_label(job, offer, kind) + packed))
    except CryptoError:
        raise CommandError("The other side's key cannot be used.") from None


def fetch(me: Account, job: Job, offer: Offer, kind: str, parcel: type[Parcel]) -> Parcel:
    box, label = _box(job, offer), _label(job, offer, kind)
    sealed = me.call(calls.FETCH, calls.Fetch(job.id, offer.number, kind)).sealed
    try:
        opened = box.decrypt(sealed)
    except CryptoError:
        raise BadParcel("It was not sealed for you by the other side, or was changed on its way.") from None
    if not opened.startswith(label):
        raise BadParcel("It belongs to another job or offer.")
    return parcels.unpack(opened.removeprefix(label), parcel)


def short(key: bytes) -> str:
    """For two people to compare by another way than the hub."""
    return hashlib.sha256(key).digest()[:10].hex(" ", 2)


def _known() -> PrivateList[_KnownKey]:
    return PrivateList("market/known-keys", list[_KnownKey])


def describe(me: Account, name: str, key: bytes) -> str:
    earlier = [each.key for each in _known().read() if (each.hub, each.name) == (me.hub, name)]
    if key in earlier:
        return f"{name}'s key is the one that you have dealt with before."
    if earlier:
        return (
            f"! {name}'s key has changed, to {short(key)}. That may be a new machine. Ask them before you "
            "go on."
        )
    return f"{name}'s key is {short(key)}, and new to you. Their `agentroom market balance` shows it too."


def remember(me: Account, name: str, key: bytes) -> None:
    with (store := _known()).locked():
        if (known := _KnownKey(me.hub, name, key)) not in (every := store.read()):
            store.write([*every, known])
