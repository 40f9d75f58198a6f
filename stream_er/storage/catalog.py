"""Which record is in which row.

A row is a place in the engine's arrays. Rows follow the order of arrival, and a deleted record
leaves a gap until the store is next opened. Values stay on disk.
"""

import sys
from array import array
from collections.abc import Sequence
from itertools import count

import numpy as np

from stream_er.errors import UnknownRecordError
from stream_er.kernels import Array, with_room
from stream_er.records import Record, RecordKey
from stream_er.records.record import PackedRecord
from stream_er.storage import Store, state

_GAP = Record(RecordKey("", ""), {})


class Catalog:
    def __init__(self, store: Store, next_serial: int) -> None:
        self._store = store
        self.next_serial = next_serial
        self.keys: list[RecordKey] = []
        stored_keys, times = bytearray(), array("d")
        for stored_key, data in store.scan(state.RECORDS):
            key, at = state.unpack_key(data)
            self.keys.append(key)
            times.append(at)
            stored_keys += stored_key
        self.row_by_key = dict(zip(self.keys, count()))
        self._serials = np.frombuffer(stored_keys, state.NUMBERED)["number"].astype(np.int64)
        self._times = np.array(times)  # of each record's last change; infinite in a gap

    def __len__(self) -> int:
        return len(self.row_by_key)

    @property
    def row_count(self) -> int:
        """With the gaps."""
        return len(self.keys)

    @property
    def serials(self) -> Array:
        return self._serials[: len(self.keys)]

    @property
    def times(self) -> Array:
        return self._times[: len(self.keys)]

    def append(self, record: Record | PackedRecord, at: float) -> int:
        serial, row = self.next_serial, len(self.keys)
        stored = state.pack_record(record, float(at))
        self._store.staged[state.numbered(state.RECORDS, serial)] = stored
        key = RecordKey(sys.intern(record.key.source), record.key.id)
        self.keys.append(key)
        self.row_by_key[key] = row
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
        self._times[rows] = np.inf
        for prefix in (state.RECORDS, state.PAIRS):
            stored_keys = state.all_numbered(prefix, self._serials[rows])
            self._store.staged.update(dict.fromkeys(stored_keys))

    def row_of(self, key: RecordKey) -> int:
        if key not in self.row_by_key:
            raise UnknownRecordError(f"the store has no record {key}")
        return self.row_by_key[key]

    def live_rows(self, start: int = 0, limit: int | None = None) -> Array:
        """The rows from `start` on that hold a record, or the first `limit` of them."""
        gaps = len(self.keys) - len(self)
        end = None if limit is None else start + limit + gaps
        return start + np.flatnonzero(self.times[start:end] < np.inf)[:limit]

    def row_at(self, serial: int) -> int:
        """The first row with this serial number or a later one."""
        return int(np.searchsorted(self.serials, serial))

    def rows_of(self, serials: Array) -> Array:
        """The rows of those serial numbers whose records have not since changed or gone."""
        rows = np.searchsorted(self.serials, serials)
        rows, serials = rows[rows < len(self.keys)], serials[rows < len(self.keys)]
        return rows[(self._serials[rows] == serials) & (self._times[rows] < np.inf)]

    def serial_at(self, row: int) -> int:
        return int(self._serials[row]) if row < len(self.keys) else self.next_serial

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
