"""Adding many records at once: check them all, store them, adapt the model, then match."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress, islice

from stream_er.engine import Engine
from stream_er.engine.events import Event
from stream_er.engine.log import Entry, Load, Put
from stream_er.records import Record, RecordKey
from stream_er.records.record import PackedRecord
from stream_er.records.spool import Spool

# Told the name of a stage, how much of it is done, and its total if that is known.
Progress = Callable[[str, int, int | None], None]

CHUNK = 10_000  # entries in one write to disk


@dataclass
class Added:
    """What became of the rows."""

    new: int = 0
    updated: int = 0
    unchanged: int = 0
    expired: int = 0  # stored records that the retention deleted
    repeated: int = 0  # rows that a later row with the same key replaced
    first_repeated: RecordKey | None = None
    events: list[Event] = field(default_factory=list, repr=False)


_NEW, _CHANGED, _UNCHANGED, _REPEATED = range(4)


class Ingest:
    """Checks every record before it stores one, so bad input leaves the store as it was.

    Meanwhile their values wait in `spool`.
    """

    def __init__(
        self, engine: Engine, records: Iterable[Record], spool: Spool, progress: Progress
    ) -> None:
        self._engine, self._spool, self._progress = engine, spool, progress
        self.added = Added()
        self._fates = bytearray()  # by place among the records
        self._stored: dict[RecordKey, int] = {}  # the places of keys that the store has
        catalog, fates = engine.catalog, self._fates
        places: dict[RecordKey, int] = {}
        for place, record in enumerate(spool.copying(records)):
            key = record.key
            if (before := places.setdefault(key, place)) != place:
                fates[before], places[key] = _REPEATED, place
                self.added.first_repeated = self.added.first_repeated or key
            if (row := catalog.row_by_key.get(key)) is None:
                fates.append(_NEW)
            else:
                fates.append(
                    _UNCHANGED if catalog.record(row).values == record.values else _CHANGED
                )
                self._stored[key] = place
            if place % CHUNK == 0:
                progress("Checking", place, None)
        progress("Checking", len(fates), len(fates))

    def batches(self) -> Iterator[list[Entry]]:
        """Updates come first, since one would make the engine match all that is loaded."""
        now, added, fates = time.time(), self.added, self._fates
        while self._stored:
            key, place = self._stored.popitem()
            if key not in self._engine.catalog.row_by_key:  # retention has deleted it since
                fates[place] = _NEW
        added.new, added.updated = fates.count(_NEW), fates.count(_CHANGED)
        added.unchanged, added.repeated = fates.count(_UNCHANGED), fates.count(_REPEATED)
        for batch in self._in_batches(_CHANGED, "Updating"):
            yield [Put(record.unpack(), now) for record in batch]
        for batch in self._in_batches(_NEW, "Storing"):
            yield [Load(record, now) for record in batch]

    def _in_batches(self, fate: int, stage: str) -> Iterator[list[PackedRecord]]:
        done, total = 0, self._fates.count(fate)
        wanted = compress(self._spool if total else (), map(fate.__eq__, self._fates))
        while batch := list(islice(wanted, CHUNK)):
            yield batch
            done += len(batch)
            self._progress(stage, done, total)
