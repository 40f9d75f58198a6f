"""Finding the ambiguous pairs, and drawing samples in which they have a given share."""

import numpy as np

from stream_er.kernels import Array

RATIOS = np.linspace(0.4, 0.8, 21)
SAMPLE_SIZE = 3000  # bounds the time to train one member
_DEVIATIONS = 2


def find_ambiguous(similarities: Array, labels: Array) -> Array:
    """Between the low end of the matches and the high end of the others, whichever is lower."""
    matches, others = similarities[labels], similarities[~labels]
    low, high = sorted(
        (matches.mean() - _DEVIATIONS * matches.std(), others.mean() + _DEVIATIONS * others.std())
    )
    return (low <= similarities) & (similarities <= high)


def resample(is_ambiguous: Array, weights: Array, ratio: float, dice: np.random.Generator) -> Array:
    """How often each pair is drawn, with replacement. If all are of one kind, any ratio is moot."""
    totals = np.bincount(is_ambiguous, weights, minlength=2)
    chances = weights * np.where(is_ambiguous, ratio, 1 - ratio) / totals[is_ambiguous.astype(int)]
    return dice.multinomial(min(len(weights), SAMPLE_SIZE), chances / chances.sum())
