"""Precision and recall over every pair that entities imply."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from stream_er.evaluation.labelled import LabelledSet


class Quality(NamedTuple):
    precision: float
    recall: float
    f1: float


def pairwise_quality(labelled: LabelledSet, found: Sequence[Hashable]) -> Quality:
    """`found` has an entity for each record. In a link-only set, pairs within a source are free."""
    sources = [record.key.source for record in labelled.records]

    def pairs(groups: Sequence[Hashable]) -> int:
        within = _pair_count(zip(groups, sources, strict=True)) if labelled.rules.link_only else 0
        return _pair_count(groups) - within

    truth = labelled.entities.tolist()
    right, claimed, real = pairs(list(zip(truth, found, strict=True))), pairs(found), pairs(truth)
    return Quality(
        right / max(claimed, 1), right / max(real, 1), 2 * right / max(claimed + real, 1)
    )


def _pair_count(groups: Iterable[Hashable]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(groups).values())
