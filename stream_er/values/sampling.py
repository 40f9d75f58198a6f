"""A bounded view of the records, by column."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from stream_er.records import Record

T = TypeVar("T")

_MOST_RECORDS = 4000
_MOST_CELLS = 100_000


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` items in their order, one from each of as many equal stretches.

    The place within a stretch varies, or sources that take turns could be missed.
    """
    if len(items) <= count:
        return items
    draw = random.Random(0).random
    edges = [len(items) * i // count for i in range(count + 1)]
    return [items[edges[i] + int(draw() * (edges[i + 1] - edges[i]))] for i in range(count)]


def sample_by_column(records: Sequence[Record]) -> dict[str, list[Record]]:
    """For each column, the sampled records that fill it. Columns keep the order they came in."""
    widths = [len(record.values) for record in spread(records, 100)]
    count = min(_MOST_RECORDS, _MOST_CELLS * len(widths) // max(sum(widths), 1))
    sample = spread(records, max(count, 50))
    fullest = max((record.values for record in sample), key=len, default={})
    columns: dict[str, list[Record]] = defaultdict(list, {column: [] for column in fullest})
    for record in sample:
        for column in record.values:
            columns[column].append(record)
    return dict(columns)
