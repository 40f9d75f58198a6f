"""Fitting the second stage, which weighs a pair against its rivals."""

import numpy as np

from stream_er.entities.rivals import OWN_SCORE, RIVAL_FEATURES
from stream_er.kernels import Array
from stream_er.training.logistic import fit_logistic

# The second stage with nothing to learn from: a beaten pair loses, and no more.
PLAIN_RIVAL_WEIGHTS = np.array([0.0, 1.0, 2.0, 1.0, 0.0, 0.0])


def fit_rival_weights(features: Array, labels: Array, weights: Array | None = None) -> Array:
    """A better score or a wider margin never counts against a pair."""
    if len(set(labels.tolist())) < 2:
        return PLAIN_RIVAL_WEIGHTS
    fitted = fit_logistic(features, labels, weights, np.ones(RIVAL_FEATURES))
    fitted[OWN_SCORE:-1] = fitted[OWN_SCORE:-1].clip(0)
    return fitted
