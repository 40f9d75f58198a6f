"""Checked pairs, as the estimators pass them around."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from stream_er.kernels import Array
from stream_er.transfer.checks import (
    UNLABELLED,
    checked_labels,
    checked_vectors,
    checked_weights,
)
from stream_er.transfer.source import Source


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every weight is above zero: a row with none is dropped, so that it has no effect at all."""

    vectors: Array
    labels: Array
    weights: Array

    @classmethod
    def of_target(
        cls, vectors: ArrayLike, labels: ArrayLike | None, weights: ArrayLike | None
    ) -> Self:
        owner = "the target"
        matrix = checked_vectors(vectors, owner)
        count = len(matrix)
        given = np.full(count, UNLABELLED) if labels is None else labels
        checked = checked_labels(given, count, owner, partial=True)
        pairs = cls(matrix, checked, checked_weights(weights, count, owner))
        return pairs.take(pairs.weights > 0)

    @classmethod
    def of_source(cls, source: Source, columns: int) -> Self:
        owner = f"the source {source.name!r}"
        matrix = checked_vectors(source.vectors, owner, columns)
        labels = checked_labels(source.labels, len(matrix), owner)
        pairs = cls(matrix, labels, checked_weights(source.weights, len(matrix), owner))
        return pairs.take(pairs.weights > 0)

    @classmethod
    def pool(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.vectors for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> Self:
        return type(self)(self.vectors[rows], self.labels[rows], self.weights[rows])

    def with_weights(self, weights: Array) -> Self:
        return type(self)(self.vectors, self.labels, weights)

    def with_vectors(self, vectors: Array) -> Self:
        return type(self)(vectors, self.labels, self.weights)

    @property
    def labelled(self) -> Self:
        return self.take(self.labels != UNLABELLED)

    @property
    def unlabelled(self) -> Self:
        return self.take(self.labels == UNLABELLED)

    @property
    def has_both_classes(self) -> bool:
        return bool((self.labels == 0).any() and (self.labels == 1).any())

    @property
    def log_odds(self) -> float:
        """Of a match, by weight; 0 if a class is missing, since there is then no ratio to keep."""
        if not self.has_both_classes:
            return 0.0
        distinct, matches = (self.weights[self.labels == label].sum() for label in (0, 1))
        return float(np.log(matches / distinct))
