"""Records that are parsed once and then read from a copy, in bounded memory."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import BinaryIO

import msgspec

from stream_er.records.record import PackedRecord, Record

_PART = 200  # records
_decode = msgspec.msgpack.Decoder(list[PackedRecord]).decode


class Spool:
    """Every reading gives the same records, even if their own file changes meanwhile."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._sizes: list[int] = []

    def copying(self, records: Iterable[Record]) -> Iterator[Record]:
        unread = iter(records)
        while part := list(islice(unread, _PART)):
            self._sizes.append(self._file.write(msgspec.msgpack.encode(part)))
            yield from part

    def __iter__(self) -> Iterator[PackedRecord]:
        self._file.seek(0)
        for size in self._sizes:
            yield from _decode(self._file.read(size))
