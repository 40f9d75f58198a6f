"""Dividing scored pairs into strata, and a label budget among them (Neyman allocation)."""

import numpy as np

from stream_er.kernels import Array

_LABELS_PER_STRATUM = 25
_MIN_SIDE_SHARE = 0.3  # of the budget: precision reads one side only, and recall needs both
_DOUBTFUL_SHARE = 0.05  # of the matches: how far errors are assumed to reach from the threshold


def stratify(scores: Array, predicted: Array, budget: int) -> list[tuple[Array, int]]:
    """Each stratum's pairs, all with one prediction, and how many of them to label."""
    matches = max(float(predicted.sum()), float(scores.sum()), 1.0)
    sides, deviations = [], []
    for prediction in (True, False):
        pairs = np.flatnonzero(predicted == prediction)
        doubts = 1 - scores[pairs] if prediction else scores[pairs]
        order = np.argsort(-doubts, kind="stable")
        if len(pairs):
            sides.append(pairs[order])
            deviations.append(_deviations(doubts[order], matches))
    needs = np.array([side.sum() for side in deviations])
    shares = np.clip(needs / needs.sum(), _MIN_SIDE_SHARE, 1 - _MIN_SIDE_SHARE)
    budgets = allocate(budget, shares, np.array([len(side) for side in sides]))
    strata: list[tuple[Array, int]] = []
    for pairs, deviation, labels in zip(sides, deviations, budgets, strict=True):
        # Cuts that give each stratum about the same share of the labels.
        count, running = max(1, round(labels / _LABELS_PER_STRATUM)), np.cumsum(deviation)
        cuts = np.unique(np.searchsorted(running, running[-1] * np.arange(count) / count))
        parts = np.split(pairs, cuts[1:])
        sizes = np.array([len(part) for part in parts])
        counts = allocate(labels, np.add.reduceat(deviation, cuts), sizes)
        strata += zip(parts, counts.tolist(), strict=True)
    return strata


def allocate(budget: int, needs: Array, sizes: Array) -> Array:
    """Whole numbers in proportion to `needs`, each at least 1 and at most its size."""
    counts = np.ones(len(sizes), np.int64)
    for _ in range(min(budget, sizes.sum()) - len(sizes)):
        # The next label goes where it lowers the variance most.
        gains = np.where(counts < sizes, needs**2 / (counts * (counts + 1)), -1)
        counts[gains.argmax()] += 1
    return counts


def _deviations(doubts: Array, matches: float) -> Array:
    """The standard deviation of each pair's label, most doubtful first.

    A transferred model ranks well but may be far too sure, so half of the guess comes from rank
    alone. A wrong guess costs width, never bias.
    """
    by_rank = 0.5 / (1 + np.arange(len(doubts)) / (_DOUBTFUL_SHARE * matches)) ** 1.5
    errors = (np.minimum(doubts, 0.5) + by_rank) / 2
    return np.sqrt(errors * (1 - errors))
