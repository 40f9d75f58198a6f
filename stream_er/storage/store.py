"""Durable bytes by key, in RocksDB.

Writes are staged, and reach the disk together on `commit`. In between, the Kafka service copies
them to its changelog. What the keys mean is in `stream_er.storage.state`.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

import rocksdict

from stream_er.errors import StoreError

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
    """One directory, open in one process at a time."""

    def __init__(self, directory: Path, *, create: bool = True) -> None:
        self.directory = directory
        self.staged: dict[bytes, bytes | None] = {}  # None deletes the key
        self._db = _open_rocksdb(directory, create)
        found = self.get(FORMAT_KEY)
        if found is None:
            self._db[FORMAT_KEY] = found = b"%d" % STORE_FORMAT
        try:
            refuse_newer(int(found), f"the store {directory}")
        except StoreError:
            self.close()
            raise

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
        durably = rocksdict.WriteOptions()
        durably.sync = True
        try:
            self._db.write(batch, durably)
        except Exception as error:  # rocksdict raises nothing more specific
            raise StoreError(f"cannot write to the store {self.directory}: {error}") from error
        self.staged = {}

    def purge(self) -> None:
        """Rewrite the files, so that deleted and replaced values are in none of them."""
        self._db.flush()
        everything = rocksdict.CompactOptions()
        everything.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force())
        self._db.compact_range(None, None, everything)

    def close(self) -> None:
        # After a failed write RocksDB raises that error again. Every commit is on disk already.
        with suppress(Exception):
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def _open_rocksdb(directory: Path, create: bool) -> rocksdict.Rdict:
    # A folder of its own, so that a state directory may hold other things.
    path = directory / "rocksdb"
    if not create and not path.is_dir():
        raise StoreError(f"there is no store in {directory}")
    options = rocksdict.Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_compression_type(rocksdict.DBCompressionType.lz4())
    options.set_keep_log_file_num(2)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        path.mkdir(mode=0o700, exist_ok=True)
        return rocksdict.Rdict(str(path), options)
    except Exception as error:  # rocksdict raises nothing more specific
        if "LOCK" in str(error):
            raise StoreError(f"the store {directory} is in use by another process") from error
        raise StoreError(f"cannot open the store {directory}: {error}") from error
