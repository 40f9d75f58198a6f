"""How much each field adds to a pair's score."""

import random

import msgspec
import numpy as np

from stream_er.engine import Engine
from stream_er.entities.graph import SCORE_SCALE
from stream_er.records import Record

_COMPARISONS = 400  # the budget for one pair


class Contribution(msgspec.Struct, frozen=True):
    field: str
    left: str
    right: str
    log_odds: float  # positive speaks for a match


def contributions(engine: Engine, left: Record, right: Record) -> list[Contribution]:
    """Shapley values: a field's mean effect when the fields are revealed in random orders.

    Taking one field away would show nothing wherever the others are evidence enough.
    """
    schema = engine.model.encoder.schema
    field_of = {
        (record.key.source, column): schema.field(record.key.source, column).name
        for record in (left, right)
        for column in record.values
    }

    def only(record: Record, shown: set[str]) -> Record:
        source, values = record.key.source, record.values.items()
        return Record(record.key, {c: v for c, v in values if field_of[source, c] in shown})

    fields, dice = sorted(set(field_of.values())), random.Random(0)
    orders = [
        dice.sample(fields, len(fields)) for _ in range(1 + _COMPARISONS // (len(fields) + 1))
    ]
    stages = [set(order[:count]) for order in orders for count in range(len(fields) + 1)]
    scored = engine.active.matcher.score_records(
        [only(left, shown) for shown in stages], [only(right, shown) for shown in stages]
    )
    gains = np.diff(scored["score"].reshape(len(orders), -1)) / SCORE_SCALE / len(orders)
    totals = dict.fromkeys(fields, 0.0)
    for order, order_gains in zip(orders, gains.tolist(), strict=True):
        for field, gain in zip(order, order_gains, strict=True):
            totals[field] += gain
    return [
        Contribution(
            field,
            ", ".join(only(left, {field}).values.values()),
            ", ".join(only(right, {field}).values.values()),
            round(total, 2),
        )
        for field, total in sorted(totals.items(), key=lambda item: -abs(item[1]))
    ]
