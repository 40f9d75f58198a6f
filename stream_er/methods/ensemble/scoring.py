"""Support vector machines with one RBF kernel, and the log-odds that their weighted vote gives."""

from dataclasses import dataclass

import numpy as np

from stream_er.kernels import Array, kernel

# These bound the cost of a pair.
MAX_SUPPORT = 256
MAX_MEMBERS = 8


@dataclass(frozen=True)
class Ensemble:
    """The members share their support vectors, so a pair meets each one once."""

    columns: Array  # the places of the inputs that it reads
    scales: Array  # theirs, such that the kernel is exp(-distance²)
    support: Array  # by column and support vector, scaled
    coefficients: Array  # by member and support vector
    intercepts: Array
    weights: Array  # of each member in the vote
    calibration: Array  # a constant, and the log-odds for a unit of vote and of margin

    def tally(self, inputs: Array) -> Array:
        """Each pair's weighted vote, from -1 to 1, and below it the members' weighted margin."""
        scaled = np.ascontiguousarray(inputs[:, self.columns] * self.scales, np.float32)
        return _tally(scaled, self.support, self.coefficients, self.intercepts, self.weights)

    def log_odds(self, inputs: Array) -> Array:
        """Most votes are unanimous. The margin ranks those pairs, as weighing rivals needs."""
        votes, margins = self.tally(inputs)
        constant, per_vote, per_margin = self.calibration
        return constant + per_vote * votes + per_margin * margins


@kernel
def _tally(
    scaled: Array, support: Array, coefficients: Array, intercepts: Array, weights: Array
) -> Array:
    """Not a matrix product, whose rounding depends on the size of the batch."""
    tally = np.zeros((2, len(scaled)))
    distances = np.empty(support.shape[1], np.float32)
    margins = np.empty(len(weights))
    for line in range(len(scaled)):
        distances[:] = 0
        for column in range(len(support)):
            value = scaled[line, column]
            for i in range(len(distances)):
                distances[i] += (value - support[column, i]) ** 2
        for member in range(len(weights)):
            margins[member] = intercepts[member]
        for i in range(len(distances)):
            nearness = np.exp(-distances[i])
            for member in range(len(weights)):
                margins[member] += coefficients[member, i] * nearness
        for member in range(len(weights)):
            tally[0, line] += weights[member] * np.sign(margins[member])
            tally[1, line] += weights[member] * margins[member]
    return tally
