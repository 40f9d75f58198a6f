"""The matcher whose tables are in shards. What needs no table is done here, from the catalog."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from stream_er.engine.lookahead import TableChange
from stream_er.engine.sharding.protocol import FILE, PROBE, REMOVE, UNSTORED
from stream_er.engine.sharding.shards import Shards
from stream_er.engine.sharding.tables import ShardedTables, Step, steps_of
from stream_er.entities.graph import SCORED
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.matcher import Matcher, of_plausible_rows
from stream_er.records import Record, RecordKey, Rules
from stream_er.storage.catalog import Catalog

_PAIRS_AT_ONCE = 2000
_BLANK = Record(RecordKey("", ""), {})


class ShardedMatcher:
    """A `PairFinder`, as `Matcher` is."""

    def __init__(
        self, model: Model, rules: Rules, catalog: Catalog, shards: Shards, next_row: int
    ) -> None:
        self._catalog, self._next_row, self._rules = catalog, next_row, rules
        self._tables = ShardedTables(model, rules, catalog, shards, next_row)
        self._scorer = Matcher(model, rules)  # its own tables stay empty

    def send_ahead(self, changes: Sequence[TableChange]) -> None:
        """Set the shards to work on all of these, so that no single change waits for them."""
        steps: list[Step] = []
        for arrives, serial, record in changes:
            steps += [(FILE | PROBE, serial, record)] if arrives else _removal(serial, record)
        self._tables.send_ahead(steps)

    def add(self, parts: Iterable[Sequence[Record]]) -> Array:
        records = list(chain.from_iterable(parts))
        start, self._next_row = self._next_row, self._next_row + len(records)
        rows = start + np.flatnonzero(self._catalog.times[start : self._next_row] < np.inf)
        stored = zip(self._catalog.serials[rows].tolist(), (rows - start).tolist(), strict=True)
        steps = [(FILE | PROBE, serial, records[place]) for serial, place in stored]
        return of_plausible_rows(self._pairs(rows, steps), self._rules)

    def remove(self, rows: Array, neighbours: Array) -> Array:
        """One record's neighbours are compared with what a probe finds in its place.

        Who they are depends on every earlier change, so probing with each of them would cost
        every update and delete a round trip of its own.
        """
        catalog = self._catalog
        if len(rows) == 1:
            steps = _removal(int(catalog.serials[rows[0]]), catalog.record(int(rows[0])))
            nearby = self._pairs(np.repeat(rows, len(steps)), steps)["partner"]
            ends = np.repeat(neighbours, len(nearby)), np.tile(nearby, len(neighbours))
            return of_plausible_rows(
                self.score(*(end[ends[0] != ends[1]] for end in ends)), self._rules
            )
        if not len(rows):
            return np.zeros(0, SCORED)
        self._tables.take([(REMOVE, serial, _BLANK) for serial in catalog.serials[rows].tolist()])
        return of_plausible_rows(
            self._pairs(neighbours, steps_of(PROBE, catalog, neighbours)), self._rules
        )

    def search(self, records: Sequence[Record]) -> Array:
        # With no record it still asks, and so fills the tables.
        steps = [(PROBE, UNSTORED, record) for record in records or [_BLANK]]
        return self._pairs(np.arange(len(steps)), steps)

    def score(self, rows: Array, partners: Array) -> Array:
        parts = [np.zeros(0, SCORED)]
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            ends = [end[start : start + _PAIRS_AT_ONCE] for end in (rows, partners)]
            needed = np.union1d(*ends)
            self._scorer.candidates.stage(self._catalog.records(needed))
            scored = self._scorer.score(*(np.searchsorted(needed, end) for end in ends))
            scored["row"], scored["partner"] = needed[scored["row"]], needed[scored["partner"]]
            parts.append(scored)
        return np.concatenate(parts)

    def score_records(self, lefts: Sequence[Record], rights: Sequence[Record]) -> Array:
        return self._scorer.score_records(lefts, rights)

    def _pairs(self, rows: Array, steps: list[Step]) -> Array:
        """`rows` has one for each step."""
        found = self._tables.take(steps)
        scored = np.empty(len(found), SCORED)
        scored["row"] = rows[found["step"]]
        scored["partner"] = np.searchsorted(self._catalog.serials, found["partner"])
        scored["score"] = found["score"]
        return scored


def _removal(serial: int, record: Record) -> list[Step]:
    return [(REMOVE, serial, _BLANK), (PROBE, UNSTORED, record)]
