"""From similarity vectors to log-odds of a match.

Boosted trees, learned from the sources, read the shared features. A linear head, learned from
the store's own pairs, weighs their verdict with those features and with each of its fields.
A store with many labels adds trees of its own, which read the whole vector.
An ensemble, if the settings choose one, reads the head's inputs and takes its place.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from stream_er.encoding.encoder import OWN_FIELDS
from stream_er.kernels import Array, kernel
from stream_er.matching.comparison.vector import DOUBT, SHARED_COUNT, VECTOR
from stream_er.matching.trees import Trees
from stream_er.methods.ensemble.scoring import Ensemble

VECTOR_LENGTH = VECTOR.itemsize // 4
# A field's similarity falls in one level: from wholly different, through slips, to equal.
LEVEL_BOUNDS = np.array([0.25, 0.5, 0.7, 0.85, 0.999], np.float32)
LEVELS = len(LEVEL_BOUNDS) + 1

# Places among the head's inputs. Each field has its levels, its rarity where it agrees, and
# how far it disagrees.
CONSTANT, VERDICT, SHARED, FIELDS = 0, 1, 2, 2 + SHARED_COUNT
RARITY, DISAGREEMENT, FIELD_INPUTS = LEVELS, LEVELS + 1, LEVELS + 2
HEAD_LENGTH = FIELDS + OWN_FIELDS * FIELD_INPUTS

DOUBT_PENALTY = 2.5
_DOUBTED = -0.4  # a probability of 0.4


def _with_doubts(log_odds: Array, vectors: Array, penalty: float) -> Array:
    """Lower doubted pairs, but not so far that they would miss review."""
    return log_odds - (log_odds - _DOUBTED).clip(0, penalty) * (vectors["objection"] == DOUBT)


def as_matrix(vectors: Array) -> Array:
    return vectors.view(np.float32).reshape(len(vectors), VECTOR_LENGTH)


def head_inputs(trees: Trees, vectors: Array) -> Array:
    matrix = as_matrix(vectors)
    return _head_inputs(matrix, trees.log_odds(matrix))


@dataclass(frozen=True)
class Classifier:
    trees: Trees
    head: Array
    own_trees: Trees = field(default_factory=Trees.empty)
    doubt_penalty: float = DOUBT_PENALTY
    ensemble: Ensemble | None = None

    @classmethod
    def of_trees(cls, trees: Trees) -> Self:
        """A classifier that takes the trees' word."""
        return cls(trees, np.eye(HEAD_LENGTH)[VERDICT].copy())

    def log_odds(self, vectors: Array) -> Array:
        return self.log_odds_from(head_inputs(self.trees, vectors), vectors)

    def log_odds_from(self, inputs: Array, vectors: Array) -> Array:
        """For a caller that has the head's inputs already."""
        log_odds = weigh(inputs, self.head) + self.own_trees.log_odds(as_matrix(vectors))
        if self.ensemble:
            log_odds += self.ensemble.log_odds(inputs)
        return _with_doubts(log_odds, vectors, self.doubt_penalty)


@kernel
def _head_inputs(matrix: Array, verdicts: Array) -> Array:
    inputs = np.zeros((len(matrix), HEAD_LENGTH), np.float32)
    for line in range(len(matrix)):
        inputs[line, CONSTANT], inputs[line, VERDICT] = 1, verdicts[line]
        for i in range(SHARED_COUNT):
            inputs[line, SHARED + i] = matrix[line, i]
        for slot in range(OWN_FIELDS):
            similarity = matrix[line, SHARED_COUNT + slot]
            if similarity >= 0:
                start, level = FIELDS + slot * FIELD_INPUTS, 0
                for bound in LEVEL_BOUNDS:
                    level += similarity >= bound
                rarity = matrix[line, SHARED_COUNT + OWN_FIELDS + slot]
                inputs[line, start + level] = 1
                inputs[line, start + RARITY] = rarity * max(0.0, 2 * similarity - 1)
                inputs[line, start + DISAGREEMENT] = max(0.0, 0.9 - similarity)
    return inputs


@kernel
def weigh(inputs: Array, head: Array) -> Array:
    """Not a matrix product, whose rounding depends on the size of the batch."""
    totals = np.zeros(len(inputs))
    for line in range(len(inputs)):
        total = 0.0
        for i in range(HEAD_LENGTH):
            total += inputs[line, i] * head[i]
        totals[line] = total
    return totals
