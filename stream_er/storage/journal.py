"""The folder of the saved tables, and its journal of what each commit has changed since.

The journal has numbered keys and no values. A commit's line is written before the commit and never
synced. So after a crash it may have a line too many, which is passed over, and after a power cut
too few, which shows as a gap in RocksDB's sequence numbers.
"""

import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

_FRAME = struct.Struct("<II")  # a line's length and its checksum
_KEY_BYTES = 9  # a letter and a number


def tables_folder(directory: Path) -> Path:
    return directory / "tables"


class Position(msgspec.Struct, frozen=True, array_like=True):
    """A store as it stood after one commit."""

    sequence: int
    # Checksums of a few values. They tell another store that has had as many writes from this one.
    witnesses: dict[bytes, int]

    @classmethod
    def of(cls, sequence: int, items: Mapping[bytes, bytes | None]) -> "Position":
        return cls(sequence, {key: zlib.crc32(value or b"") for key, value in items.items()})


class _Line(msgspec.Struct, array_like=True):
    before: int
    after: Position
    keys: bytes


class Journal:
    """It is kept only while the folder is there."""

    def __init__(self, directory: Path) -> None:
        self._path = tables_folder(directory) / "journal"

    def note(self, before: int, staged: dict[bytes, bytes | None]) -> None:
        """A failure leaves a gap, and so costs only the saved tables."""
        with suppress(OSError):
            handle = os.open(self._path, os.O_WRONLY | os.O_APPEND)
            with os.fdopen(handle, "ab") as file:
                ends = next(iter(staged)), next(reversed(staged))
                after = Position.of(before + len(staged), {key: staged[key] for key in ends})
                keys = b"".join([key for key in staged if len(key) == _KEY_BYTES])
                file.write(_framed(_Line(before, after, keys)))

    def restart(self, sequence: int | None) -> None:
        """For the store's writer. Make the folder, and drop the lines before this point, or all."""
        kept = [] if sequence is None else [it for it in self._lines() if it.before >= sequence]
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        draft = self._path.with_suffix(".next")
        draft.write_bytes(b"".join(map(_framed, kept)))
        draft.replace(self._path)

    def mend(self) -> None:
        """For the store's writer. A line that a crash cut short would hide those after it."""
        with suppress(OSError):
            if (size := max((end for end, _ in self._frames()), default=0)) < self._size():
                os.truncate(self._path, size)

    def between(self, start: Position, sequence: int) -> tuple[Position, bytes] | None:
        """Where the commits from `start` to `sequence` led, and their keys, if it has them all."""
        lines = {line.before: line for line in self._lines()}  # the last is the one that happened
        position, keys = start, []
        while position.sequence < sequence and (line := lines.get(position.sequence)):
            position = line.after
            keys.append(line.keys)
        return (position, b"".join(keys)) if position.sequence == sequence else None

    def _size(self) -> int:
        return self._path.stat().st_size

    def _lines(self) -> Iterator[_Line]:
        decode = msgspec.msgpack.Decoder(_Line).decode
        return (decode(line) for _, line in self._frames())

    def _frames(self) -> Iterator[tuple[int, bytes]]:
        """Each whole line, with where it ends."""
        data, end = b"", 0
        with suppress(OSError):
            data = self._path.read_bytes()
        while end + _FRAME.size <= len(data):
            length, checksum = _FRAME.unpack_from(data, end)
            start, end = end + _FRAME.size, end + _FRAME.size + length
            if not length or zlib.crc32(data[start:end]) != checksum:
                return
            yield end, data[start:end]


def _framed(line: _Line) -> bytes:
    data = msgspec.msgpack.encode(line)
    return _FRAME.pack(len(data), zlib.crc32(data)) + data
