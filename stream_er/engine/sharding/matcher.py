"""The matcher whose tables are in shards. What needs no table is done here, from the catalog."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from stream_er.engine.lookahead import TableChange
from stream_er.engine.sharding.protocol import UNSTORED
from stream_er.engine.sharding.shards import Shards
from stream_er.engine.sharding.tables import ShardedTables, Step
from stream_er.entities.graph import SCORED
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.blocking.probing import FILE, PROBE, REMOVE
from stream_er.matching.blocking.reach import MAX_CANDIDATES
from stream_er.matching.matcher import Matcher, are_plausible, of_plausible_rows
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
        self._nearby = np.zeros(0, np.int64), np.zeros(0, np.int64)  # steps, and a row for each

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

    def change(self, parts: Iterable[Sequence[Record]], visits: Array) -> tuple[Array, Array]:
        """One record's neighbours are compared with what a probe finds in its place.

        Who they are depends on every earlier change, so the shards cannot be told ahead.
        """
        self._next_row += sum(map(len, parts))
        of_visit, actions, rows = visits["step"], visits["action"], visits["row"]
        size = int(of_visit.max(initial=0)) + 1
        leaving = np.bincount(of_visit[actions == REMOVE], minlength=size)[of_visit]
        is_neighbour = (actions == PROBE) & (leaving < 2)
        sent = np.flatnonzero(~is_neighbour)
        steps: list[Step] = []
        owners: list[int] = []  # for each of `steps`, its visit
        serials, records = self._catalog.serials[rows[sent]], self._catalog.records(rows[sent])
        for line, serial, record in zip(sent.tolist(), serials.tolist(), records, strict=True):
            if actions[line] == REMOVE:
                steps += _removal(serial, record)[: 2 if leaving[line] == 1 else 1]
            else:
                steps.append((int(actions[line]) | PROBE, serial, record))
            owners += [line] * (len(steps) - len(owners))
        found = self._pairs(np.array(owners, np.int64), steps)
        lines, found["row"] = found["row"].copy(), rows[found["row"]]
        is_nearby, is_asked = actions[lines] == REMOVE, actions[lines] & PROBE > 0
        self._nearby = of_visit[lines[is_nearby]], found["partner"][is_nearby]
        places, compared = self._with_nearby(of_visit[is_neighbour], rows[is_neighbour])
        lines = np.append(lines[is_asked], np.flatnonzero(is_neighbour)[places])
        order = np.argsort(lines, kind="stable")
        lines, scored = lines[order], np.concatenate([found[is_asked], compared])[order]
        is_kept = are_plausible(scored, lines, self._rules)
        return of_visit[lines[is_kept]], scored[is_kept]

    def probe_during(self, step: int, neighbours: Array) -> Array:
        scored = self._with_nearby(np.full(len(neighbours), step), neighbours)[1]
        return of_plausible_rows(scored, self._rules)

    def end_change(self) -> None:
        pass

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

    def _with_nearby(self, steps: Array, neighbours: Array) -> tuple[Array, Array]:
        """Score each with what its step found. Gives places in `neighbours`, and their pairs."""
        of_step, nearby = self._nearby
        starts, ends = (np.searchsorted(of_step, steps, side) for side in ("left", "right"))
        places, ranks = np.nonzero((ends - starts)[:, None] > np.arange(MAX_CANDIDATES))
        rows, partners = neighbours[places], nearby[starts[places] + ranks]
        scored = self.score(rows[rows != partners], partners[rows != partners])
        is_scored = np.isin(rows << 32 | partners, scored["row"] << 32 | scored["partner"])
        return places[is_scored], scored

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
