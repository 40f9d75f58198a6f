"""How much each field adds to a pair's score."""

import random
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.entities.graph import SCORE_SCALE
from stream_er.kernels import Array
from stream_er.records import Record

_COMPARISONS = 400  # the budget for one pair


class Contribution(msgspec.Struct, frozen=True):
    field: str
    left: str
    right: str
    log_odds: float  # positive speaks for a match
    columns: tuple[str, ...] = ()  # the field's names in the two records


def contributions(view: View, left: Record, right: Record) -> list[Contribution]:
    """A field's mean effect when it is added to a random half or more of the others.

    Added to all the others, it would show nothing wherever they are evidence enough. Added to
    none, even values that differ would seem to help.
    """
    schema, (left, right) = view.schema, view.rule_index.reader.compared([left, right])
    left_fields, right_fields = (
        [schema.field(record.key.source, column).name for column in record.values]
        for record in (left, right)
    )
    fields = sorted({*left_fields, *right_fields})

    def partial(record: Record, own_fields: Sequence[str], subsets: Array) -> list[Record]:
        cells = list(record.values.items())
        shown = subsets[:, list(map(fields.index, own_fields))].tolist()
        return [Record(record.key, dict(compress(cells, flags))) for flags in shown]

    def texts(record: Record, own_fields: Sequence[str]) -> list[str]:
        alone = partial(record, own_fields, np.eye(len(fields), dtype=bool))
        return [", ".join(part.values.values()) for part in alone]

    subsets, stages = _plan(len(fields))
    scored = view.score_records(
        partial(left, left_fields, subsets), partial(right, right_fields, subsets)
    )
    gains = (np.diff(scored["score"][stages]).mean(axis=(1, 2)) / SCORE_SCALE).tolist()
    found = zip(fields, texts(left, left_fields), texts(right, right_fields), gains, strict=True)
    columns = dict.fromkeys(
        zip([*left_fields, *right_fields], [*left.values, *right.values], strict=True)
    )
    return [
        Contribution(
            field, ours, theirs, round(gain, 2), tuple(c for f, c in columns if f == field)
        )
        for field, ours, theirs, gain in sorted(found, key=lambda item: -abs(item[-1]))
    ]


@lru_cache(maxsize=64)
def _plan(field_count: int) -> tuple[Array, Array]:
    """The distinct subsets to score, as flags by field, and where each stage is among them.

    The stages go by field and by round: one without the field, and one with it.
    """
    dice, rounds = random.Random(0), 1 + _COMPARISONS // (2 * field_count + 1)
    shown = np.zeros((field_count, rounds, 2, field_count), bool)
    for field in range(field_count):
        others = [other for other in range(field_count) if other != field]
        for stages in shown[field]:
            stages[:, dice.sample(others, dice.randint(field_count // 2, len(others)))] = True
            stages[1, field] = True
    flat = shown.reshape(field_count * rounds * 2, field_count)
    subsets, places = np.unique(flat, axis=0, return_inverse=True)
    return subsets, places.reshape(field_count, rounds, 2)
