"""An entity with its links and its history."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.events import EntityEvent
from stream_er.engine.pair_events import probability
from stream_er.engine.reporting import entity_id
from stream_er.entities.golden import GoldenValue
from stream_er.entities.statuses import REVIEW_SCORE
from stream_er.kernels import Array
from stream_er.queries.lookup import entity_at
from stream_er.records import Label, Record, RecordKey
from stream_er.settings.sections import GoldenSettings

_SHOWN = 200  # of each list
_NAMED = 5  # records in one line of history


class EntityLink(msgspec.Struct, frozen=True):
    left: RecordKey
    right: RecordKey
    score: float | None  # none for a judged pair that was never compared
    label: Label | None
    inside: bool  # or else `right` is in another entity


class HistoryItem(msgspec.Struct, frozen=True):
    at: float
    kind: Literal["stored", "match", "distinct", "merged", "split", "deleted"]
    records: list[RecordKey]
    by: str = ""
    from_id: str | None = None
    to_id: str | None = None


class EntityDetails(msgspec.Struct, frozen=True):
    id: str
    size: int
    records: list[Record]  # oldest first
    golden: dict[str, GoldenValue]
    links: list[EntityLink]
    history: list[HistoryItem]  # newest first


def describe(
    view: View, row: int, settings: GoldenSettings, moves: Sequence[tuple[float, EntityEvent]]
) -> EntityDetails:
    entity = entity_at(view, row, settings)
    records = entity.records[:_SHOWN]
    rows = np.array([view.row_of(record.key) for record in records])
    history = [*_lasting_history(view, rows), *_recent_history(entity.id, moves)]
    history = sorted(history, key=lambda item: item.at)[::-1][:_SHOWN]
    links = _links(view, rows, entity.id)
    return EntityDetails(entity.id, len(entity.records), records, entity.golden, links, history)


def _links(view: View, rows: Array, own_id: str) -> list[EntityLink]:
    keys, entities, links = view.keys, view.entities, {}
    pairs = view.pairs_of(rows)
    pairs = pairs[(pairs["score"] >= REVIEW_SCORE) | (pairs["judgement"] != 0)]
    for a, b, score, scored in pairs[["earlier", "later", "score", "scored"]].tolist():
        if entity_id(entities[a]) != own_id:
            a, b = b, a
        judgement = view.judgements_of(keys[a]).get(keys[b])
        links[a, b] = EntityLink(
            keys[a],
            keys[b],
            probability(score) if scored else None,
            judgement.label if judgement else None,
            bool(entities[a] == entities[b]),
        )
    return sorted(links.values(), key=lambda link: (not link.inside, -(link.score or 0)))[:_SHOWN]


def _lasting_history(view: View, rows: Array) -> list[HistoryItem]:
    keys = [view.keys[row] for row in rows.tolist()]
    times = view.times[rows].tolist()
    judgements = {item for key in keys for item in view.judgements_of(key).values()}
    return [
        *(HistoryItem(at, "stored", [key]) for key, at in zip(keys, times, strict=True)),
        *(HistoryItem(j.at, j.label, [j.left, j.right], j.by) for j in judgements if j.label),
    ]


def _recent_history(own_id: str, moves: Sequence[tuple[float, EntityEvent]]) -> list[HistoryItem]:
    history = []
    for at, move in moves:
        if own_id in (move.previous_id, move.entity_id):
            kind = move.change if move.change in ("merged", "split") else "deleted"
            ids = move.previous_id, move.entity_id
            history.append(HistoryItem(at, kind, move.records[:_NAMED], "", *ids))
    return history
