"""Fitting the second stage, which weighs a pair against its rivals.

What a win over the rivals is worth depends on the overlap: the share of records that have a match.
Where nearly all do, a record's best candidate is probably it, even on a low score. So weights are
learned for a few overlaps, and a store's lie between them.
"""

import numpy as np

from stream_er.entities.rivals import OWN_SCORE, RIVAL_FEATURES
from stream_er.kernels import Array
from stream_er.matching.checking import OVERLAPS
from stream_er.matching.classifier import Classifier
from stream_er.training.dataset import Dataset
from stream_er.training.logistic import fit_logistic, probability

# The second stage with nothing to learn from: a beaten pair loses, and no more.
PLAIN_RIVAL_WEIGHTS = np.array([0.0, 1.0, 2.0, 1.0, 0.0, 0.0])
_USUAL_OVERLAP = 0.3  # until a store has been measured
_ROUNDS = 8
_BOLDNESS = 1.0  # log-odds; matches score lower in real tables than in the sources


def fit_rival_weights(features: Array, labels: Array, weights: Array | None = None) -> Array:
    """A better score or a wider margin never counts against a pair.

    `features` may hold several sets of the second stage's inputs side by side.
    """
    sets = features.shape[1] // RIVAL_FEATURES
    if len(set(labels.tolist())) < 2:
        return np.tile(PLAIN_RIVAL_WEIGHTS, sets)
    places = np.arange(features.shape[1]) % RIVAL_FEATURES
    must_help, is_used = (places >= OWN_SCORE) & (places < RIVAL_FEATURES - 1), places >= 0
    while True:
        fitted = fit_logistic(features * is_used, labels, weights, np.ones(len(places)))
        if not (is_harmful := must_help & is_used & (fitted < 0)).any():
            return fitted * is_used
        is_used &= ~is_harmful


def fit_by_overlap(contests: Array) -> Array:
    """A line of weights for each of `OVERLAPS`, from a library's `contests`."""
    features, (overlaps, labels, weights) = contests[:, :-3], contests[:, -3:].T
    spread = np.hstack([features * share[:, None] for share in _shares(overlaps)])
    return fit_rival_weights(spread, labels, weights).reshape(-1, RIVAL_FEATURES)


def at_overlap(by_overlap: Array, overlap: float = _USUAL_OVERLAP) -> Array:
    return _shares(np.array([overlap]))[:, 0] @ by_overlap


def adapted_rival_weights(dataset: Dataset, classifier: Classifier, by_overlap: Array) -> Array:
    """At the store's own overlap, which expectation-maximisation finds."""
    weights = at_overlap(by_overlap)
    if dataset.has_rivals.any():
        log_odds = classifier.log_odds(dataset.compared)
        features = dataset.rival_features(log_odds, dataset.best_rivals(log_odds))
        for _ in range(_ROUNDS):
            weights = at_overlap(
                by_overlap, dataset.overlap(probability(features @ weights + _BOLDNESS))
            )
    return weights


def _shares(overlaps: Array) -> Array:
    return np.array([np.interp(overlaps, OVERLAPS, line) for line in np.eye(len(OVERLAPS))])
