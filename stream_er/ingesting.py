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
        self._read, self._progress = read, progress
        self.added = Added()
        # The place of each key's last row, if that row has something to change.
        self._new: dict[RecordKey, int] = {}
        self._changed: dict[RecordKey, int | None] = {}
        catalog = engine.catalog
        for place, record in enumerate(read()):
            key, row = record.key, catalog.row_by_key.get(record.key)
            if key in self._new or key in self._changed:
                self.added.repeated += 1
                self.added.first_repeated = self.added.first_repeated or key
            if row is None:
                self._new[key] = place
            else:
                self._changed[key] = None if catalog.record(row).values == record.values else place
            if place % CHUNK == 0:
                progress("Checking", place, None)
        rows = len(self._new) + len(self._changed) + self.added.repeated
        progress("Checking", rows, rows)
        self.added.new = len(self._new)
        self.added.unchanged = sum(place is None for place in self._changed.values())
        self.added.updated = len(self._changed) - self.added.unchanged

    def batches(self) -> Iterator[list[Entry]]:
        """Updates come first, since one would make the engine match all that is loaded."""
        now = time.time()
        for stage, entry, places, total in (
            ("Updating", Put, self._changed, self.added.updated),
            ("Storing", Load, self._new, self.added.new),
        ):
            records = enumerate(self._read() if total else ())
            wanted = (record for place, record in records if places.get(record.key) == place)
            done = 0
            while batch := list(islice(wanted, CHUNK)):
                yield [entry(record, now) for record in batch]
                done += len(batch)
                self._progress(stage, done, total)
