"""What entries will do to the tables, known before the engine applies them.

It depends on the catalog and not on any score, so shards can work through a whole batch at once.
They check it against what the engine then does.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from stream_er.engine.log import Decision, Delete, Entry, Judge, Put
from stream_er.records import Record, RecordKey
from stream_er.storage.catalog import Catalog


class TableChange(NamedTuple):
    arrives: bool  # or else it leaves
    serial: int
    record: Record


def is_predictable(entry: Entry) -> bool:
    return isinstance(entry, Put | Delete | Judge | Decision)


def changes_of(entries: Iterable[Entry], catalog: Catalog) -> Iterator[TableChange]:
    serials = count(catalog.next_serial)
    latest: dict[RecordKey, TableChange | None] = {}
    for entry in entries:
        if not isinstance(entry, Put | Delete):
            continue
        key, new = (entry.record.key, entry.record) if isinstance(entry, Put) else (entry.key, None)
        old = latest[key] if key in latest else _stored(key, catalog)
        if old and new and old.record.values == new.values:
            continue
        if old:
            yield old._replace(arrives=False)
        latest[key] = arrival = TableChange(True, next(serials), new) if new else None
        if arrival:
            yield arrival


def _stored(key: RecordKey, catalog: Catalog) -> TableChange | None:
    row = catalog.row_by_key.get(key)
    return None if row is None else TableChange(True, catalog.serial_at(row), catalog.record(row))
