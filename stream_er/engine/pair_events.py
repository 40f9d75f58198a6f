"""Match and review events: what a consumer is told about a pair, so that it can act on it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from stream_er.engine.agreeing import agreeing_fields
from stream_er.engine.events import MatchEvent, Retraction, ReviewEvent
from stream_er.engine.generation import Generation
from stream_er.entities import changes as change
from stream_er.entities.graph import SCORE_SCALE
from stream_er.entities.resolver import Resolver
from stream_er.kernels import distinct
from stream_er.records.causes import Cause
from stream_er.storage.catalog import Catalog

_AT_ONCE = 5000  # pairs whose records are in memory together


def probability(score: int) -> float:
    return round(1 / (1 + math.exp(-score / SCORE_SCALE)), 4)


class PairChange(NamedTuple):
    """A pair whose status has changed. Its rows are in the order of their keys."""

    event_id: int
    kind: int  # from `entities.changes`
    rows: tuple[int, int]
    score: int
    entity_ids: tuple[str | None, str | None]  # after the change; none for a deleted record
    step: int
    cause: Cause

    @property
    def place(self) -> tuple[int, int, int]:
        """As lines have it: the step, the later row and the earlier."""
        return self.step, max(self.rows), min(self.rows)

    @property
    def is_retraction(self) -> bool:
        return self.kind in (change.MATCH_RETRACTED, change.REVIEW_RETRACTED)


class PairEvents:
    """Makes the events of one report. `standing` has its `STANDING` and `BARRED` lines."""

    def __init__(
        self,
        catalog: Catalog,
        resolver: Resolver,
        generation: Generation,
        standing: Iterable[Sequence[int]] = (),
    ) -> None:
        self._catalog, self._resolver, self._generation = catalog, resolver, generation
        self._model = generation.model.version
        self._scores: dict[tuple[int, int, int], int] = {}
        self._barred: set[tuple[int, int, int]] = set()
        for step, kind, later, earlier, score in standing:
            if kind == change.BARRED:
                self._barred.add((step, later, earlier))
            else:
                self._scores[step, later, earlier] = score

    def of(self, changes: Sequence[PairChange]) -> Iterator[MatchEvent | ReviewEvent]:
        for start in range(0, len(changes), _AT_ONCE):
            part = changes[start : start + _AT_ONCE]
            agreeing = self._agreeing([item.rows for item in part if item.kind == change.MATCHED])
            self._score_again(part)
            for item in part:
                if item.is_retraction:
                    score = self._scores.get(item.place, item.score)
                    yield self._event(item, score, agreeing, item.place in self._barred)
                else:
                    yield self._event(item, item.score, agreeing, False)

    def _event(
        self,
        item: PairChange,
        score: int,
        agreeing: dict[tuple[int, int], tuple[str, ...]],
        is_barred: bool,
    ) -> MatchEvent | ReviewEvent:
        (a, b), (ours, theirs), keys = item.rows, item.entity_ids, self._catalog.keys
        told = item.event_id, keys[a], keys[b], probability(score), self._model, item.is_retraction
        if item.kind == change.MATCHED:
            return MatchEvent(*told, item.cause, ours, agreeing[a, b])
        if item.kind == change.REVIEW_ASKED:
            clash = self._generation.clash(self._resolver, a, b) or msgspec.UNSET
            left, right = self._catalog.record(a), self._catalog.record(b)
            return ReviewEvent(*told, left.values, right.values, clash)
        if item.kind == change.REVIEW_RETRACTED:
            return ReviewEvent(*told)
        reason: Retraction = "judged_distinct" if is_barred else "separated"
        if ours is None or theirs is None:
            reason = "deleted"
        elif ours == theirs:
            return MatchEvent(*told, item.cause, ours, reason="still_together")
        return MatchEvent(*told, item.cause, reason=reason)

    def _agreeing(self, pairs: list[tuple[int, int]]) -> dict[tuple[int, int], tuple[str, ...]]:
        if not pairs:
            return {}
        generation, rows = self._generation, distinct(np.ravel(pairs))
        compared = generation.rule_index.reader.compared(self._catalog.records(rows))
        record_at = dict(zip(rows.tolist(), compared, strict=True))
        lefts, rights = ([record_at[row] for row in side] for side in zip(*pairs, strict=True))
        return dict(zip(pairs, agreeing_fields(lefts, rights, generation.schema), strict=True))

    def _score_again(self, changes: Sequence[PairChange]) -> None:
        """Compare the retracted pairs that the resolver no longer has a score for.

        It retracts a pair with its last score, which may be of an earlier model or of earlier
        values. After a new record, that score is current.
        """
        unscored = [
            item
            for item in changes
            if item.is_retraction and item.cause != "new_record" and all(item.entity_ids)
            if item.place not in self._scores
        ]
        if unscored and self._generation.is_usable:
            sides = map(self._catalog.records, np.transpose([item.rows for item in unscored]))
            scores = self._generation.matcher.score_records(*sides)["score"].tolist()
            self._scores.update(zip((item.place for item in unscored), scores, strict=True))
