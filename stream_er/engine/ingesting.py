"""Adding many records at once: check them all, store them, adapt the model, then match."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import BinaryIO

import msgspec
import numpy as np

from stream_er.engine.engine import Engine
from stream_er.engine.events import Event
from stream_er.engine.key_checks import KeyCheck, PositionalIds
from stream_er.engine.log import Delete, Entry, Judge, Load, Put
from stream_er.records import Judgement, Record, RecordKey
from stream_er.records.record import PackedRecord
from stream_er.records.tables import InputTable

# Told the name of a stage, how much of it is done, and its total if that is known.
Progress = Callable[[str, int, int | None], None]

CHUNK = 10_000  # entries in one write to disk
_SPOOLED = 200  # records in one write to the spool
_decode_spooled = msgspec.msgpack.Decoder(list[PackedRecord]).decode


@dataclass
class Added:
    """What became of the rows."""

    new: int = 0
    updated: int = 0
    unchanged: int = 0
    expired: int = 0  # stored records that the retention deleted
    repeated: int = 0  # rows that a later row with the same key replaced
    first_repeated: RecordKey | None = None
    rekeyed: int = 0  # of those updated, the ones whose source or id is another now
    keys: list[RecordKey] = field(default_factory=list, repr=False)  # each row's, in order
    events: list[Event] = field(default_factory=list, repr=False)


class Spool:
    """A copy of records in a file, so that they are parsed once and need not fit in memory."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._sizes: list[int] = []

    def copying(self, records: Iterable[Record]) -> Iterator[Record]:
        unread = iter(records)
        while part := list(islice(unread, _SPOOLED)):
            self._sizes.append(self._file.write(msgspec.msgpack.encode(part)))
            yield from part

    def __iter__(self) -> Iterator[PackedRecord]:
        self._file.seek(0)
        for size in self._sizes:
            yield from _decode_spooled(self._file.read(size))


_NEW, _CHANGED, _UNCHANGED, _REPEATED, _REKEYED = range(5)


class Ingest:
    """Checks every record before it stores one, so bad input leaves the store as it was.

    `replace` settles what `KeyCheck` would otherwise stop at: see `Deduplicator.add`.
    """

    def __init__(
        self,
        engine: Engine,
        tables: Sequence[InputTable],
        spool: Spool,
        progress: Progress,
        positional_ids: PositionalIds,
        replace: bool | None,
    ) -> None:
        self._engine, self._spool, self._progress = engine, spool, progress
        self.added = Added()
        self._outcomes = bytearray()  # by place among the records
        self._stored: dict[RecordKey, int] = {}  # the places of rows that the store has, by its key
        catalog, outcomes, keys = engine.catalog, self._outcomes, self.added.keys
        places: dict[RecordKey, int] = {}
        ends = []
        for table in tables:
            records = (positional_ids.as_stored(record, catalog) for record in table.records())
            for place, record in enumerate(spool.copying(records), len(keys)):
                keys.append(key := record.key)
                if (before := places.setdefault(key, place)) != place:
                    outcomes[before], places[key] = _REPEATED, place
                    self.added.first_repeated = self.added.first_repeated or key
                if (row := catalog.row_by_key.get(key)) is None:
                    outcomes.append(_NEW)
                else:
                    is_same = catalog.record(row).values == record.values
                    outcomes.append(_UNCHANGED if is_same else _CHANGED)
                    self._stored[key] = place
                if place % CHUNK == 0:
                    progress("Checking", place, None)
            ends.append(len(keys))
        self._former_keys: dict[int, RecordKey] = {}  # by place
        for table, start, end in zip(tables, [0, *ends], ends, strict=False):
            if table.is_export:
                self._check_keys(table, start, end, replace)
        progress("Checking", len(keys), len(keys))

    def batches(self) -> Iterator[list[Entry]]:
        """Updates come first, since one would make the engine match all that is loaded."""
        now, added, outcomes = time.time(), self.added, self._outcomes
        while self._stored:
            key, place = self._stored.popitem()
            if key not in self._engine.catalog.row_by_key:  # retention has deleted it since
                outcomes[place] = _NEW
        added.new, added.rekeyed = outcomes.count(_NEW), outcomes.count(_REKEYED)
        added.updated = outcomes.count(_CHANGED) + added.rekeyed
        added.unchanged, added.repeated = outcomes.count(_UNCHANGED), outcomes.count(_REPEATED)
        for batch in self._in_batches(_CHANGED, "Updating"):
            yield [Put(record.unpack(), now) for record in batch]
        former = {added.keys[place]: key for place, key in self._former_keys.items()}
        for batch in self._in_batches(_REKEYED, "Updating"):
            yield self._rekeying({former[record.key]: record.unpack() for record in batch}, now)
        for batch in self._in_batches(_NEW, "Storing"):
            yield [Load(record, now) for record in batch]

    def _check_keys(self, table: InputTable, start: int, end: int, replace: bool | None) -> None:
        outcomes = np.array(self._outcomes[start:end])
        new, changed, unchanged = (
            (start + np.flatnonzero(outcomes == outcome)).data
            for outcome in (_NEW, _CHANGED, _UNCHANGED)
        )
        check = KeyCheck(
            self._engine.catalog, table, self.added.keys, new, changed, unchanged, self._values_at
        )
        if not replace:
            check.refuse_unrelated_records()
        check.point_out_id_column()
        former = check.keys_before_id_column() | check.keys_before_drop()
        if replace is not False:
            former |= check.keys_before_source_changed(is_meant=bool(replace))
        for place, key in former.items():
            if self._stored.setdefault(key, place) == place:  # else another row is that record
                self._outcomes[place], self._former_keys[place] = _REKEYED, key

    def _values_at(self, places: Sequence[int]) -> Iterator[dict[str, str]]:
        wanted = set(places)
        records = islice(self._spool, max(wanted, default=-1) + 1)
        return (record.unpack().values for place, record in enumerate(records) if place in wanted)

    def _rekeying(self, records: dict[RecordKey, Record], now: float) -> list[Entry]:
        """Each record takes over the entity and the judgements of its former key, which goes."""
        entries: list[Entry] = []
        for former, record in records.items():
            entries += Put(record, now), Judge(Judgement(former, record.key, "match", at=now))
        judged = (self._engine.judgements.of(former).values() for former in records)
        for judgement in dict.fromkeys(item for items in judged for item in items):
            ends = judgement.left, judgement.right
            left, right = (records[key].key if key in records else key for key in ends)
            entries.append(Judge(msgspec.structs.replace(judgement, left=left, right=right)))
        return [*entries, *map(Delete, records)]

    def _in_batches(self, outcome: int, stage: str) -> Iterator[list[PackedRecord]]:
        done, total = 0, self._outcomes.count(outcome)
        wanted = compress(self._spool if total else (), map(outcome.__eq__, self._outcomes))
        while batch := list(islice(wanted, CHUNK)):
            yield batch
            done += len(batch)
            self._progress(stage, done, total)
