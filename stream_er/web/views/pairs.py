"""A pair as a reviewer sees it."""

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.pair_events import probability
from stream_er.engine.reporting import entity_id
from stream_er.queries.contributions import Contribution, contributions
from stream_er.records import Judgement, RecordKey


class Side(msgspec.Struct, frozen=True):
    key: RecordKey
    entity_id: str
    version: int  # its serial number, which changes with its values


class Comparison(msgspec.Struct, frozen=True):
    left: Side
    right: Side
    score: float
    fields: list[Contribution]  # in the records' own order
    reason: str | None = None  # where two of the rules clash over the pair
    judgement: Judgement | None = None


def compare(view: View, left: RecordKey, right: RecordKey) -> Comparison:
    rows = [view.row_of(left), view.row_of(right)]
    records, schema = view.records(rows), view.schema
    pairs = view.pairs_of(np.array([max(rows)]))
    pairs = pairs[(pairs["earlier"] == min(rows)) & pairs["scored"]]
    if not len(pairs):
        pairs = view.score_records(records[:1], records[1:])
    # A steady order lets the eye find a field in the same place, pair after pair.
    fuller_first = sorted(view.rule_index.reader.compared(records), key=lambda r: -len(r.values))
    order = [schema.field(r.key.source, column).name for r in fuller_first for column in r.values]
    fields = sorted(contributions(view, *records), key=lambda item: order.index(item.field))
    a, b = (entity_id(view.entities[row]) for row in rows)
    score, reason = probability(pairs["score"][0]), view.clash(*rows) if a != b else None
    ours, theirs = map(Side, (left, right), (a, b), view.serials[rows].tolist())
    return Comparison(ours, theirs, score, fields, reason, view.answer(left, right))
