"""Reading a store as it stood at one commit, whether or not another process is writing to it."""

from collections.abc import Iterator
from pathlib import Path

import rocksdict

from stream_er.errors import StoreError
from stream_er.storage.store import FORMAT_KEY, Store, refuse_newer

_ATTEMPTS = 100


class DamageError(StoreError):
    """RocksDB cannot read a store's files."""


class FrozenStore(Store):
    """Takes no lock and cannot commit."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.staged = {}
        self._db = _open_between_flushes(directory)
        try:
            for _, found in self.scan(FORMAT_KEY):
                refuse_newer(int(found), f"the store {directory}")
        except BaseException:
            self.close()
            raise

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        try:
            yield from super().scan(prefix, start)
        except Exception as error:  # rocksdict raises nothing more specific
            raise DamageError(f"cannot read the store {self.directory}: {error}") from error


def _open_between_flushes(directory: Path) -> rocksdict.Rdict:
    """A writer deletes a file only after it adds to the manifest, so that must hold still."""
    path = directory / "rocksdb"
    if not path.is_dir():
        raise StoreError(f"there is no store in {directory}")
    options = rocksdict.Options(raw_mode=True)
    options.set_max_open_files(-1)  # an open file can still be read after it is deleted
    # By default, RocksDB would silently drop all that follows damage in its write-ahead log.
    options.set_wal_recovery_mode(rocksdict.DBRecoveryMode.tolerate_corrupted_tail_records())
    for _ in range(_ATTEMPTS):
        before = _manifests(path)
        try:
            db = rocksdict.Rdict(str(path), options, access_type=rocksdict.AccessType.read_only())
        except Exception as error:  # rocksdict raises nothing more specific
            if _manifests(path) == before:
                raise DamageError(f"cannot open the store {directory}: {error}") from error
            continue
        if _manifests(path) == before:
            return db
        db.close()
    raise StoreError(f"the store {directory} changes too fast to be read: try again")


def _manifests(path: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in path.glob("MANIFEST-*")}
