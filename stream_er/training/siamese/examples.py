"""What a network learns from, and drawing triplets from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stream_er.encoding import Encoded
from stream_er.kernels import Array

NO_PAIRS = np.zeros((0, 2), np.int64)


@dataclass(frozen=True)
class Examples:
    """Records are named by their rows."""

    entities: Array  # a number for each record; any two of different entities may be a negative
    matches: Array  # pairs
    near_misses: Array  # pairs known to be distinct, which are preferred as negatives

    @classmethod
    def of_entities(cls, entities: Array, near_misses: Array = NO_PAIRS) -> Self:
        """Each record is paired with the next few of its entity, so a large one does not rule."""
        order = np.argsort(entities, kind="stable")
        pairs = np.concatenate([np.column_stack([order[:-gap], order[gap:]]) for gap in (1, 2, 3)])
        return cls(entities, pairs[entities[pairs[:, 0]] == entities[pairs[:, 1]]], near_misses)

    @classmethod
    def of_pairs(cls, record_count: int, matches: Array, near_misses: Array = NO_PAIRS) -> Self:
        links = coo_array((np.ones(len(matches)), tuple(matches.T)), (record_count, record_count))
        return cls(connected_components(links, directed=False)[1], matches, near_misses)

    def can_teach(self) -> bool:
        return len(self.matches) > 0 and bool((self.entities != self.entities[0]).any())

    def triplets(self, count: int, random: np.random.Generator) -> Array:
        """Rows of an anchor, a match of it, and a near miss of it or else any other entity's."""
        anchors, positives = random.choice(_both_ways(self.matches), count).T
        # In order of entity, the others' records are all those outside one run.
        order = np.argsort(self.entities, kind="stable")
        start, size = _runs(self.entities[order], self.entities[anchors])
        negatives = order[(start + random.integers(size, len(order))) % len(order)]
        misses = _both_ways(self.near_misses)
        misses = misses[np.argsort(misses[:, 0], kind="stable")]
        start, size = _runs(misses[:, 0], anchors)
        has_miss = size > 0
        negatives[has_miss] = misses[start[has_miss] + random.integers(size[has_miss]), 1]
        return np.column_stack([anchors, positives, negatives])


def take(encoded: Encoded, rows: Array) -> Encoded:
    return encoded._replace(records=encoded.records[rows])


def _both_ways(pairs: Array) -> Array:
    return np.concatenate([pairs, pairs[:, ::-1]])


def _runs(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    start = np.searchsorted(ordered, wanted)
    return start, np.searchsorted(ordered, wanted, "right") - start
