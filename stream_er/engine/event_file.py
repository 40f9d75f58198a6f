"""A JSON Lines file that holds the events of every change that a store commits, and no others."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from stream_er.engine.events import Event
from stream_er.errors import StoreError


class _Append(msgspec.Struct):
    """The latest append, noted in the store's directory until its change is committed."""

    path: bytes
    start: int
    end: int
    first_event: int


class EventFile:
    """Events are written before their change is committed, so a full disk stops the change.

    If the commit then fails, they are cut off again: at once or, after a crash, by the next append.
    """

    def __init__(self, path: Path, store_directory: Path) -> None:
        self._path, self._note = path, store_directory / "appending.json"
        self._file = path.open("ab", buffering=0)
        self._is_regular = path.is_file()  # a pipe can be neither synced nor cut

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def appending(self, events: Sequence[Event]) -> Iterator[None]:
        """Commit the change inside this block."""
        lines = msgspec.json.Encoder().encode_lines(events)
        if not self._is_regular:
            self._write(lines)
            yield
            return
        path = os.fsencode(self._path.resolve())
        self._cut_uncommitted(path, events[0].event_id)
        start = self._file.seek(0, os.SEEK_END)
        note = _Append(path, start, start + len(lines), events[0].event_id)
        self._note.write_bytes(msgspec.json.encode(note))
        try:
            self._write(lines)
            yield
        except StoreError:
            self._file.truncate(start)
            self._note.unlink()
            raise
        self._note.unlink()

    def _write(self, lines: bytes) -> None:
        try:
            unwritten = memoryview(lines)
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
            if self._is_regular:
                os.fsync(self._file.fileno())
        except OSError as error:
            raise StoreError(
                f"cannot write the events to {self._path}: {error.strerror}. "
                "Their change was not made, so run the command again"
            ) from None

    def _cut_uncommitted(self, path: bytes, next_event: int) -> None:
        """If the store gives out the noted event's id again, it never committed that event."""
        with suppress(FileNotFoundError, msgspec.DecodeError):
            note = msgspec.json.decode(self._note.read_bytes(), type=_Append)
            is_last = note.path == path and note.start < self._path.stat().st_size <= note.end
            if is_last and note.first_event >= next_event:
                self._file.truncate(note.start)
