"""Fitting the second stage, which weighs a pair against its rivals.

What a win over the rivals is worth depends on the overlap: the share of records that have a match.
Where nearly all do, a record's best candidate is probably it, even on a low score. That holds less
where the level is high, that is, where clear winners mostly score well. So weights are learned for
a few overlaps and for the level, and a store's are a mixture of those.
"""

import numpy as np

from stream_er.entities.rivals import AHEAD, CLEAR_MARGIN, OVERLAPS, OWN_SCORE, RIVAL_FEATURES
from stream_er.kernels import Array
from stream_er.matching.classifier import Classifier
from stream_er.training.dataset import Dataset
from stream_er.training.logistic import fit_logistic, probability

# The second stage with nothing to learn from: a beaten pair loses, and no more.
PLAIN_RIVAL_WEIGHTS = np.array([0.0, 1.0, 2.0, 1.0, 0.0, 0.0])
_MUST_HELP = slice(OWN_SCORE, AHEAD + 1)  # a better score, or a wider margin
_USUAL_OVERLAP = 0.3  # until a store has been measured
_PLAUSIBLE, _FEW_PAIRS = -8, 10  # log-odds, and pairs that reach them
_PENALTY, _ROUNDS = 10, 8
_BOLDNESS = 1.0  # log-odds; matches score lower in real tables than in the sources


def fit_rival_weights(features: Array, labels: Array) -> Array:
    """For one table."""
    if len(set(labels.tolist())) < 2:
        return PLAIN_RIVAL_WEIGHTS
    must_help, is_used = np.zeros(RIVAL_FEATURES, bool), np.ones(RIVAL_FEATURES, bool)
    must_help[_MUST_HELP] = True
    while True:
        fitted = fit_logistic(features * is_used, labels, None, np.ones(RIVAL_FEATURES))
        if not (is_harmful := must_help & is_used & (fitted < 0)).any():
            return fitted * is_used
        is_used &= ~is_harmful


def fit_by_overlap(contests: Array) -> Array:
    """A line of weights for each of `OVERLAPS` and for the level, from a library's `contests`."""
    features = contests[:, :RIVAL_FEATURES]
    overlaps, levels, labels, weights = contests[:, RIVAL_FEATURES:].T
    if len(set(labels.tolist())) < 2:
        return np.array([*(PLAIN_RIVAL_WEIGHTS for _ in OVERLAPS), np.zeros(RIVAL_FEATURES)])
    spread = np.hstack([features * share[:, None] for share in _shares(overlaps, levels)])
    fitted = fit_logistic(spread, labels, weights, np.full(spread.shape[1], _PENALTY))
    return fitted.reshape(-1, RIVAL_FEATURES)


def at_overlap(by_overlap: Array, overlap: float = _USUAL_OVERLAP, level: float = 0) -> Array:
    weights = _shares(np.array([overlap]), np.array([level]))[:, 0] @ by_overlap
    weights[_MUST_HELP] = weights[_MUST_HELP].clip(0)
    return weights


def level_of(features: Array) -> float:
    """How well the clear winners among these pairs score: from about -1 to 1, and 0 as a rule."""
    scores = features[features[:, AHEAD] >= CLEAR_MARGIN, OWN_SCORE]
    return float(((scores - 2).sum() / (len(scores) + 3) / 4).clip(-1.5, 1.5))


def adapted_rival_weights(dataset: Dataset, classifier: Classifier, by_overlap: Array) -> Array:
    """At the store's own overlap, which expectation-maximisation finds."""
    weights = at_overlap(by_overlap)
    if dataset.has_rivals.any():
        log_odds = classifier.log_odds(dataset.compared)
        features = dataset.rival_features(log_odds, dataset.best_rivals(log_odds))
        level = level_of(features[dataset.has_rivals_known])
        # A source that has only begun to arrive says little about the rest of it.
        plausible = (dataset.has_rivals & (log_odds > _PLAUSIBLE)).sum()
        doubt = 1 / (1 + (plausible / _FEW_PAIRS) ** 2)
        for _ in range(_ROUNDS):
            overlap = dataset.overlap(probability(features @ weights + _BOLDNESS))
            overlap += doubt * (_USUAL_OVERLAP - overlap)
            weights = at_overlap(by_overlap, overlap, level)
    return weights


def _shares(overlaps: Array, levels: Array) -> Array:
    lines = [np.interp(overlaps, OVERLAPS, line) for line in np.eye(len(OVERLAPS))]
    return np.array([*lines, levels * overlaps])
