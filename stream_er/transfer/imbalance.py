"""Sampling and weighting against too many distinct pairs, and too many source pairs."""

import numpy as np

from stream_er.kernels import Array
from stream_er.transfer.pairs import Pairs


def undersample(pairs: Pairs, ratio: float | None, random: np.random.Generator) -> Pairs:
    """Keep every match, and at most `ratio` distinct pairs for each."""
    if ratio is None or not pairs.has_both_classes:
        return pairs
    matches, distinct = np.flatnonzero(pairs.labels == 1), np.flatnonzero(pairs.labels == 0)
    kept = random.permutation(distinct)[: int(np.ceil(ratio * len(matches)))]
    return pairs.take(np.sort(np.append(matches, kept)))


def balance(pairs: Pairs) -> Pairs:
    """Give each class half of the total weight."""
    if not pairs.has_both_classes:
        return pairs
    totals = np.bincount(pairs.labels, pairs.weights)
    return pairs.with_weights(pairs.weights * (totals.mean() / totals)[pairs.labels])


def importance_sample(
    labels: Array, importance: Array, count: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """Choose `count` rows, the important ones more often, keeping each class's share.

    Also returns the importance that each chosen row stands for (priority sampling): a row
    that was chosen against the odds speaks for those like it that were not.
    """
    if count >= len(labels):
        return np.arange(len(labels)), importance
    priority = importance / (1 - random.random(len(labels)))
    matches = round(count * labels.mean())
    if 0 < labels.sum() < len(labels):
        count = max(count, 2)
        matches = min(max(matches, 1), count - 1)
    stands_for = np.zeros(len(labels))
    for label, share in ((0, count - matches), (1, matches)):
        rows = np.flatnonzero(labels == label)
        rows = rows[np.argsort(-priority[rows], kind="stable")]
        best_left_out = priority[rows[share]] if share < len(rows) else 0.0
        stands_for[rows[:share]] = np.maximum(importance[rows[:share]], best_left_out)
    chosen = np.flatnonzero(stands_for)
    return chosen, stands_for[chosen]
