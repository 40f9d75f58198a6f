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
    """A field's mean effect when it is added to a random half or more of the others.

    Added to all the others, it would show nothing wherever they are evidence enough. Added to
    none, even values that differ would seem to help.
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
    rounds = 1 + _COMPARISONS // (2 * len(fields) + 1)
    stages = []
    for field in fields:
        others = [other for other in fields if other != field]
        for _ in range(rounds):
            without = set(dice.sample(others, dice.randint(len(fields) // 2, len(others))))
            stages += [without, without | {field}]
    scored = engine.active.matcher.score_records(
        [only(left, shown) for shown in stages], [only(right, shown) for shown in stages]
    )
    gains = np.diff(scored["score"].reshape(len(fields), rounds, 2)).mean(axis=(1, 2))
    totals = dict(zip(fields, (gains / SCORE_SCALE).tolist(), strict=True))
    return [
        Contribution(
            field,
            ", ".join(only(left, {field}).values.values()),
            ", ".join(only(right, {field}).values.values()),
            round(total, 2),
        )
        for field, total in sorted(totals.items(), key=lambda item: -abs(item[1]))
    ]
