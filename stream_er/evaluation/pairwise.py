"""Precision and recall over every pair that entities imply."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from stream_er.evaluation.labelled import LabelledSet
from stream_er.records import RecordKey


class Quality(NamedTuple):
    precision: float
    recall: float
    f1: float


def pairwise_quality(
    labelled: LabelledSet,
    found: Sequence[Hashable],
    without: Sequence[tuple[RecordKey, RecordKey]] = (),
) -> Quality:
    """`found` has an entity for each record. In a link-only set, pairs within a source are free.

    So are the pairs `without`.
    """
    sources = [record.key.source for record in labelled.records]

    def pairs(groups: Sequence[Hashable]) -> int:
        within = _pair_count(zip(groups, sources, strict=True)) if labelled.rules.link_only else 0
        return _pair_count(groups) - within

    truth = labelled.entities.tolist()
    right, claimed, real = pairs(list(zip(truth, found, strict=True))), pairs(found), pairs(truth)
    row_of = {record.key: row for row, record in enumerate(labelled.records)} if without else {}
    for a, b in ((row_of[left], row_of[right]) for left, right in without):
        is_real, is_claimed = truth[a] == truth[b], found[a] == found[b]
        right, claimed, real = (
            right - (is_real and is_claimed),
            claimed - is_claimed,
            real - is_real,
        )
    return Quality(
        right / max(claimed, 1), right / max(real, 1), 2 * right / max(claimed + real, 1)
    )


def _pair_count(groups: Iterable[Hashable]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(groups).values())
