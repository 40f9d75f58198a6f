"""A generation: one model under one set of rules, and how far it has matched the records.

One generation serves. During a rematch, the next is built beside it.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from stream_er.engine.lookahead import TableChange
from stream_er.engine.rule_index import RuleIndex
from stream_er.engine.saved import SavedTables
from stream_er.engine.sharding import Shards
from stream_er.engine.sharding.matcher import ShardedMatcher
from stream_er.entities.graph import SCORED
from stream_er.entities.resolver import NO_PAIRS, NO_ROWS, Resolver, source_numbers, ties_of
from stream_er.errors import UnavailableError
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.kept import KeptModel, UnusableModel, read_model, usable
from stream_er.matching.matcher import Matcher, Pipeline
from stream_er.records import Record, Rules
from stream_er.storage import Store, state
from stream_er.storage.catalog import Catalog
from stream_er.storage.state import GenerationState
from stream_er.values import Schema

BATCH = 20_000  # rows matched before their pairs are passed on
_PART = 4000  # rows encoded at a time: enough to hide Python's cost, few enough to stay in cache


class PairFinder(Protocol):
    """What the engine needs of a matcher. Pairs are `SCORED`; `Matcher` documents each method."""

    def add(self, parts: Iterable[Sequence[Record]]) -> Array: ...

    def change(self, parts: Iterable[Sequence[Record]], visits: Array) -> tuple[Array, Array]: ...

    def probe_during(self, step: int, neighbours: Array) -> Array: ...

    def end_change(self) -> None: ...

    def score(self, rows: Array, partners: Array) -> Array: ...

    def search(self, records: Sequence[Record]) -> Array: ...

    def score_records(self, lefts: Sequence[Record], rights: Sequence[Record]) -> Array: ...


class _NoMatcher:
    """Stands in for a model that cannot be used, so that every entry can still be applied.

    It finds no pair, so a new or changed record is alone until the rematch ends.
    """

    def add(self, parts: Iterable[Sequence[Record]]) -> Array:
        return NO_PAIRS

    def change(self, parts: Iterable[Sequence[Record]], visits: Array) -> tuple[Array, Array]:
        return NO_ROWS, NO_PAIRS

    def probe_during(self, step: int, neighbours: Array) -> Array:
        return NO_PAIRS

    def end_change(self) -> None:
        pass

    def score(self, rows: Array, partners: Array) -> Array:
        return NO_PAIRS

    def search(self, records: Sequence[Record]) -> Array:
        raise UnavailableError("nothing can be compared until the store's model has been replaced")

    def score_records(self, lefts: Sequence[Record], rights: Sequence[Record]) -> Array:
        return self.search(lefts)


class Generation:
    def __init__(
        self,
        model: KeptModel,
        rules: Rules,
        catalog: Catalog,
        shards: Shards | None,
        next_row: int = 0,
    ) -> None:
        self.model, self.rules, self.next_row = model, rules, next_row
        self._catalog, self._shards = catalog, shards
        self.saved: SavedTables | None = None

    @classmethod
    def restore(
        cls, saved: GenerationState, store: Store, catalog: Catalog, shards: Shards | None
    ) -> Self:
        model = read_model(store, saved.model)
        return cls(model, saved.rules, catalog, shards, catalog.row_at(saved.next_serial))

    def restore_pairs(self, store: Store, resolver: Resolver, saved: SavedTables | None) -> None:
        """Fill an empty resolver. `saved` are the tables that the catalog started from."""
        catalog, self.saved = self._catalog, saved
        if saved is None:
            rows, outdated = np.arange(self.next_row), NO_ROWS
            self.describe(resolver, rows)
            packed = [data for _, data in store.scan(state.PAIRS)]
        else:
            self.rule_index.load(saved.file)
            known = resolver.load(saved.file)
            self.describe(resolver, np.arange(known, self.next_row))
            rows = catalog.rows_of(saved.changed)
            packed = store.get_many(state.all_numbered(state.PAIRS, catalog.serials[rows]))
            outdated = np.flatnonzero(np.isin(catalog.serials[:known], saved.changed))
        resolver.restore(rows, packed, catalog.serials, outdated)

    @property
    def has_tables(self) -> bool:
        """Whether they are in use or saved, and so need no filling."""
        return "matcher" in vars(self) or (self.saved is not None and self.saved.has_matcher)

    def to_save(self, *, with_matcher: bool) -> dict[str, Array]:
        gaps, matcher = self._catalog.gaps, self.matcher if with_matcher else None
        tables = matcher.candidates.to_save(gaps) if isinstance(matcher, Matcher) else {}
        return self.rule_index.to_save(gaps) | tables

    @cached_property
    def matcher(self) -> PairFinder:
        """Filled on first use, since reading entities needs no tables."""
        if isinstance(self.model, UnusableModel):
            return _NoMatcher()
        if self._shards is not None:
            return self._sharded_matcher
        matcher = Matcher(self.model, self.rules, expected=self._catalog.row_count)
        candidates, saved = matcher.candidates, self.saved
        if saved is not None and saved.has_matcher and saved.is_sound("matcher"):
            candidates.load(saved.file)
            gaps = self._catalog.gaps
            if len(gaps := gaps[gaps < len(candidates)]):
                candidates.remove(gaps)
        matcher.fill(self._parts(len(candidates), self.next_row))
        return matcher

    @cached_property
    def _sharded_matcher(self) -> ShardedMatcher:
        assert self._shards is not None
        model = usable(self.model)
        return ShardedMatcher(model, self.rules, self._catalog, self._shards, self.next_row)

    @cached_property
    def rule_index(self) -> RuleIndex:
        return RuleIndex(self._model_or_starter, self.rules, self._catalog)

    @property
    def _model_or_starter(self) -> Model:
        """The starter stands in for a model that cannot be used."""
        return self.model if isinstance(self.model, Model) else Model.starter()

    @property
    def is_usable(self) -> bool:
        return isinstance(self.model, Model)

    @property
    def schema(self) -> Schema:
        return self._model_or_starter.encoder.schema

    @property
    def rival_weights(self) -> Array:
        return self._model_or_starter.rival_weights

    def has(self, model: KeptModel, rules: Rules) -> bool:
        own = type(self.model), self.model.version, self.rules
        return own == (type(model), model.version, rules)

    @property
    def is_behind(self) -> bool:
        return self._next_live_row < self._catalog.row_count

    @property
    def state(self) -> GenerationState:
        next_serial = self._catalog.serial_at(self._next_live_row)
        return GenerationState(self.model.version, self.rules, next_serial)

    @property
    def _next_live_row(self) -> int:
        """Gaps do not outlast a restart, so they must decide nothing."""
        end = self._catalog.row_count
        if self.next_row == end:
            return end
        return int(self._catalog.live_rows(self.next_row, 1).min(initial=end))

    def advance(self, count: int, pipeline: Pipeline | None = None) -> tuple[Array, Array]:
        """Match the next records against those before them. Returns their rows and pairs."""
        rows = self._catalog.live_rows(self.next_row, count + 1)
        end = int(rows[count]) if len(rows) > count else self._catalog.row_count
        matcher, parts = self.matcher, self._parts(self.next_row, end)
        if pipeline is not None and isinstance(matcher, Matcher):
            scored = pipeline(matcher, parts)
        else:
            scored = matcher.add(parts)
        self.next_row = end
        return rows[:count], scored

    def change(self, visits: Array) -> tuple[Array, Array]:
        """`Matcher.change`, with all the records that it has not reached."""
        end = self._catalog.row_count
        found = self.matcher.change(self._parts(self.next_row, end), visits)
        self.next_row = end
        return found

    def send_ahead(self, changes: Sequence[TableChange]) -> None:
        """Tell the shards what `advance` and `change` are about to ask of them."""
        if self.is_usable:
            self._sharded_matcher.send_ahead(changes)

    def describe(self, resolver: Resolver, rows: Array) -> None:
        keys = self._catalog.keys_at(rows)
        sources = source_numbers(keys, self.rules)
        resolver.describe_rows(rows, ties_of(keys), sources, self.rule_index.agreed(rows))

    def clash(self, resolver: Resolver, a: int, b: int) -> str | None:
        """Why two rows that one rule links lie in different entities, if another rule is why."""
        index = self.rule_index
        linking = [name for name, holds in index.sharing(a, b, self.next_row).items() if holds]
        if not linking:
            return None
        objection = index.objection(resolver.members(a), resolver.members(b))
        return f"same_if {linking[0]} links them, but {objection or 'their entities cannot be one'}"

    def _parts(self, start: int, end: int) -> Iterator[list[Record]]:
        for first in range(start, end, _PART):
            records = self._catalog.records(np.arange(first, min(first + _PART, end)))
            self.rule_index.note(first, records)
            yield records


# In the store, `row` and `partner` are serial numbers.
_STORED = SCORED.newbyteorder("<")
_PAIRS_PER_PART = state.PART_BYTES // _STORED.itemsize


class Rematching:
    """The next generation. Its pairs wait in the store, so a restart goes on from where it was."""

    def __init__(self, generation: Generation, store: Store, catalog: Catalog, parts: int) -> None:
        self.generation, self.parts = generation, parts
        self._store, self._catalog = store, catalog

    def advance(self, count: int, pipeline: Pipeline | None) -> None:
        while count > 0 and self.generation.is_behind:
            self._keep(self.generation.advance(min(count, BATCH), pipeline)[1])
            count -= BATCH

    def remove(self, visits: Array) -> None:
        """Make the visits of the rows that it has reached. It comes to the others in time."""
        visits = visits[visits["row"] < self.generation.next_row]
        if len(visits):
            steps, scored = self.generation.matcher.change([], visits)
            # A step's pairs are stored by themselves, whichever steps came with it.
            for own in np.split(scored, np.flatnonzero(np.diff(steps)) + 1):
                self._keep(own)

    def send_ahead(self, changes: Sequence[TableChange]) -> None:
        """Of the changes, only the removal of a record that it has reached concerns it."""
        reached = self._catalog.serial_at(self.generation.next_row)
        self.generation.send_ahead([change for change in changes if change.serial < reached])

    def take_pairs(self) -> Array:
        """The pairs whose records are both still there. They leave the store."""
        data = b"".join(self._store.get_many(self._part_keys()))
        scored = np.frombuffer(data, _STORED).astype(SCORED)
        self.discard()
        live_rows = self._catalog.live_rows()
        live = self._catalog.serials[live_rows]
        scored = scored[np.isin(scored["row"], live) & np.isin(scored["partner"], live)]
        for end in ("row", "partner"):
            scored[end] = live_rows[np.searchsorted(live, scored[end])]
        return scored

    def discard(self) -> None:
        self._store.staged.update(dict.fromkeys(self._part_keys()))

    def _part_keys(self) -> list[bytes]:
        return [state.numbered(state.REMATCHED, part) for part in range(self.parts)]

    def _keep(self, scored: Array) -> None:
        stored = scored.astype(_STORED)
        for end in ("row", "partner"):
            stored[end] = self._catalog.serials[scored[end]]
        for start in range(0, len(stored), _PAIRS_PER_PART):
            part = stored[start : start + _PAIRS_PER_PART]
            self._store.staged[state.numbered(state.REMATCHED, self.parts)] = part.tobytes()
            self.parts += 1
