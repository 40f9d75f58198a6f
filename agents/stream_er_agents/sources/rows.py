"""Turns changes to database rows into puts and deletes, with what the store knows of each row.

A change event can lack three things:

- A large value that has not changed. The record keeps the one that it has.
- The record's id, where that is not the primary key. So each such row's id is remembered.
- After a change of primary key, the large values of the row under its old key. The change comes as
  a delete and an insert, on two partitions and so in either order. The half that comes first is
  stored until the other one comes.

All of this is staged in the store, and commits with the batch. Primary keys are stored as hashes.
"""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from stream_er.engine import View
from stream_er.engine.log import Delete, Entry, Expire, Put
from stream_er.errors import InputError
from stream_er.records import Record, RecordKey
from stream_er.records.record import MAX_RECORD_BYTES, TOO_LARGE
from stream_er.records.tables import InputSettings
from stream_er.storage import Store
from stream_er_agents.messages.rows import RowChange, values_of

ROW_PREFIX = b"\x01row"
_ROWS, _CLAIMS, _HALVES, _LAST_DELETE = (ROW_PREFIX + part for part in (b"r", b"c", b"h", b"d"))
_NUMBER_BYTES = 8
# Two rows have one id for a moment when partitions are read out of step, or for good if the
# column is not unique. Beyond this many, the oldest is forgotten.
_MAX_CLAIMS = 16
# An insert that was sent this long before a delete is no part of the same change.
_PAIRING_SECONDS = 600
# After this, the other half of a change of key has been lost, as to compaction.
_HALF_SECONDS = 7 * 86400
_SWEEP_SECONDS = 60


class _Row(msgspec.Struct, omit_defaults=True):
    """A row. It is stored only if the record does not say all of this."""

    key: RecordKey | None  # of its record
    values: dict[str, str] | None = None  # stored as `None` while they are the record's
    claims_id: bool = False  # the id is not its primary key, so another row may have it too
    awaited: tuple[str, ...] = ()  # columns whose values are still under its former primary key
    half: bytes = b""  # the half of that change which it waits under


class _Half(msgspec.Struct):
    """The delete or the insert of a change of key, whose other half has not come."""

    is_delete: bool
    place: bytes  # of the row that left the old key, or of the one that waits for its values
    sent_at: float
    stored_at: float


def _place(prefix: bytes, *names: str) -> bytes:
    return prefix + hashlib.blake2b(msgspec.msgpack.encode(names), digest_size=16).digest()


class TableRows:
    """The resolver's. Like the engine, it is ahead of the store until the batch commits."""

    def __init__(self, view: View, store: Store, names: InputSettings) -> None:
        self._view, self._store, self._names = view, store, names
        self._entries: list[Entry] = []  # which the engine has yet to apply
        self._latest: dict[RecordKey, dict[str, str] | None] = {}  # what they will leave
        self._halves: dict[bytes, dict[bytes, _Half]] = defaultdict(dict)  # by change, oldest first
        self._next_sweep = 0.0
        for name, data in store.scan(_HALVES):
            self._halves[name[:-_NUMBER_BYTES]][name] = msgspec.msgpack.decode(data, type=_Half)

    def completed(
        self, entries: Sequence[Entry | RowChange], refuse: Callable[[str, int, str], None]
    ) -> Iterator[list[Entry]]:
        """Runs of entries, each to be applied before the next is asked for.

        `refuse` is told the stream, the offset and the reason of a change that cannot be made.
        """
        self._drop_lost_halves()
        for entry in entries:
            if not isinstance(entry, RowChange):
                self._add(entry)
                if isinstance(entry, Expire):  # only the engine knows which records it deletes
                    yield self._take_entries()
                continue
            stream, offset = entry.origin or ("", 0)
            try:
                self._change(entry, stream)
            except InputError as error:
                refuse(stream, offset, str(error))
        yield self._take_entries()

    def _take_entries(self) -> list[Entry]:
        entries, self._entries, self._latest = self._entries, [], {}
        return entries

    def _add(self, entry: Entry) -> None:
        self._entries.append(entry)
        if isinstance(entry, Put):
            self._latest[entry.record.key] = entry.record.values
        elif isinstance(entry, Delete):
            self._latest[entry.key] = None

    def _change(self, change: RowChange, stream: str) -> None:
        source, said = change.key.source, change.former_id or change.key.id
        place = _place(_ROWS, source, change.primary_key or said)
        if change.primary_key and self._repeats_a_delete(change, place, stream):
            return
        old = self._load(place)
        if old is None or change.former_id and old.key != RecordKey(source, said):
            old = self._as_recorded(RecordKey(source, said), bool(change.primary_key))
        if change.values is not None:
            self._update(change, place, old)
        elif old.key is None or not old.key.id:
            raise InputError("the delete does not say its id, and no message has had its key")
        else:
            if change.move and old.values is not None:
                self._leave_key(change, old)
            self._release(place, old, change.at)

    def _repeats_a_delete(self, change: RowChange, place: bytes, stream: str) -> bool:
        """A tombstone may follow a delete, by when its row has been forgotten."""
        name = _place(_LAST_DELETE, stream)
        is_last = self._store.get(name) == place
        if change.values is None or is_last:
            self._store.staged[name] = place if change.values is None else None
        return is_last and change.values is None and not change.key.id

    def _update(self, change: RowChange, place: bytes, old: _Row) -> None:
        earlier, left_at = self._enter_key(change, place, old) if change.move else (old, None)
        values = (change.values or {}) | self._kept(change.kept, earlier)
        awaited = tuple(column for column in earlier.awaited if column in change.kept)
        new = _Row(change.key, values, bool(change.primary_key), awaited, earlier.half)
        _refuse_too_large(values if change.kept else {})
        if old.key != new.key:
            self._release(place, old, change.at)
        # A former record goes first, or it would match the new one. The same record must stay.
        if left_at and earlier.key != new.key:
            self._release(left_at, earlier, change.at)
        name = change.primary_key or change.key.id
        self._write(_place(_ROWS, change.key.source, name), new, change.at)
        if left_at and earlier.key == new.key:
            self._release(left_at, earlier, change.at)

    def _kept(self, columns: tuple[str, ...], row: _Row) -> dict[str, str]:
        found = values_of(columns, row.values or {}) if columns else {}
        return {column: text for column, text in found.items() if not self._names.drops(column)}

    # A change of primary key

    def _enter_key(self, change: RowChange, place: bytes, old: _Row) -> tuple[_Row, bytes | None]:
        """The row that has the insert's kept values, and its place if the delete left it there."""
        taken = self._take_half(change, is_delete=True)
        if taken and (row := self._load(taken[1].place)):
            return row, taken[1].place
        # Until the delete comes, `old` serves. It has the values if the insert is sent twice.
        name = self._add_half(change, place)
        return replace(old, awaited=change.kept, half=name), None

    def _leave_key(self, change: RowChange, old: _Row) -> None:
        while taken := self._take_half(change, is_delete=False):
            name, half = taken
            if half.sent_at >= change.at - _PAIRING_SECONDS:
                return self._hand_over(old, name, half)
        name = self._add_half(change, None)
        # If the id is another column it will probably stay, so the record and its judgements do.
        self._write(_ROWS + name, old if old.claims_id else replace(old, key=None), change.at)

    def _hand_over(self, old: _Row, name: bytes, half: _Half) -> None:
        """To the row that the insert made, under whichever key it has by now."""
        if (row := self._load(half.place)) and row.half == name and row.values is not None:
            guessed = values_of(row.awaited, row.values)
            values = {column: text for column, text in row.values.items() if column not in guessed}
            values |= self._kept(row.awaited, old)
            awaited = tuple(column for column in old.awaited if column in row.awaited)
            with suppress(InputError):  # the insert stands, and so must the delete
                _refuse_too_large(values)
                row = replace(row, values=values, awaited=awaited, half=old.half)
                self._write(half.place, row, half.sent_at)

    def _add_half(self, change: RowChange, place: bytes | None) -> bytes:
        """A row may go back and forth between two keys, so the halves of one change queue up."""
        move = _place(_HALVES, change.key.source, *change.move or ())
        last = int.from_bytes(max(self._halves[move], default=b"")[-_NUMBER_BYTES:])
        name = move + max(last + 1, time.time_ns()).to_bytes(_NUMBER_BYTES)  # never used before
        self._save_half(name, _Half(place is None, place or _ROWS + name, change.at, time.time()))
        return name

    def _take_half(self, change: RowChange, *, is_delete: bool) -> tuple[bytes, _Half] | None:
        queue = self._halves.get(_place(_HALVES, change.key.source, *change.move or ()), {})
        for name, half in queue.items():
            if half.is_delete == is_delete:
                self._drop_half(name)
                return name, half
        return None

    def _save_half(self, name: bytes, half: _Half) -> None:
        self._halves[name[:-_NUMBER_BYTES]][name] = half
        self._store.staged[name] = msgspec.msgpack.encode(half)

    def _drop_half(self, name: bytes) -> None:
        move = name[:-_NUMBER_BYTES]
        del self._halves[move][name]
        if not self._halves[move]:
            del self._halves[move]
        self._store.staged[name] = None

    def _drop_lost_halves(self) -> None:
        if (now := time.time()) < self._next_sweep:
            return
        self._next_sweep = now + _SWEEP_SECONDS
        for name, half in [item for queue in self._halves.values() for item in queue.items()]:
            if half.stored_at < now - _HALF_SECONDS:
                self._drop_half(name)
                if half.is_delete and (row := self._load(half.place)):
                    self._release(half.place, row, now)

    # Rows and their records

    def _recorded(self, key: RecordKey) -> dict[str, str] | None:
        if key in self._latest:
            return self._latest[key]
        row = self._view.row_by_key.get(key)
        return None if row is None else self._view.record(row).values

    def _as_recorded(self, key: RecordKey, claims_id: bool) -> _Row:
        return _Row(key, self._recorded(key), claims_id)

    def _stored(self, place: bytes) -> _Row | None:
        data = self._store.get(place)
        return None if data is None else msgspec.msgpack.decode(data, type=_Row)

    def _load(self, place: bytes) -> _Row | None:
        row = self._stored(place)
        if row and row.key and row.values is None:
            row.values = self._recorded(row.key)
        return row

    def _claims(self, key: RecordKey) -> list[bytes]:
        """The places of the rows with this id. The record shows the last."""
        data = self._store.get(_place(_CLAIMS, key.source, key.id))
        places = msgspec.msgpack.decode(data) if data else []
        return [place for place in places if (row := self._stored(place)) and row.key == key]

    def _set_claims(self, key: RecordKey, places: list[bytes]) -> None:
        for forgotten in places[:-_MAX_CLAIMS]:
            self._store.staged[forgotten] = None
        data = msgspec.msgpack.encode(places[-_MAX_CLAIMS:]) if places else None
        self._store.staged[_place(_CLAIMS, key.source, key.id)] = data

    def _write(self, place: bytes, row: _Row, at: float) -> None:
        staged = self._store.staged
        if row.key and row.claims_id:
            claims = self._claims(row.key)
            if claims[-1:] != [place]:
                for shown in claims[-1:]:  # its values are about to leave the record
                    staged[shown] = msgspec.msgpack.encode(self._load(shown))
                self._set_claims(row.key, [*(other for other in claims if other != place), place])
        if row.key:
            self._add(Put(Record(row.key, row.values or {}), at))
            row = replace(row, values=None)
        if row.awaited and (half := self._halves.get(row.half[:-_NUMBER_BYTES], {}).get(row.half)):
            self._save_half(row.half, replace(half, place=place))
        else:
            row = replace(row, awaited=(), half=b"")
        is_needed = row.key is None or row.claims_id or row.awaited
        if (data := msgspec.msgpack.encode(row) if is_needed else None) != self._store.get(place):
            staged[place] = data

    def _release(self, place: bytes, row: _Row, at: float) -> None:
        """The row has gone, or has another id. Its record goes too, unless another row has it."""
        claims = self._claims(row.key) if row.key and row.claims_id else []
        if (stored := self._stored(place)) and stored.key == row.key:
            self._store.staged[place] = None
        if row.key is None:
            return
        others = [other for other in claims if other != place]
        if row.claims_id:
            self._set_claims(row.key, others)
        if not others:
            self._add(Delete(row.key, at))
        elif claims[-1] == place and (hidden := self._load(others[-1])):
            self._write(others[-1], hidden, at)


def _refuse_too_large(values: dict[str, str]) -> None:
    if sum(len(f"{column}{text}".encode()) for column, text in values.items()) > MAX_RECORD_BYTES:
        raise InputError(TOO_LARGE)
