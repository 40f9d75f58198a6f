"""Algorithms 5 and 6: a source is related to a target if their pairs are hard to tell apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import matthews_corrcoef

from stream_er.kernels import Array
from stream_er.transfer.checks import TransferError, checked_vectors, checked_weights
from stream_er.transfer.scaling import Scaling
from stream_er.transfer.source import Source

MAX_RELATED_MCC = 0.2
_ROUNDS = 10
_HELD_OUT_SHARE = 0.2
_MIN_ROWS, _MAX_ROWS = 5, 1000  # of each side, in one round


class Relatedness(NamedTuple):
    """Both figures are near 0 for sets that look alike, and 1 for sets that never do."""

    mcc: float  # Matthews correlation (Equation 12)
    distance: float  # twice the accuracy above chance (Equation 13)

    @property
    def is_related(self) -> bool:
        return self.mcc <= MAX_RELATED_MCC


def relatedness(
    source_vectors: ArrayLike,
    target_vectors: ArrayLike,
    *,
    source_weights: ArrayLike | None = None,
    seed: int = 0,
) -> Relatedness:
    """How well a logistic regression tells held-out pairs' origin, over ten random splits."""
    return _measure(source_vectors, source_weights, "the source", target_vectors, seed)


def rank_sources(
    sources: Sequence[Source], target_vectors: ArrayLike, *, seed: int = 0
) -> list[tuple[Source, Relatedness]]:
    """The sources, nearest to the target first. No labels are read."""
    measured = [
        (s, _measure(s.vectors, s.weights, f"the source {s.name!r}", target_vectors, seed))
        for s in sources
    ]
    return sorted(measured, key=lambda entry: (entry[1].distance, entry[0].name))


def _measure(
    vectors: ArrayLike, weights: ArrayLike | None, owner: str, target_vectors: ArrayLike, seed: int
) -> Relatedness:
    target = checked_vectors(target_vectors, "the target")
    source = checked_vectors(vectors, owner, target.shape[1])
    shares = checked_weights(weights, len(source), owner)
    source, shares = source[shares > 0], shares[shares > 0]
    # Equal sides, or always naming the larger set would pass for telling them apart.
    count = min(len(source), len(target), _MAX_ROWS)
    if count < _MIN_ROWS:
        raise TransferError(f"relatedness needs {_MIN_ROWS} pairs from {owner} and the target")
    random, rounds = np.random.default_rng(seed), []
    for _ in range(_ROUNDS):
        ours, theirs = (random.choice(len(side), count, replace=False) for side in (source, target))
        rounds.append(_one_round(source[ours], shares[ours], target[theirs]))
    mcc, accuracy = np.mean(rounds, axis=0)
    return Relatedness(float(mcc), float(2 * (accuracy - 0.5)))


def _one_round(source: Array, shares: Array, target: Array) -> tuple[float, float]:
    count = len(source)
    vectors = np.concatenate([source, target])
    vectors = Scaling.of(vectors).apply(vectors)
    origin, weights = np.repeat([1, 0], count), np.append(shares / shares.mean(), np.ones(count))
    held = np.tile(np.arange(count) < _HELD_OUT_SHARE * count, 2)
    separator = LogisticRegression(max_iter=1000).fit(vectors[~held], origin[~held], weights[~held])
    guessed = separator.predict(vectors[held])
    return (
        matthews_corrcoef(origin[held], guessed, sample_weight=weights[held]),
        np.average(guessed == origin[held], weights=weights[held]),
    )
