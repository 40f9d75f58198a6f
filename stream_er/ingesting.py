"""Adding many records at once: check them all, store them, adapt the model, then match."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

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


class Ingest:
    """Reads its records up to three times, so that it never holds their values in memory.

    The first reading stores nothing, so bad input leaves the store as it was.
    """

    def __init__(
        self, engine: Engine, read: Callable[[], Iterable[Record]], progress: Progress
    ) -> None:
        self._engine, self._read, self._progress = engine, read, progress
        self.added = Added()
        # The place of each key's last row.
        self._new: dict[RecordKey, int] = {}
        self._changed: dict[RecordKey, int] = {}
        self._unchanged: dict[RecordKey, int] = {}
        catalog = engine.catalog
        for place, record in enumerate(read()):
            key, row = record.key, catalog.row_by_key.get(record.key)
            if key in self._new or key in self._changed or key in self._unchanged:
                self.added.repeated += 1
                self.added.first_repeated = self.added.first_repeated or key
                self._changed.pop(key, None)
                self._unchanged.pop(key, None)
            if row is None:
                self._new[key] = place
            elif catalog.record(row).values == record.values:
                self._unchanged[key] = place
            else:
                self._changed[key] = place
            if place % CHUNK == 0:
                progress("Checking", place, None)
        rows = len(self._new) + len(self._changed) + len(self._unchanged) + self.added.repeated
        progress("Checking", rows, rows)

    def batches(self) -> Iterator[list[Entry]]:
        """Updates come first, since one would make the engine match all that is loaded."""
        now, stored = time.time(), self._engine.catalog.row_by_key
        for known in (self._changed, self._unchanged):
            # Retention may have deleted a record since it was checked.
            self._new |= {key: known.pop(key) for key in list(known) if key not in stored}
        self.added.new, self.added.updated = len(self._new), len(self._changed)
        self.added.unchanged = len(self._unchanged)
        for stage, entry, places in (
            ("Updating", Put, self._changed),
            ("Storing", Load, self._new),
        ):
            total = len(places)
            records = enumerate(self._read() if total else ())
            wanted = (record for place, record in records if places.get(record.key) == place)
            done = 0
            while batch := list(islice(wanted, CHUNK)):
                yield [entry(record, now) for record in batch]
                done += len(batch)
                self._progress(stage, done, total)
