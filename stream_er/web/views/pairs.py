"""A pair as a reviewer sees it, and the judgements that split a record off."""

import time

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.pair_events import probability
from stream_er.engine.reporting import entity_id
from stream_er.entities.graph import MATCH
from stream_er.errors import ContradictionError
from stream_er.queries.contributions import Contribution, contributions
from stream_er.records import Judgement, Label, RecordKey


class Side(msgspec.Struct, frozen=True):
    key: RecordKey
    entity_id: str


class Comparison(msgspec.Struct, frozen=True):
    left: Side
    right: Side
    score: float
    fields: list[Contribution]  # in the records' own order
    reason: str | None = None  # where two of the rules clash over the pair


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
    return Comparison(Side(left, a), Side(right, b), score, fields, reason)


def judgement_now(a: RecordKey, b: RecordKey, label: Label | None, by: str) -> Judgement:
    return Judgement(min(a, b), max(a, b), label, by, time.time())


def check(view: View, judgement: Judgement) -> None:
    view.row_of(judgement.left)
    view.row_of(judgement.right)
    if reason := view.contradiction(judgement):
        raise ContradictionError(reason)


def splitting(view: View, key: RecordKey, by: str) -> list[Judgement]:
    """Cut every link: with one cut, the record could take other members away with it."""
    row = view.row_of(key)
    pairs = view.pairs_of(np.array([row]))
    pairs = pairs[pairs["status"] == MATCH]
    if not len(pairs):
        raise ContradictionError(f"{key} is alone in its entity")
    others = [view.keys[end] for end in pairs["earlier"] + pairs["later"] - row]
    # Undone first, as `distinct` cannot hold while other `match` judgements join the two.
    matched = [other for other, item in view.judgements_of(key).items() if item.label == "match"]
    return [
        *(judgement_now(key, other, None, by) for other in matched),
        *(judgement_now(key, other, "distinct", by) for other in others),
    ]
