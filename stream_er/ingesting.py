"""Adding many records at once: check them all, store them, adapt the model, then match."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress, islice

from stream_er.engine import Engine
from stream_er.engine.events import Event
from stream_er.engine.log import Entry, Load, Put
from stream_er.records import Record, RecordKey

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
    """Reads its records up to three times, so that it never holds their values in memory.

    The first reading stores nothing, so bad input leaves the store as it was.
    """

    def __init__(self, engine: Engine, records: Iterable[Record], progress: Progress) -> None:
        self._engine, self._records, self._progress = engine, records, progress
        self.added = Added()
        self._fates = bytearray()  # by place among the records
        self._stored: dict[RecordKey, int] = {}  # the places of keys that the store has
        catalog, fates = engine.catalog, self._fates
        places: dict[RecordKey, int] = {}
        for place, record in enumerate(records):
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
        for stage, entry, fate in (("Updating", Put, _CHANGED), ("Storing", Load, _NEW)):
            done, total = 0, fates.count(fate)
            wanted = compress(self._records if total else (), map(fate.__eq__, fates))
            while batch := list(islice(wanted, CHUNK)):
                yield [entry(record, now) for record in batch]
                done += len(batch)
                self._progress(stage, done, total)
