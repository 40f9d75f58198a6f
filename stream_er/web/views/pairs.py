"""A pair as a reviewer sees it, and the judgements that split a record off."""

import time

import msgspec
import numpy as np

from stream_er.engine import Engine
from stream_er.engine.reporting import entity_id, probability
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


def compare(engine: Engine, left: RecordKey, right: RecordKey) -> Comparison:
    rows = [engine.catalog.row_of(left), engine.catalog.row_of(right)]
    records, schema = engine.catalog.records(rows), engine.model.encoder.schema
    pairs = engine.resolver.pairs_of(np.array([max(rows)]))
    pairs = pairs[(pairs["earlier"] == min(rows)) & pairs["scored"]]
    if not len(pairs):
        pairs = engine.active.matcher.score_records(records[:1], records[1:])
    # A steady order lets the eye find a field in the same place, pair after pair.
    fuller_first = sorted(records, key=lambda record: -len(record.values))
    order = [schema.field(r.key.source, column).name for r in fuller_first for column in r.values]
    fields = sorted(contributions(engine, *records), key=lambda item: order.index(item.field))
    a, b = (entity_id(engine.resolver.entities[row]) for row in rows)
    return Comparison(Side(left, a), Side(right, b), probability(pairs["score"][0]), fields)


def judgement_now(a: RecordKey, b: RecordKey, label: Label | None, by: str) -> Judgement:
    return Judgement(min(a, b), max(a, b), label, by, time.time())


def check(engine: Engine, judgement: Judgement) -> None:
    engine.catalog.row_of(judgement.left)
    engine.catalog.row_of(judgement.right)
    if reason := engine.judgements.contradiction(judgement):
        raise ContradictionError(reason)


def splitting(engine: Engine, key: RecordKey, by: str) -> list[Judgement]:
    """Cut every link: with one cut, the record could take other members away with it."""
    row = engine.catalog.row_of(key)
    pairs = engine.resolver.pairs_of(np.array([row]))
    pairs = pairs[pairs["status"] == MATCH]
    if not len(pairs):
        raise ContradictionError(f"{key} is alone in its entity")
    others = [engine.catalog.keys[end] for end in pairs["earlier"] + pairs["later"] - row]
    # Undone first, as `distinct` cannot hold while other `match` judgements join the two.
    matched = [other for other, item in engine.judgements.of(key).items() if item.label == "match"]
    return [
        *(judgement_now(key, other, None, by) for other in matched),
        *(judgement_now(key, other, "distinct", by) for other in others),
    ]
