"""Checksums of RocksDB's table files that are known to be sound.

RocksDB tests a block only when it reads it, and reading every key through it takes thirty times as
long as a checksum of the same bytes. A table file never changes, so one reading is enough.
"""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from crc32c import crc32c

_FILE = "SOUND"
_BLOCK = 1 << 18
_FRESH_SECONDS = 600  # for which a file is taken to be as RocksDB wrote it

Checksums = dict[str, int]  # by the file's name


def checksums_of(files: Iterable[Path]) -> Checksums:
    """One that cannot be read has a checksum that no file has."""
    found = {}
    for path in files:
        found[path.name], checksum = -1, 0
        with suppress(OSError), path.open("rb", buffering=0) as file:
            while block := file.read(_BLOCK):
                checksum = crc32c(block, checksum)
            found[path.name] = checksum
    return found


def read_sound(folder: Path) -> Checksums:
    with suppress(OSError, ValueError):
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=Checksums)
    return {}


def write_sound(folder: Path, checksums: Checksums) -> None:
    """A failure costs only time."""
    with suppress(OSError):
        readable = {name: checksum for name, checksum in checksums.items() if checksum >= 0}
        (folder / _FILE).write_bytes(msgspec.json.encode(readable))


def note_fresh_files(folder: Path, opened_at: float) -> None:
    """Add those that this process has just written."""
    with suppress(OSError):
        known, since = read_sound(folder), max(opened_at, time.time() - _FRESH_SECONDS)
        unknown = (path for path in folder.glob("*.sst") if path.name not in known)
        if fresh := [path for path in unknown if path.stat().st_mtime >= since]:
            write_sound(folder, known | checksums_of(fresh))
