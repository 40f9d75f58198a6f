"""What an engine holds, for callers that only read.

A row is a record's place in the engine's arrays, and holds until the engine next applies entries.
Entities are numbers here, and pairs have the layout `entities.graph.PAIR`. Their scores are
plain log-odds, so a link is one that reaches `link_score`.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from msgspec import structs

from stream_er.engine.engine import Engine
from stream_er.engine.log import Decision, Judge
from stream_er.engine.rule_index import RuleIndex
from stream_er.entities.graph import BLANK, OPEN_REVIEWS
from stream_er.errors import ModelError
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.kept import KeptModel, read_candidate, read_model
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.records.tables import InputSettings
from stream_er.storage import Store, state
from stream_er.storage.history import History
from stream_er.training.snapshot import Snapshot
from stream_er.values import infer_schema
from stream_er.values.schema import Schema


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class View:
    """It follows the engine as that changes. Use it on the thread that drives the engine."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def __len__(self) -> int:
        return len(self._engine)

    @property
    def store(self) -> Store:
        return self._engine.store

    # Records

    @property
    def keys(self) -> Sequence[RecordKey]:
        """By row. A deleted record's row has an empty key."""
        return self._engine.catalog.keys

    @property
    def row_by_key(self) -> Mapping[RecordKey, int]:
        return self._engine.catalog.row_by_key

    @property
    def times(self) -> Array:
        """By row, when the record last changed."""
        return _read_only(self._engine.catalog.times)

    @property
    def serials(self) -> Array:
        """By row. Each version of a record takes the next serial number."""
        return _read_only(self._engine.catalog.serials)

    @property
    def next_serial(self) -> int:
        return self._engine.catalog.next_serial

    def input_settings(self, given: InputSettings) -> InputSettings:
        """With the columns that the store remembers to drop."""
        return structs.replace(given, drop=self._engine.dropped.union(given.drop))

    @property
    def dropped(self) -> frozenset[str]:
        return self._engine.dropped

    @property
    def oldest_change(self) -> float | None:
        return float(self.times.min()) if len(self) else None

    def row_of(self, key: RecordKey) -> int:
        return self._engine.catalog.row_of(key)

    def rows_of(self, serials: Array) -> Array:
        """Of those serial numbers whose records have not since changed or gone."""
        return self._engine.catalog.rows_of(serials)

    def live_rows(self, from_serial: int = 0) -> Array:
        catalog = self._engine.catalog
        return catalog.live_rows(catalog.row_at(from_serial))

    def record(self, row: int) -> Record:
        return self._engine.catalog.record(row)

    def records(self, rows: Sequence[int] | Array) -> list[Record]:
        return self._engine.catalog.records(rows)

    # Entities and pairs

    @property
    def entities(self) -> Array:
        """By row, for the rows before `matched_rows`."""
        return _read_only(self._engine.resolver.entities)

    @property
    def matched_rows(self) -> int:
        """Records in the rows from here on are stored, but in no entity yet."""
        return self._engine.active.next_row

    @property
    def graph_rows(self) -> Array:
        """What clustering knows of each row, as `entities.graph.ROW`."""
        return _read_only(self._engine.resolver.graph.rows)

    @property
    def last_entity(self) -> int:
        return self._engine.resolver.last_entity

    @property
    def open_reviews(self) -> int:
        return int(self._engine.resolver.graph.counters[OPEN_REVIEWS])

    def current_entity(self, entity: int) -> int:
        """Itself or, if it has retired in a merge, its successor."""
        return state.current_entity(self._engine.store, entity)

    @property
    def history(self) -> History:
        return History(self._engine.store)

    def members(self, row: int) -> Array:
        """The rows of this row's entity, oldest first."""
        return self._engine.resolver.members(row)

    def pairs_of(self, rows: Array) -> Array:
        """A pair between two of the rows comes twice."""
        return self._plainly_scored(self._engine.resolver.pairs_of(rows))

    def all_pairs(self) -> Array:
        return self._plainly_scored(self._engine.resolver.all_pairs())

    @property
    def link_score(self) -> int:
        """The threshold."""
        return self._engine.resolver.threshold

    def _plainly_scored(self, pairs: Array) -> Array:
        pairs["score"][pairs["scored"]] += self.link_score
        return pairs

    # Judgements

    def judgements(self) -> Iterator[Judgement]:
        return iter(self._engine.judgements)

    def judgements_of(self, key: RecordKey) -> Mapping[RecordKey, Judgement]:
        """By the other record."""
        return self._engine.judgements.of(key)

    def stored_judgements_of(self, key: RecordKey) -> Mapping[RecordKey, state.StoredJudgement]:
        """With the holds, and with the decision that made each."""
        return self._engine.judgements.with_holds(key)

    def answer(self, a: RecordKey, b: RecordKey) -> Judgement | None:
        """What a person has said of the pair."""
        return self._engine.judgements.answer(a, b)

    def judgements_by(self, decision: int) -> list[Judgement]:
        """Those in force that a split or a join made, with its holds."""
        judged = self._engine.judgements.of_decision(decision)
        return [item.judgement for item in judged if item.decision == decision]

    def check(self, entry: Judge | Decision) -> None:
        """Raises why the engine would refuse it."""
        self._engine.decisions.check(entry)

    # Models and rules

    @property
    def model(self) -> KeptModel:
        """The one that made the present entities."""
        return self._engine.model

    @property
    def next_model(self) -> KeptModel:
        """Differs from `model` during a rematch."""
        return self._engine.next_model

    @property
    def candidate(self) -> Model | None:
        """The trained model that waits for approval."""
        return read_candidate(self._engine.store, self._engine.candidate)

    @property
    def candidate_version(self) -> str | None:
        return self._engine.candidate

    @property
    def rules(self) -> Rules:
        return self._engine.rules

    @property
    def next_rules(self) -> Rules:
        return self._engine.next_rules

    @property
    def rule_index(self) -> RuleIndex:
        """What `rules` make of the records."""
        return self._engine.active.rule_index

    def clash(self, a: int, b: int) -> str | None:
        """For rows in different entities, the rule that links them and the one that forbids it."""
        return self._engine.active.clash(self._engine.resolver, a, b)

    def disagree(self, rows: Array, others: Array) -> Array:
        """For each two rows, whether their entities differ in a value that must agree."""
        if not self.rules.must_agree:
            return np.zeros(len(rows), bool)
        held = self._engine.resolver.graph.values["of_entity"]
        ours, theirs = held[rows], held[others]
        return np.asarray(((ours != theirs) & (ours > BLANK) & (theirs > BLANK)).any(axis=1))

    @property
    def pinned(self) -> bool:
        return self._engine.pinned

    @property
    def versions(self) -> list[str]:
        """Of the kept models, oldest first."""
        return list(self._engine.versions)

    @property
    def rematching(self) -> bool:
        """Whether `Rematch` entries have work to do."""
        return self._engine.rematching

    @property
    def waiting(self) -> int:
        """The records that the next model has yet to match."""
        return self._engine.waiting

    @property
    def needs_upgrade(self) -> bool:
        """Whether this release cannot use the model, or the next."""
        return not (isinstance(self.model, Model) and isinstance(self.next_model, Model))

    @property
    def schema(self) -> Schema:
        model = self.model
        return model.encoder.schema if isinstance(model, Model) else self._inferred_schema

    @cached_property
    def _inferred_schema(self) -> Schema:
        """So that golden records need no model. An untrained one saw no record either."""
        lessons = self.model.provenance.lessons
        return infer_schema(self.snapshot().sample() if lessons.record_count else [], lessons.kinds)

    def kept_model(self, version: str) -> KeptModel:
        if version not in self._engine.versions:
            raise ModelError(f"the store keeps no model {version}: it has {self.versions}")
        return read_model(self._engine.store, version)

    def snapshot(self, model: Model | None = None) -> Snapshot:
        """The committed store as training sees it, by default with the next model."""
        if model is None and isinstance(self.next_model, Model):
            model = self.next_model
        return Snapshot.of(self._engine.store, None, model)

    # Scoring, which stores nothing

    def search(self, records: Sequence[Record]) -> Array:
        """`SCORED` pairs of each record's place in `records` with a stored row."""
        return self._engine.active.matcher.search(records)

    def score_records(self, lefts: Sequence[Record], rights: Sequence[Record]) -> Array:
        return self._engine.active.matcher.score_records(lefts, rights)
