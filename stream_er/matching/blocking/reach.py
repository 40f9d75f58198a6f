"""How far a probe looks, and how much it asks of what it finds."""

from typing import NamedTuple

from stream_er.kernels import leaf

MAX_CANDIDATES = 8
_SHORTLIST = 24  # how many of the most voted rows are ranked by cosine
# How many members of one bucket vote. The oldest matter as reference data is often loaded first.
_NEWEST, _NEWEST_IF_CROWDED, _OLDEST = 24, 4, 4
_LENIENT, _STRICT = 40_000, 100_000  # rows in the tables
_FEW_VALUES, _MANY_VALUES = 4, 6  # in the probing record


class Reach(NamedTuple):
    """Shards divide it, so that together they see what one table would.

    If each looked as far as a whole table does, crowded buckets would offer many more look-alikes.
    """

    shards: int
    newest: int
    newest_if_crowded: int
    oldest: int
    shortlist: int
    is_lenient: bool  # however many rows there are


def reach_of(shards: int = 1, *, is_lenient: bool = False) -> Reach:
    newest, if_crowded, oldest = (-(-n // shards) for n in (_NEWEST, _NEWEST_IF_CROWDED, _OLDEST))
    shortlist = max(MAX_CANDIDATES, _SHORTLIST // shards)
    return Reach(shards, newest, if_crowded, oldest, shortlist, is_lenient)


WHOLE = reach_of()


@leaf
def strictness_at(filed: int, value_count: int, reach: Reach) -> float:
    """From 0 to 1. The more rows there are, the more often a weak resemblance is chance.

    But a record with few values, such as a product's, may have only that with its duplicate.
    """
    growth = (filed * reach.shards - _LENIENT) / (_STRICT - _LENIENT)
    detail = (value_count - _FEW_VALUES) / (_MANY_VALUES - _FEW_VALUES)
    return 0.0 if reach.is_lenient else max(0.0, min(growth, detail, 1.0))
