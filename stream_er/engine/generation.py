"""A generation: one model under one set of rules, and how far it has matched the rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from stream_er.engine.foresight import Change
from stream_er.engine.sharding import Shards
from stream_er.engine.sharding.matcher import ShardedMatcher
from stream_er.entities.resolver import Resolver
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.matcher import Matcher, Pipeline
from stream_er.records import Record, RecordKey, Rules
from stream_er.storage import Store
from stream_er.storage.catalog import Catalog, tie_of
from stream_er.storage.state import GenerationState, read_model

BATCH = 20_000  # rows matched before their pairs are passed on
_PART = 4000  # rows encoded at a time: enough to hide Python's cost, few enough to stay in cache
MAX_UNIQUE_SOURCES = 63  # clustering keeps them as bits


def ties_of(keys: list[RecordKey]) -> Array:
    return np.array([tie_of(key) for key in keys], np.uint32)


def source_numbers(keys: list[RecordKey], rules: Rules) -> Array:
    """From 1 for each unique source, and 0 for the others."""
    numbers = {source: n for n, source in enumerate(sorted(rules.unique_sources), 1)}
    return np.array([numbers.get(key.source, 0) for key in keys], np.int8)


class Generation:
    def __init__(
        self, model: Model, rules: Rules, catalog: Catalog, shards: Shards | None, next_row: int = 0
    ) -> None:
        self.model, self.rules, self.next_row = model, rules, next_row
        self._catalog, self._shards = catalog, shards

    @classmethod
    def restore(
        cls, saved: GenerationState, store: Store, catalog: Catalog, shards: Shards | None
    ) -> Self:
        model = read_model(store, saved.model)
        return cls(model, saved.rules, catalog, shards, catalog.row_at(saved.next_serial))

    @cached_property
    def matcher(self) -> Matcher | ShardedMatcher:
        """Filled on first use, since reading entities needs no tables."""
        if self._shards is not None:
            return ShardedMatcher(
                self.model, self.rules, self._catalog, self._shards, self.next_row
            )
        matcher = Matcher(self.model, self.rules, expected=len(self._catalog.keys))
        matcher.add(self._parts(0, self.next_row), probe=False)
        return matcher

    @property
    def is_behind(self) -> bool:
        return self._next_live_row < len(self._catalog.keys)

    @property
    def state(self) -> GenerationState:
        next_serial = self._catalog.serial_at(self._next_live_row)
        return GenerationState(self.model.version, self.rules, next_serial)

    @property
    def _next_live_row(self) -> int:
        """Gaps do not outlast a restart, so they must decide nothing."""
        end = len(self._catalog.keys)
        if self.next_row == end:
            return end
        return int(self._catalog.live_rows(self.next_row, 1).min(initial=end))

    def advance(self, count: int, pipeline: Pipeline | None = None) -> tuple[Array, Array]:
        """Match the next records against those before them. Returns their rows and pairs."""
        rows = self._catalog.live_rows(self.next_row, count + 1)
        end = int(rows[count]) if len(rows) > count else len(self._catalog.keys)
        matcher, parts = self.matcher, self._parts(self.next_row, end)
        if pipeline is not None and isinstance(matcher, Matcher):
            scored = pipeline(matcher, parts)
        else:
            scored = matcher.add(parts)
        self.next_row = end
        return rows[:count], scored

    def remove(self, rows: Array, neighbours: Array) -> Array:
        """Take rows out of the tables, and find new pairs for their former neighbours."""
        return self.matcher.remove(*(part[part < self.next_row] for part in (rows, neighbours)))

    def foresee(self, changes: Sequence[Change]) -> None:
        """Tell the shards what `advance` and `remove` are about to ask of them."""
        if isinstance(self.matcher, ShardedMatcher):
            self.matcher.foresee(changes)

    def describe(self, resolver: Resolver, rows: Array) -> None:
        keys = list(map(self._catalog.keys.__getitem__, rows.tolist()))
        resolver.describe_rows(rows, ties_of(keys), source_numbers(keys, self.rules))

    def _parts(self, start: int, end: int) -> Iterator[list[Record]]:
        for first in range(start, end, _PART):
            yield self._catalog.records(np.arange(first, min(first + _PART, end)))
