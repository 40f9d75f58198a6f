"""The saved tables: an engine's arrays in a file, so that a start need not read every record.

They are the catalog, the pair graph, the rules' values and the matcher's tables, as they stood at
one commit. The journal says which records and pairs have changed since, and those are read from
the store. Nothing is lost with the file, so whatever is in doubt is thrown away and made again.
"""

import hashlib
import logging
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import BinaryIO, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_er.errors import StoreError
from stream_er.kernels import Array, distinct
from stream_er.settings import Settings
from stream_er.storage import Store, state
from stream_er.storage.array_file import ArrayFile, ArrayFileError, write_arrays
from stream_er.storage.derived import remove_folder
from stream_er.storage.journal import Position, tables_folder

logger = logging.getLogger(__name__)

MIN_SAVED_RECORDS = 20_000  # fewer are read in a moment
_STALE_SHARE = 0.02  # of the records, whose change makes it worth saving again
_FILE, _DRAFTS = "arrays", "draft-"
_PACKAGE = Path(__file__).parent.parent
_SHAPING_PACKAGES = ("values", "encoding", "matching", "entities", "engine", "storage")
_SHAPING_LIBRARIES = ("anyascii", "cleanco", "nicknames", "phonenumbers", "numba")


class _Head(msgspec.Struct):
    recipe: str
    position: Position
    next_serial: int


@cache
def _code_digest() -> bytes:
    """Of all that could make other arrays from the same records and the same model."""
    digest = hashlib.sha256(sys.version.encode())
    for name in _SHAPING_PACKAGES:
        for file in sorted((_PACKAGE / name).rglob("*")):
            if file.suffix in (".py", ".txt"):
                digest.update(file.read_bytes())
    digest.update(" ".join(map(metadata.version, _SHAPING_LIBRARIES)).encode())
    return digest.digest()


def _recipe(header: state.StoreHeader) -> str:
    generation = state.encode((header.active.model, header.active.rules))
    return hashlib.sha256(_code_digest() + generation).hexdigest()


@dataclass(frozen=True)
class SavedTables:
    """Those that fit a store as it is committed."""

    path: Path
    file: ArrayFile
    sequence: int
    next_serial: int
    deleted: Array  # the serial numbers of its records that are gone
    changed: Array  # of all the records, old or new, whose entity or pairs have been written

    @classmethod
    def of(cls, store: Store, header: state.StoreHeader) -> Self | None:
        """It reads no array: see `is_sound`."""
        path = tables_folder(store.directory) / _FILE
        if not path.exists():
            return None
        try:
            file = ArrayFile(path)
            head = msgspec.msgpack.decode(file.head, type=_Head)
        except (ArrayFileError, msgspec.DecodeError) as error:
            _discard(path, error)
            return None
        if head.recipe != _recipe(header) or (since := store.keys_since(head.position)) is None:
            return None
        keys = np.frombuffer(since, state.NUMBERED)
        written, changed = (
            distinct(keys["number"][keys["prefix"] == prefix].astype(np.int64))
            for prefix in (state.RECORDS, state.PAIRS)
        )
        deleted = written[written < head.next_serial]
        # Only a store that has been emptied and filled again writes an old record.
        if any(map(store.get, state.all_numbered(state.RECORDS, deleted))):
            return None
        return cls(path, file, head.position.sequence, head.next_serial, deleted, changed)

    @property
    def has_matcher(self) -> bool:
        return "matcher.buckets" in self.file

    def is_sound(self, *parts: str) -> bool:
        """If not, the file is deleted, so that it is due again."""
        try:
            for part in parts:
                self.file.verify(f"{part}.")
        except ArrayFileError as error:
            _discard(self.path, error)
            return False
        return True


def _discard(path: Path, error: Exception) -> None:
    logger.warning("The saved tables in %s are damaged, so they are made again: %s", path, error)
    with suppress(OSError):
        path.unlink()


def without_saving(settings: Settings) -> Settings:
    """For a store whose tables would not be used again, such as a temporary one."""
    return replace(settings, store=replace(settings.store, save_tables=False))


def prepare_saving(store: Store, settings: Settings, *, with_matcher: bool) -> bool:
    """For the store's writer: whether the tables should be saved now. If so, they can be."""
    header, folder = state.read_header(store), tables_folder(store.directory)
    if not settings.store.save_tables or header is None or header.record_count < MIN_SAVED_RECORDS:
        remove_folder(folder)
        return False
    if header.pending is not None:
        return False
    saved = SavedTables.of(store, header)
    if saved is not None and (saved.has_matcher or not with_matcher):
        changes = max(len(saved.changed), header.next_serial - saved.next_serial)
        if changes <= header.record_count * _STALE_SHARE:
            return False
    store.journal.restart(saved.sequence if saved else None)
    for draft in folder.glob(f"{_DRAFTS}*"):  # a crash leaves one
        draft.unlink()
    return True


@contextmanager
def drafting(directory: Path) -> Iterator[BinaryIO]:
    """A file that then takes the place of the saved tables.

    A purge removes it, and so makes this fail. Enter it before reading what is to be saved.
    """
    folder = tables_folder(directory)
    draft = folder / f"{_DRAFTS}{os.getpid()}"
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(folder / _FILE)
    finally:
        draft.unlink(missing_ok=True)


def write_tables(
    file: BinaryIO, store: Store, header: state.StoreHeader, arrays: Mapping[str, Array]
) -> None:
    """`arrays` must be those of the store as it is committed."""
    # As much again stays free, so that no commit fails for the sake of a quicker start.
    needed = 2 * sum(array.nbytes for array in arrays.values())
    if shutil.disk_usage(store.directory).free < needed:
        raise StoreError(f"that needs {needed / 1e6:,.0f} MB free in {store.directory}")
    newest = state.numbered(state.RECORDS, max(0, header.next_serial - 1))
    head = _Head(_recipe(header), store.position([state.HEADER, newest]), header.next_serial)
    write_arrays(file, msgspec.msgpack.encode(head), arrays)
