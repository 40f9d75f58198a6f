"""A store as one file.

The file is gzip, whose checksum shows damage and truncation. It holds a signature and then frames,
each a length in 4 bytes and MessagePack: the head first, then batches of the store's items.
Only current values are copied, so a backup holds no record that was deleted before it.
"""

import gzip
import os
import tempfile
import time
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from os import PathLike
from pathlib import Path

import msgspec

from stream_er.errors import StoreError
from stream_er.storage.store import STORE_FORMAT, FrozenStore, Store, refuse_newer

BACKUP_FORMAT = 1
_SIGNATURE = b"stream-er backup"
_BATCH_BYTES = 4 << 20
_GZIP_WINDOW = 31  # makes zlib write gzip's header and checksum

_Items = list[tuple[bytes, bytes]]


class Backup(msgspec.Struct):
    """The file's head."""

    version: int
    store_format: int
    made_at: float


class _Version(msgspec.Struct):
    version: int


def back_up(directory: str | PathLike[str], file: str | PathLike[str]) -> Backup:
    """The store may be in use. `file` appears only when it is whole, and must not exist."""
    directory, file = Path(directory), Path(file)
    if file.exists():
        raise StoreError(f"{file} exists, and a backup replaces nothing: give another name")
    file.parent.stat()
    head = Backup(BACKUP_FORMAT, STORE_FORMAT, time.time())
    with FrozenStore(directory) as store:
        try:
            _write(file, backup_parts(store, head))
        except OSError as error:
            raise StoreError(f"cannot write the backup {file}: {error.strerror}") from error
    return head


def restore(file: str | PathLike[str], directory: str | PathLike[str]) -> Backup:
    """Into a directory that is empty or absent. The store appears only when it is whole."""
    directory, file = Path(directory), Path(file)
    if directory.exists() and any(directory.iterdir()):
        raise StoreError(f"{directory} is not empty, and a restore replaces nothing")
    try:
        with closing(_frames(file)) as frames:
            head = _head(next(frames, b""), file)
            directory.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(".restore", ".", directory) as draft:
                _fill(Path(draft), frames)
                for entry in Path(draft).iterdir():
                    entry.rename(directory / entry.name)
    except (gzip.BadGzipFile, zlib.error, EOFError, msgspec.DecodeError) as error:
        raise StoreError(f"{file} is damaged, or is not a stream-er backup") from error
    return head


def backup_parts(store: Store, head: Backup | None = None) -> Iterator[bytes]:
    """The bytes of a backup file."""
    head = head or Backup(BACKUP_FORMAT, STORE_FORMAT, time.time())
    packer = zlib.compressobj(level=1, wbits=_GZIP_WINDOW)
    frames = map(_frame, chain([head], _batches(store)))
    yield from map(packer.compress, chain([_SIGNATURE], frames))
    yield packer.flush()


def _write(file: Path, parts: Iterable[bytes]) -> None:
    with tempfile.TemporaryDirectory(".backup", ".", file.parent) as folder:
        draft = Path(folder, file.name)
        draft.touch(0o600)  # as private as the store
        with draft.open("wb") as raw:
            raw.writelines(parts)
            raw.flush()
            os.fsync(raw.fileno())
        draft.rename(file)


def _frame(content: object) -> bytes:
    body = msgspec.msgpack.encode(content)
    return len(body).to_bytes(4) + body


def _batches(store: Store) -> Iterator[_Items]:
    items: _Items = []
    size = 0
    for key, value in store.scan(b""):
        items.append((key, value))
        size += len(key) + len(value)
        if size >= _BATCH_BYTES:
            yield items
            items, size = [], 0
    yield items


def _frames(file: Path) -> Generator[bytes, None, None]:
    with gzip.open(file) as packed:
        if packed.read(len(_SIGNATURE)) == _SIGNATURE:
            while length := packed.read(4):
                yield packed.read(int.from_bytes(length))


def _head(frame: bytes, file: Path) -> Backup:
    if (version := msgspec.msgpack.decode(frame, type=_Version).version) > BACKUP_FORMAT:
        raise StoreError(
            f"the backup {file} has version {version}, and this release reads up to version "
            f"{BACKUP_FORMAT}: upgrade stream-er"
        )
    head = msgspec.msgpack.decode(frame, type=Backup)
    refuse_newer(head.store_format, f"the store in {file}")
    return head


def _fill(directory: Path, frames: Iterator[bytes]) -> None:
    with Store(directory) as store:
        for frame in frames:
            store.staged.update(msgspec.msgpack.decode(frame, type=_Items))
            store.commit()
