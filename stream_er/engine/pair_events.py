"""Match and review events: what a consumer is told about a pair, so that it can act on it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from stream_er.engine.agreeing import agreeing_fields
from stream_er.engine.events import MatchEvent, Retraction, ReviewEvent
from stream_er.engine.generation import Generation
from stream_er.entities import changes as change
from stream_er.entities.graph import DISTINCT, MATCH, SCORE_SCALE
from stream_er.entities.resolver import Resolver
from stream_er.entities.statuses import JUDGED_SCORE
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

    @property
    def is_retraction(self) -> bool:
        return self.kind in (change.MATCH_RETRACTED, change.REVIEW_RETRACTED)


class PairEvents:
    """Makes the events of one report, while the resolver is as that left it."""

    def __init__(
        self, catalog: Catalog, resolver: Resolver, generation: Generation, cause: Cause
    ) -> None:
        self._catalog, self._resolver, self._generation = catalog, resolver, generation
        self._cause, self._model = cause, generation.model.version

    def of(self, changes: Sequence[PairChange]) -> Iterator[MatchEvent | ReviewEvent]:
        for start in range(0, len(changes), _AT_ONCE):
            part = changes[start : start + _AT_ONCE]
            agreeing = self._agreeing([item.rows for item in part if item.kind == change.MATCHED])
            # New records come in runs, so the resolver is past these. Their scores are current.
            is_current = self._cause == "new_record"
            ended = [i.rows for i in part if i.is_retraction and all(i.entity_ids)]
            scores, barred = self._standing([] if is_current else ended)
            for item in part:
                score = scores.get(item.rows, item.score) if item.is_retraction else item.score
                yield self._event(item, score, agreeing, item.rows in barred)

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
            return MatchEvent(*told, self._cause, ours, agreeing[a, b])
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
            return MatchEvent(*told, self._cause, ours, reason="still_together")
        return MatchEvent(*told, self._cause, reason=reason)

    def _agreeing(self, pairs: list[tuple[int, int]]) -> dict[tuple[int, int], tuple[str, ...]]:
        if not pairs:
            return {}
        generation, rows = self._generation, distinct(np.ravel(pairs))
        compared = generation.rule_index.reader.compared(self._catalog.records(rows))
        record_at = dict(zip(rows.tolist(), compared, strict=True))
        lefts, rights = ([record_at[row] for row in side] for side in zip(*pairs, strict=True))
        return dict(zip(pairs, agreeing_fields(lefts, rights, generation.schema), strict=True))

    def _standing(
        self, pairs: list[tuple[int, int]]
    ) -> tuple[dict[tuple[int, int], int], set[tuple[int, int]]]:
        """The pairs' scores as they are now, and which of the pairs are judged distinct.

        The resolver retracts a pair with its last score, which may be of an earlier model or of
        earlier values. One that it no longer has a score for is compared again.
        """
        if not pairs:
            return {}, set()
        resolver, wanted = self._resolver, {(min(rows), max(rows)): rows for rows in pairs}
        held = resolver.pairs_of(distinct(np.max(pairs, axis=1)))
        scores, barred = {}, set()
        columns = ["earlier", "later", "score", "scored", "ruled", "judgement"]
        for earlier, later, score, is_scored, is_ruled, judgement in held[columns].tolist():
            if (rows := wanted.get((earlier, later))) is None:
                continue
            if judgement == DISTINCT:
                barred.add(rows)
            if is_ruled or judgement == MATCH:
                scores[rows] = JUDGED_SCORE
            elif is_scored:
                scores[rows] = score + resolver.threshold
        unscored = [rows for rows in pairs if rows not in scores]
        if unscored and self._generation.is_usable:
            sides = map(self._catalog.records, np.transpose(unscored))
            scored = self._generation.matcher.score_records(*sides)
            scores.update(zip(unscored, scored["score"].tolist(), strict=True))
        return scores, barred
