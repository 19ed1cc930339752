"""What travels between a poster and a helper: plain lists of files, with no archive or patch to interpret."""

import hashlib
import zlib
from typing import Annotated, Final, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from agentroom_cli.errors import CommandError
from agentroom_market.client import paths
from agentroom_market.protocol import limits

PLAIN: Final = "100644"
EXECUTABLE: Final = "100755"
LINK: Final = "120000"
# The files' contents, and room for their paths and a brief.
_MOST_BYTES = limits.UNPACKED_BYTES + 4 * limits.MIB


class BadParcel(CommandError):
    """Its sender is at fault, and not this machine."""


class File(Struct, frozen=True):
    # As git writes it.
    mode: Literal["100644", "100755", "120000"]
    # For a link, where it points.
    content: bytes


Files = Annotated[dict[str, File], Meta(max_length=limits.FILES)]


class Brief(Struct, tag=True):
    text: str
    files: Files
    # Of the hidden tests.
    fingerprint: str


class Tests(Struct, tag=True):
    # From the repository's root, as are the paths of the files.
    folder: str
    files: Files
    command: str
    image: str
    minutes: float
    mib: int
    # Keeps anyone from guessing the tests by their fingerprint.
    salt: bytes

    def __post_init__(self) -> None:
        # A whole number is encoded otherwise, and would have another fingerprint once it is decoded.
        self.minutes = float(self.minutes)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(msgspec.msgpack.encode(self, order="sorted")).hexdigest()


class Delivery(Struct, tag=True):
    # Those that are new or changed, whole.
    files: Files
    deleted: Annotated[list[str], Meta(max_length=limits.FILES)]


Parcel = TypeVar("Parcel", Brief, Tests, Delivery)


def check_size(what: str, count: int, size: int) -> None:
    if count > limits.FILES or size > limits.UNPACKED_BYTES:
        raise CommandError(
            f"{what} {count:,} files of {size / limits.MIB:,.1f} MiB in all.",
            f"The limit is {limits.FILES:,} files and {limits.UNPACKED_BYTES // limits.MIB} MiB.",
        )


def pack(parcel: Brief | Tests | Delivery) -> bytes:
    packed = zlib.compress(msgspec.msgpack.encode(parcel))
    # Sealing adds less than this.
    if len(packed) + 1024 > limits.SEALED_BYTES:
        raise CommandError(
            f"Compressed, that is {len(packed) / limits.MIB:.1f} MiB.",
            f"The limit is {limits.SEALED_BYTES // limits.MIB} MiB, so leave out some large files.",
        )
    return packed


def unpack(packed: bytes, kind: type[Parcel]) -> Parcel:
    """Every path in what it gives is safe to write under a folder."""
    inflating = zlib.decompressobj()
    try:
        data = inflating.decompress(packed, _MOST_BYTES)
        if not inflating.eof:
            raise BadParcel(f"It is cut short, or holds more than {limits.UNPACKED_BYTES // limits.MIB} MiB.")
        parcel: Parcel = msgspec.msgpack.decode(data, type=kind)
    except (zlib.error, ValueError, RecursionError):
        raise BadParcel("It is not in the marketplace's format.") from None
    if problem := paths.problem([*parcel.files], parcel.deleted if isinstance(parcel, Delivery) else []):
        raise BadParcel(problem)
    if any(each.mode == LINK and not paths.is_target(each.content) for each in parcel.files.values()):
        raise BadParcel("It has a link that points nowhere.")
    return parcel
