"""From similarity vectors to log-odds of a match."""

from dataclasses import dataclass

import numpy as np

from stream_er.comparison.vector import SHARED_COUNT, VECTOR
from stream_er.kernels import Array, kernel
from stream_er.models.trees import Trees

VECTOR_LENGTH = VECTOR.itemsize // 4


def as_matrix(vectors: Array) -> Array:
    return vectors.view(np.float32).reshape(len(vectors), VECTOR_LENGTH)


@dataclass(frozen=True)
class Classifier:
    trees: Trees

    def log_odds(self, vectors: Array) -> Array:
        return self.trees.log_odds(as_matrix(vectors))
