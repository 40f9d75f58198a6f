"""Opening a store's RocksDB files, and refusing them if any commit is missing from them.

Left to itself, RocksDB takes most damage for the traces of a crash: it opens an earlier state, and
deletes the files that this does not name. So the files are first opened read-only, and examined.
"""

import logging
import os
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from rocksdict import AccessType, DBCompressionType, DBRecoveryMode, Options, Rdict

from stream_er.errors import StoreError
from stream_er.storage.sound_files import checksums_of, note_fresh_files, read_sound, write_sound

logger = logging.getLogger(__name__)

_FOLDER = "rocksdb"  # of its own, so that a state directory may hold other things
_MARK_FILE = "COMMITTED"
_MARK = struct.Struct("<QQ")
_LOG_START = struct.Struct("<7xQ")  # a record's head, then the sequence number of its first write
_ATTEMPTS = 100


class DamageError(StoreError):
    """A store's files cannot be read, or lack something that was committed."""


class InUseError(StoreError):
    """Another process has the store open for writing."""


class CommitMark(NamedTuple):
    """RocksDB's sequence numbers before and after the latest commit, in a file beside its own.

    It is written after the commit and never synced, so it may lag but is never ahead.
    """

    before: int
    after: int

    @classmethod
    def read(cls, directory: Path) -> Self | None:
        """Release 0.1.0 wrote none."""
        with suppress(FileNotFoundError):
            data = (directory / _FOLDER / _MARK_FILE).read_bytes()
            if len(data) > _MARK.size and data == (mark := cls(*_MARK.unpack_from(data)))._packed():
                return mark
        return None

    def write(self, directory: Path) -> None:
        """In place, which needs no room. A failure leaves a mark that lags."""
        with suppress(OSError):
            handle = os.open(directory / _FOLDER / _MARK_FILE, os.O_WRONLY | os.O_CREAT, 0o600)
            with os.fdopen(handle, "wb") as file:
                file.write(self._packed())

    def _packed(self) -> bytes:
        numbers = _MARK.pack(*self)
        return numbers + zlib.crc32(numbers).to_bytes(4)


@contextmanager
def reading(directory: Path) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except Exception as error:  # rocksdict raises nothing more specific
        raise _damage(directory, error) from error


def open_for_writing(directory: Path, create: bool) -> Rdict:
    path = directory / _FOLDER
    # RocksDB writes its OPTIONS file once it has made a database.
    is_new = not any(any(path.glob(name)) for name in ("OPTIONS-*[0-9]", "*.sst", _MARK_FILE))
    is_new = is_new and not _log_starts(path)
    if not is_new or not (create or path.is_dir()):
        _read_every_block(directory)
    options = Options(raw_mode=True)
    options.create_if_missing(is_new)
    options.set_compression_type(DBCompressionType.lz4())
    options.set_keep_log_file_num(2)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        path.mkdir(mode=0o700, exist_ok=True)
        return Rdict(str(path), options)
    except Exception as error:  # rocksdict raises nothing more specific
        if "LOCK" in str(error):
            raise InUseError(f"the store {directory} is in use by another process") from error
        raise StoreError(f"cannot open the store {directory}: {error}") from error


def close_after_writing(db: Rdict, directory: Path, opened_at: float) -> None:
    db.close()
    note_fresh_files(directory / _FOLDER, opened_at)


def open_for_reading(directory: Path) -> Rdict:
    """The store at one commit. It takes no lock, and another process may be writing.

    A writer deletes a file only after it adds to the manifest, so that must hold still.
    """
    path = directory / _FOLDER
    if not path.is_dir():
        raise StoreError(f"there is no store in {directory}")
    for _ in range(_ATTEMPTS):
        before = _manifests(path)
        try:
            with reading(directory):
                db = _open_whole(directory)
        except DamageError:
            if _manifests(path) == before:
                raise
            continue
        if _manifests(path) == before:
            return db
        db.close()
    raise StoreError(f"the store {directory} changes too fast to be read: try again")


def _read_every_block(directory: Path) -> None:
    """Unless every file is known to be sound."""
    db, path = open_for_reading(directory), directory / _FOLDER
    checksums = checksums_of(path / Path(file["name"]).name for file in db.live_files())
    if checksums.items() <= read_sound(path).items():
        return
    with reading(directory):
        cursor = db.iter()
        cursor.seek_to_first()
        while cursor.valid():
            cursor.next()
        cursor.status()
    write_sound(path, checksums)


def _open_whole(directory: Path) -> Rdict:
    path = directory / _FOLDER
    # These are read first, so that what a writer commits meanwhile cannot seem to be missing.
    mark, tables = CommitMark.read(directory), set(path.glob("*.sst"))
    try:
        db = _open_read_only(path)
    except Exception:
        # A power cut can also leave wrong bytes at the end. They are harmless after every commit.
        if mark is None:
            raise
        db = _open_read_only(path, mode=DBRecoveryMode.point_in_time())
        if db.latest_sequence_number() < mark.after:
            raise
    reached = db.latest_sequence_number()
    if not any(path.glob("*.log")):
        raise _damage(directory, "its write-ahead log is gone")
    if mark is None:
        unlisted = tables - {path / Path(file["name"]).name for file in db.live_files()}
        mark = CommitMark(*[_latest_in(unlisted)] * 2)
    if reached < mark.before or _skips_writes(path, reached):
        raise _damage(directory, "commits are missing from its manifest or its write-ahead log")
    if reached < mark.after:
        logger.warning("The last write to %s was cut short, and is left out.", directory)
    return db


def _skips_writes(path: Path, reached: int) -> bool:
    """Whether the write-ahead log starts later than the listed table files end."""
    if not (starts := _log_starts(path)):
        return False
    with tempfile.TemporaryDirectory() as no_logs:
        in_tables = _open_read_only(path, log_folder=no_logs).latest_sequence_number()
    return reached > in_tables and min(starts) > in_tables + 1


def _log_starts(path: Path) -> list[int]:
    starts: list[int] = []
    for log in path.glob("*.log"):
        with log.open("rb") as file:
            if len(head := file.read(_LOG_START.size)) == _LOG_START.size:
                starts += _LOG_START.unpack(head)
    return starts


def _latest_in(tables: set[Path]) -> int:
    """The last sequence number in table files that the manifest does not list.

    A crash leaves such files too, but then the log or other tables still hold their writes.
    Only a repair reads them, and it is given links, so that it changes nothing.
    """
    if not tables:
        return 0
    with tempfile.TemporaryDirectory() as folder:
        for table in tables:
            Path(folder, table.name).symlink_to(table.resolve())
        Rdict.repair(folder, Options(raw_mode=True))
        return _open_read_only(Path(folder)).latest_sequence_number()


def _open_read_only(path: Path, mode: DBRecoveryMode | None = None, log_folder: str = "") -> Rdict:
    options = Options(raw_mode=True)
    options.create_if_missing(False)
    options.set_max_open_files(-1)  # an open file can still be read after it is deleted
    options.set_wal_recovery_mode(mode or DBRecoveryMode.tolerate_corrupted_tail_records())
    options.set_wal_dir(log_folder or str(path))
    return Rdict(str(path), options, access_type=AccessType.read_only())


def _manifests(path: Path) -> dict[str, int]:
    sizes = {}
    for file in path.glob("MANIFEST-*"):
        with suppress(FileNotFoundError):
            sizes[file.name] = file.stat().st_size
    return sizes


def _damage(directory: Path, cause: object) -> StoreError:
    return DamageError(
        f"the store {directory} is damaged or unreadable ({cause}): restore a backup, or give a "
        "worker an empty directory"
    )
