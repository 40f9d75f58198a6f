"""What the search index lacks of the store.

A record never changes under its serial number, since each version takes a new one. So the index
catches up by removing the serial numbers that are gone, and adding those past its bookmark. The
engine need not tell it anything, and pays nothing for it.
"""

import zlib
from collections.abc import Iterator
from typing import NamedTuple, Self

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.errors import StoreError
from stream_er.kernels import Array
from stream_er.search.documents import IndexOptions
from stream_er.storage import Store, state

_UPDATE_RECORDS, _UPDATE_BYTES = 2000, 1 << 20
_COMMIT_RECORDS = 100_000  # so that a long build can be searched, and resumed
_SAMPLES = 16


class Bookmark(msgspec.Struct, frozen=True):
    options: IndexOptions
    next_serial: int
    # Of a few records, by serial number. They tell when another store has taken this one's place.
    checksums: dict[int, int]


class IndexUpdate(msgspec.Struct, frozen=True):
    options: IndexOptions
    survivors: bytes | None = None  # 64-bit serial numbers. Every other document is to go
    serials: list[int] = []  # of the records to add
    records: list[bytes] = []  # as the store has them
    bookmark: Bookmark | None = None  # commit, with this


class LiveSerials(NamedTuple):
    """The records that the store held at one commit."""

    serials: Array
    next_serial: int

    @classmethod
    def of(cls, view: View) -> Self:
        return cls(view.serials[view.times < np.inf], view.next_serial)


def header_of(store: Store) -> state.StoreHeader:
    if (header := state.read_header(store)) is None:
        raise StoreError(f"the store {store.directory} holds nothing yet")
    return header


def updates(
    store: Store, live: LiveSerials, options: IndexOptions, start: int, held: int
) -> Iterator[IndexUpdate]:
    """For an index of `held` records before the serial number `start`. The last update commits.

    Any thread may read them while the store changes. A record deleted meanwhile is left out.
    """
    survivors = live.serials[: np.searchsorted(live.serials, start)]
    if len(survivors) != held:
        yield IndexUpdate(options, survivors.tobytes())
    uncommitted = 0
    while True:
        serials, records, start = _read(store, start, live.next_serial)
        uncommitted += len(serials)
        bookmark = None
        if start == live.next_serial or uncommitted >= _COMMIT_RECORDS:
            bookmark, uncommitted = Bookmark(options, start, _checksums(store, live, start)), 0
        yield IndexUpdate(options, None, serials, records, bookmark)
        if start == live.next_serial:
            return


def is_same_store(bookmark: Bookmark | None, store: Store) -> bool:
    return bookmark is None or (
        bookmark.next_serial <= header_of(store).next_serial
        and all(_checksum(store, at) in (known, None) for at, known in bookmark.checksums.items())
    )


def _read(store: Store, start: int, end: int) -> tuple[list[int], list[bytes], int]:
    """Some records, and the serial number to go on from. A scan left open would stall a purge."""
    serials: list[int] = []
    records: list[bytes] = []
    size = 0
    for key, data in store.scan(state.RECORDS, start.to_bytes(8)):
        if (serial := int.from_bytes(key[1:])) >= end:
            break
        if len(serials) == _UPDATE_RECORDS or size >= _UPDATE_BYTES:
            return serials, records, serial
        serials.append(serial)
        records.append(data)
        size += len(data)
    return serials, records, end


def _checksums(store: Store, live: LiveSerials, end: int) -> dict[int, int]:
    serials = live.serials[: np.searchsorted(live.serials, end)]
    newest_first = serials[:: -max(1, len(serials) // _SAMPLES)].tolist()
    return {at: found for at in newest_first if (found := _checksum(store, at)) is not None}


def _checksum(store: Store, serial: int) -> int | None:
    # A scan, since `get` would also see what another thread has staged.
    for _, data in store.scan(state.numbered(state.RECORDS, serial)):
        return zlib.crc32(data)
    return None
