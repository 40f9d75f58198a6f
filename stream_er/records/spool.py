"""Records that are parsed once and read several times, in bounded memory."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import BinaryIO

import msgspec

from stream_er.records.record import Record

_PART = 200  # records
_decode = msgspec.msgpack.Decoder(list[Record]).decode


class Spool:
    """The first pass reads `records` and copies them to `file`. Later ones read that copy.

    So every pass sees the same records, even if their own file changes meanwhile.
    """

    def __init__(self, records: Iterable[Record], file: BinaryIO) -> None:
        self._unread, self._file = iter(records), file
        self._sizes: list[int] = []

    def __iter__(self) -> Iterator[Record]:
        self._file.seek(0)
        for size in self._sizes:
            yield from _decode(self._file.read(size))
        while part := list(islice(self._unread, _PART)):
            self._sizes.append(self._file.write(msgspec.msgpack.encode(part)))
            yield from part
