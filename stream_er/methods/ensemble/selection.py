"""Choosing a few members, and their weights, for a vote that is both right and diverse."""

import numpy as np
from scipy.optimize import minimize

from stream_er.kernels import Array
from stream_er.methods.ensemble.scoring import MAX_MEMBERS

DIVERSITY = 0.7
_NEGLIGIBLE = 1e-3


def select(votes: Array, labels: Array, weights: Array, diversity: float = DIVERSITY) -> Array:
    """Each member's weight, from its votes (1 or -1, by pair and member) on pairs it has not seen.

    The weights are not negative, sum to 1, and are mostly zero.
    """
    shares = weights / weights.sum()
    errors = shares @ ((votes > 0) != labels[:, None])
    disagreements = (1 - votes.T @ (votes * shares[:, None])) / 2
    # The vote's squared error is the members' mean error less half of their mean disagreement.
    rewards = (1 + diversity) / 2 * disagreements
    kept = np.arange(len(errors))
    while True:
        found = _minimise(errors[kept], rewards[np.ix_(kept, kept)])
        if len(kept) <= MAX_MEMBERS and found.min() > _NEGLIGIBLE:
            return np.bincount(kept, found / found.sum(), len(errors))
        kept = np.delete(kept, found.argmin())


def _minimise(errors: Array, rewards: Array) -> Array:
    """It is convex where the weights sum to 1, so the start does not matter."""
    unit = errors.mean() + 1e-9  # errors are small, and the solver's tolerance is absolute
    return minimize(
        lambda w: ((errors @ w - w @ rewards @ w) / unit, (errors - 2 * rewards @ w) / unit),
        np.full(len(errors), 1 / len(errors)),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(errors),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
        tol=1e-9,
    ).x
