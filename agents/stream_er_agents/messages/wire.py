"""What all messages share: a key and a value, and a schema version."""

import time
from collections.abc import Sequence
from typing import Protocol, TypeVar

import msgspec

from stream_er.errors import InputError
from stream_er_agents.errors import NewerVersionError

VERSION = 1

KeyValue = tuple[bytes | None, bytes | None]
_T = TypeVar("_T")


class Received(Protocol):
    """A message as either Kafka client hands it over."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]]


class _Versioned(msgspec.Struct):
    version: int = VERSION


def check_version(version: int, what: str) -> None:
    if version > VERSION:
        raise NewerVersionError(
            f"{what} has version {version}, and this release reads up to version {VERSION}: "
            "upgrade stream-er"
        )


def decode_versioned(data: bytes | None, kind: type[_T], what: str) -> _T:
    """JSON of the given type. The version is read first, as a newer one may have any shape."""
    try:
        check_version(msgspec.json.decode(data or b"", type=_Versioned).version, what)
        return msgspec.json.decode(data or b"", type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{what} cannot be read: {error}") from None


def sent_at(message: Received) -> float:
    """Seconds since the epoch. A producer may leave the timestamp out."""
    return message.timestamp / 1000 if message.timestamp > 0 else time.time()
