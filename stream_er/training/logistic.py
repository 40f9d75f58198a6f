"""Logistic regression by Newton's method.

It solves what scikit-learn's does. Importing that takes longer than all of a training's fits.
"""

import numpy as np

from stream_er.kernels import Array

_MAX_STEPS = 100
_TOLERANCE = 1e-5  # of the loss that a step would still save, for each unit of weight


def probability(log_odds: Array) -> Array:
    return (1 + np.tanh(log_odds / 2)) / 2


def fit_logistic(
    inputs: Array,
    labels: Array,
    weights: Array | None,
    penalties: Array,
    offsets: Array | float = 0,
) -> Array:
    """The coefficients `c` that minimise the weighted log loss plus `penalties @ c**2 / 2`."""
    precision = inputs.dtype  # the large products keep it, which halves their cost in float32
    weights = np.ones(len(labels)) if weights is None else weights

    def assess(coefficients: Array) -> tuple[float, Array]:
        log_odds = (inputs @ coefficients.astype(precision)).astype(float) + offsets
        errors = np.logaddexp(0, log_odds) - labels * log_odds
        return weights @ errors + penalties @ coefficients**2 / 2, probability(log_odds)

    coefficients = np.zeros(inputs.shape[1])
    loss, chances = assess(coefficients)
    for _ in range(_MAX_STEPS):
        residuals = weights * (chances - labels)
        gradient = residuals.astype(precision) @ inputs + penalties * coefficients
        scaled = inputs * np.sqrt(weights * chances * (1 - chances)).astype(precision)[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalties), gradient)
        while (tried := assess(coefficients - step))[0] > loss:
            step /= 2
        coefficients -= step
        loss, chances = tried
        if gradient @ step < _TOLERANCE * weights.sum():
            break
    return coefficients
