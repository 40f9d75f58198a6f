"""Named arrays in one file, which are used where they lie.

An array is mapped copy-on-write: reading it takes only page cache, a page that is changed becomes
the process's own, and the file never changes. Each array is followed by room to grow in, which is
a hole in the file. The index comes last, and then its length and its checksum.
"""

import math
import mmap
import os
import struct
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
from crc32c import crc32c
from numpy.typing import DTypeLike

from stream_er.kernels import Array

_TAIL = struct.Struct("<QI")
_ALIGNMENT = 1 << 16  # a multiple of any size of page
_BLOCK = 1 << 18  # read at a time, to stay in the cache
_ROOM_SHARE, _LEAST_ROOM = 8, 1024


class ArrayFileError(Exception):
    """The file cannot be read, or is not as it was written."""


class _Section(msgspec.Struct, array_like=True):
    start: int
    size: int  # in bytes, with the room
    length: int  # in items, without it
    shape: tuple[int, ...]
    checksum: int


class _Index(msgspec.Struct):
    head: bytes
    sections: dict[str, _Section]


def write_arrays(file: BinaryIO, head: bytes, arrays: Mapping[str, Array]) -> None:
    """It does not wait for the disk. What a power cut loses fails its checksum."""
    sections, start = {}, 0
    for name, array in arrays.items():
        room = len(array) // _ROOM_SHARE + _LEAST_ROOM
        room_bytes = room * array.itemsize * math.prod(array.shape[1:])
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        file.seek(start)
        file.write(data)
        checksum = crc32c(bytes(room_bytes), crc32c(data))
        size, shape = len(data) + room_bytes, (len(array) + room, *array.shape[1:])
        sections[name] = _Section(start, size, len(array), shape, checksum)
        start += -(-size // _ALIGNMENT) * _ALIGNMENT
    index = msgspec.msgpack.encode(_Index(head, sections))
    file.seek(start)
    file.write(index + _TAIL.pack(len(index), crc32c(index)))
    file.flush()


class ArrayFile:
    """It stays readable if the file is then replaced or deleted."""

    def __init__(self, path: Path) -> None:
        try:
            self._file, self._seeking = path.open("rb", buffering=0), threading.Lock()
            weakref.finalize(self, self._file.close)
            end = os.fstat(self._file.fileno()).st_size - _TAIL.size
            length, checksum = _TAIL.unpack(self._read(max(end, 0), _TAIL.size))
            data = self._read(end - length, length) if length <= end else b""
            if crc32c(data) != checksum:
                raise ArrayFileError("its index fails its checksum")
            index = msgspec.msgpack.decode(data, type=_Index)
        except (OSError, struct.error, msgspec.DecodeError) as error:
            raise ArrayFileError(str(error)) from error
        self.head, self._sections = index.head, index.sections
        self._verified: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._sections

    def verify(self, prefix: str) -> None:
        """Read the arrays whose names begin so. Kernels check no bounds, so none is used before."""
        for name, section in self._sections.items():
            if name.startswith(prefix) and name not in self._verified:
                checksum = 0
                for done in range(0, section.size, _BLOCK):
                    try:
                        part = self._read(section.start + done, min(_BLOCK, section.size - done))
                    except OSError as error:
                        raise ArrayFileError(str(error)) from error
                    checksum = crc32c(part, checksum)
                if checksum != section.checksum:
                    raise ArrayFileError(f"the array {name} fails its checksum")
                self._verified.add(name)

    def _read(self, start: int, size: int) -> bytes:
        with self._seeking:  # Windows has no `pread`
            self._file.seek(start)
            return self._file.read(size)

    def length(self, name: str) -> int:
        return self._sections[name].length

    def with_room(self, name: str, dtype: DTypeLike) -> Array:
        """The array, and then zeros. Each call gives a copy of its own."""
        self.verify(name)
        section = self._sections[name]
        if not section.size:
            return np.zeros(section.shape, dtype)
        data = mmap.mmap(
            self._file.fileno(), section.size, access=mmap.ACCESS_COPY, offset=section.start
        )
        return np.frombuffer(data, dtype).reshape(section.shape)

    def exactly(self, name: str, dtype: DTypeLike) -> Array:
        return self.with_room(name, dtype)[: self.length(name)]


def as_array_of_bytes(item: object) -> Array:
    """As MessagePack, for what is no array."""
    return np.frombuffer(msgspec.msgpack.encode(item), np.uint8)
