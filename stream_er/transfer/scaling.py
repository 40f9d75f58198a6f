"""Standardising columns, so that one amount of regularisation suits any feature space."""

from typing import NamedTuple, Self

import numpy as np

from stream_er.kernels import Array

# A column that hardly varies in training may vary a lot in the target, so it is not blown up.
_LEAST_RELATIVE_SPREAD = 0.25


class Scaling(NamedTuple):
    centre: Array
    spread: Array

    @classmethod
    def of(cls, vectors: Array) -> Self:
        spread = vectors.std(axis=0)
        varying = spread[np.ptp(vectors, axis=0) > 0]
        least = _LEAST_RELATIVE_SPREAD * np.median(varying) if len(varying) else 1.0
        return cls(vectors.mean(axis=0), np.maximum(spread, least))

    def apply(self, vectors: Array) -> Array:
        return (vectors - self.centre) / self.spread
