"""Durable bytes by key, in RocksDB.

Writes are staged, and reach the disk together on `commit`. In between, the Kafka service copies
them to its changelog. What the keys mean is in `stream_er.storage.state`.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

import rocksdict

from stream_er.errors import StoreError
from stream_er.storage.derived import remove_folder
from stream_er.storage.journal import Journal, Position, tables_folder
from stream_er.storage.owner import forget_owner
from stream_er.storage.rocksdb import (
    CommitMark,
    close_after_writing,
    open_for_reading,
    open_for_writing,
    reading,
)
from stream_er.storage.search_folder import remove_search_folder

STORE_FORMAT = 1
FORMAT_KEY = b"\x00format"
# In a copy of a changelog for as long as it may hold only part of a commit.
CATCHING_UP_KEY = b"\x00catching up"


def refuse_newer(found: int, what: str) -> None:
    if found > STORE_FORMAT:
        raise StoreError(
            f"{what} has format {found}, and this release reads up to format {STORE_FORMAT}: "
            "upgrade stream-er"
        )


class Store:
    """One directory, open in one process at a time. A damaged one is refused, unchanged."""

    def __init__(self, directory: Path, *, create: bool = True) -> None:
        self.directory = directory
        self.staged: dict[bytes, bytes | None] = {}  # None deletes the key
        self._opened_at = time.time()
        self._db = open_for_writing(directory, create)
        self._committed = self._db.latest_sequence_number()
        self.journal = Journal(directory)
        try:
            self._refuse_newer()
            forget_owner(directory)
            self.journal.mend()
            if self.get(FORMAT_KEY) is None:
                self.staged[FORMAT_KEY] = b"%d" % STORE_FORMAT
                self.commit()
        except BaseException:
            self.close()
            raise
        self._mark()

    def get(self, key: bytes) -> bytes | None:
        return self.staged[key] if key in self.staged else self._db.get(key)

    def get_many(self, keys: list[bytes]) -> list[bytes]:
        """The values of keys that all exist. It is quickest for keys that follow one another."""
        values, staged, cursor = [], self.staged, None
        for key in keys:
            if (value := staged.get(key)) is None:
                cursor = cursor or self._db.iter()
                if cursor.key() != key:
                    cursor.seek(key)
                    if cursor.key() != key:
                        raise StoreError(f"the store {self.directory} has lost the key {key!r}")
                value = cursor.value()
                cursor.next()
            values.append(value)
        return values

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Committed items under `prefix` in key order, from the key `prefix + start`."""
        cursor = self._db.iter()
        cursor.seek(prefix + start)
        while cursor.valid() and (key := cursor.key()).startswith(prefix):
            yield key, cursor.value()
            cursor.next()
        with reading(self.directory):
            cursor.status()

    def commit(self) -> None:
        """Write all that is staged, or none of it, and wait for the disk."""
        if not self.staged:
            return
        batch = rocksdict.WriteBatch(raw_mode=True)
        for key, value in self.staged.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        self.journal.note(self._db.latest_sequence_number(), self.staged)
        durably = rocksdict.WriteOptions()
        durably.sync = True
        try:
            self._db.write(batch, durably)
        except Exception as error:  # rocksdict raises nothing more specific
            raise StoreError(f"cannot write to the store {self.directory}: {error}") from error
        self.staged = {}
        self._mark()

    def position(self, witnesses: Iterable[bytes]) -> Position:
        """After the last commit, with the values that these keys then had."""
        items = {key: self._db.get(key) for key in witnesses}
        return Position.of(self._db.latest_sequence_number(), items)

    def keys_since(self, start: Position) -> bytes | None:
        """The numbered keys that commits have written since, if the journal knows them all."""
        found = self.journal.between(start, self._db.latest_sequence_number())
        return found[1] if found and found[0] == self.position(found[0].witnesses) else None

    def purge(self) -> None:
        """Rewrite the files, so that deleted and replaced values are in none of them."""
        remove_search_folder(self.directory)
        remove_folder(tables_folder(self.directory))
        failure = f"cannot purge the store {self.directory}, so deleted values are still on disk"
        everything = rocksdict.CompactOptions()
        everything.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force())
        try:
            self._db.flush()
            self._mark()
            old = {file["name"] for file in self._db.live_files()}
            self._db.compact_range(None, None, everything)
        except Exception as error:  # rocksdict raises nothing more specific
            raise StoreError(f"{failure}: {error}") from error
        # RocksDB's C interface drops the status of a compaction.
        if any(file["name"] in old for file in self._db.live_files()):
            raise StoreError(f"{failure}: it needs free room for a second copy of the store")

    def close(self) -> None:
        # After a failed write RocksDB raises that error again. Every commit is on disk already.
        with suppress(Exception):
            self._mark()
            close_after_writing(self._db, self.directory, self._opened_at)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _refuse_newer(self) -> None:
        refuse_newer(int(self.get(FORMAT_KEY) or STORE_FORMAT), f"the store {self.directory}")

    def _mark(self) -> None:
        """Right after a commit, this allows for that one to be torn. Called again, for none."""
        before, self._committed = self._committed, self._db.latest_sequence_number()
        CommitMark(before, self._committed).write(self.directory)


class FrozenStore(Store):
    """A store as it stood at one commit, though another process may be writing to it.

    It takes no lock and cannot commit.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.staged, self.journal = {}, Journal(directory)
        self._db = open_for_reading(directory)
        with reading(directory):
            self._refuse_newer()

    def close(self) -> None:
        with suppress(Exception):
            self._db.close()

    def _mark(self) -> None:
        pass
