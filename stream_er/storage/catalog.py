"""Which record is in which row.

A row is a place in the engine's arrays. Rows follow the order of arrival, and a deleted record
leaves a gap until the catalog is next read from the records. Values stay on disk.
"""

import sys
from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import count

import msgspec
import numpy as np

from stream_er.errors import UnknownRecordError
from stream_er.kernels import Array, with_room
from stream_er.records import Record, RecordKey
from stream_er.records.record import PackedRecord
from stream_er.storage import Store, state
from stream_er.storage.array_file import ArrayFile, as_array_of_bytes

_GAP = Record(RecordKey("", ""), {})
_NO_SERIALS = np.zeros(0, np.int64)


class _SavedKeys(msgspec.Struct, array_like=True):
    sources: list[str]
    source_numbers: list[int]  # by row
    ids: list[str]


class Catalog:
    """It starts from `saved`, if that is given, less the records with the serial numbers `deleted`.

    Saved keys become objects only on first use, since a search needs none.
    """

    def __init__(
        self,
        store: Store,
        next_serial: int,
        saved: ArrayFile | None = None,
        deleted: Array = _NO_SERIALS,
    ) -> None:
        self._store, self._saved = store, saved
        self.next_serial = next_serial
        self.row_count = 0  # with the gaps
        # The time is that of the record's last change. It is infinite in a gap.
        self._serials, self._times = _NO_SERIALS, np.zeros(0)
        if saved is not None:
            self.row_count = saved.length("catalog.serials")
            self._serials = saved.with_room("catalog.serials", np.int64)
            self._times = saved.with_room("catalog.times", np.float64)
            self._times[self.rows_of(deleted)] = np.inf
        self._unsaved_keys = self._read_after(int(self.serials[-1]) if self.row_count else -1)
        self._count = int(np.count_nonzero(self.times < np.inf))

    def __len__(self) -> int:
        return self._count

    @cached_property
    def keys(self) -> list[RecordKey]:
        """By row. A gap has an empty one."""
        keys, self._unsaved_keys = self._unsaved_keys, []
        if self._saved is not None:
            data = self._saved.exactly("catalog.keys", np.uint8).data
            saved = msgspec.msgpack.decode(data, type=_SavedKeys)
            sources = list(map(sys.intern, saved.sources))
            keys[:0] = map(RecordKey, map(sources.__getitem__, saved.source_numbers), saved.ids)
            for row in self.gaps.tolist():
                keys[row] = _GAP.key
        return keys

    @cached_property
    def row_by_key(self) -> dict[RecordKey, int]:
        rows = dict(zip(self.keys, count()))
        if len(rows) > self._count:
            del rows[_GAP.key]
        return rows

    def keys_at(self, rows: Array) -> list[RecordKey]:
        first_unsaved = self.row_count - len(self._unsaved_keys)
        if "keys" not in vars(self) and rows.min(initial=first_unsaved) >= first_unsaved:
            return list(map(self._unsaved_keys.__getitem__, (rows - first_unsaved).tolist()))
        return list(map(self.keys.__getitem__, rows.tolist()))

    @property
    def gaps(self) -> Array:
        return np.flatnonzero(self.times == np.inf)

    def to_save(self) -> dict[str, Array]:
        numbers: dict[str, int] = defaultdict(count().__next__)
        sources = [numbers[key.source] for key in self.keys]
        keys = as_array_of_bytes(_SavedKeys(list(numbers), sources, [key.id for key in self.keys]))
        return {"catalog.serials": self.serials, "catalog.times": self.times, "catalog.keys": keys}

    def _read_after(self, serial: int) -> list[RecordKey]:
        """Give rows to the stored records after this one."""
        keys, stored_keys, times = [], bytearray(), array("d")
        for stored_key, data in self._store.scan(state.RECORDS, (serial + 1).to_bytes(8)):
            key, at = state.unpack_key(data)
            keys.append(key)
            times.append(at)
            stored_keys += stored_key
        rows = slice(self.row_count, self.row_count + len(keys))
        self.row_count = rows.stop
        self._serials = with_room(self._serials, rows.stop)
        self._times = with_room(self._times, rows.stop)
        self._serials[rows] = np.frombuffer(stored_keys, state.NUMBERED)["number"]
        self._times[rows] = times
        return keys

    @property
    def serials(self) -> Array:
        return self._serials[: self.row_count]

    @property
    def times(self) -> Array:
        return self._times[: self.row_count]

    def append(self, record: Record | PackedRecord, at: float) -> int:
        serial, row = self.next_serial, self.row_count
        stored = state.pack_record(record, float(at))
        self._store.staged[state.numbered(state.RECORDS, serial)] = stored
        key = RecordKey(sys.intern(record.key.source), record.key.id)
        self.row_by_key[key] = row
        self.keys.append(key)
        self.row_count, self._count = row + 1, len(self.row_by_key)
        if row == len(self._serials):
            self._serials = with_room(self._serials, row + 1024)
            self._times = with_room(self._times, row + 1024)
        self._serials[row], self._times[row], self.next_serial = serial, at, serial + 1
        return row

    def remove(self, rows: Array) -> None:
        """A record's rows must be in order."""
        for row in rows.tolist():
            if self.row_by_key[self.keys[row]] == row:  # else a newer version has taken the key
                del self.row_by_key[self.keys[row]]
            self.keys[row] = _GAP.key
        self._times[rows], self._count = np.inf, len(self.row_by_key)
        for prefix in (state.RECORDS, state.PAIRS):
            stored_keys = state.all_numbered(prefix, self._serials[rows])
            self._store.staged.update(dict.fromkeys(stored_keys))

    def row_of(self, key: RecordKey) -> int:
        if key not in self.row_by_key:
            raise UnknownRecordError(f"the store has no record {key}")
        return self.row_by_key[key]

    def live_rows(self, start: int = 0, limit: int | None = None) -> Array:
        """The rows from `start` on that hold a record, or the first `limit` of them."""
        gaps = self.row_count - len(self)
        end = None if limit is None else start + limit + gaps
        return start + np.flatnonzero(self.times[start:end] < np.inf)[:limit]

    def row_at(self, serial: int) -> int:
        """The first row with this serial number or a later one."""
        return int(np.searchsorted(self.serials, serial))

    def rows_of(self, serials: Array) -> Array:
        """The rows of those serial numbers whose records have not since changed or gone."""
        rows = np.searchsorted(self.serials, serials)
        rows, serials = rows[rows < self.row_count], serials[rows < self.row_count]
        return rows[(self._serials[rows] == serials) & (self._times[rows] < np.inf)]

    def serial_at(self, row: int) -> int:
        return int(self._serials[row]) if row < self.row_count else self.next_serial

    def records(self, rows: Sequence[int] | Array) -> list[Record]:
        """The rows' records. A gap gives one with no values, which matches nothing."""
        rows = np.asarray(rows, np.int64)
        is_live = self._times[rows] < np.inf
        keys = state.all_numbered(state.RECORDS, self._serials[rows[is_live]])
        stored = map(state.unpack_record, self._store.get_many(keys))
        return [next(stored) if live else _GAP for live in is_live.tolist()]

    def record(self, row: int) -> Record:
        data = self._store.get(state.numbered(state.RECORDS, int(self._serials[row])))
        return state.unpack_record(data) if data else _GAP
