"""How much each source pair resembles the target's pairs (Equation 5)."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression

from stream_er.kernels import Array
from stream_er.transfer.checks import TransferError, checked_vectors, checked_weights
from stream_er.transfer.scaling import Scaling

# When the two sets are easy to tell apart, unbounded ratios leave a few pairs with all the weight.
_MAX_RATIO = 20.0
_WEIGHT_OF_A_SIDE = 1000.0  # at most, so that more rows do not mean less regularisation


def importance_weights(
    source_vectors: ArrayLike,
    target_vectors: ArrayLike,
    *,
    source_weights: ArrayLike | None = None,
    target_weights: ArrayLike | None = None,
) -> Array:
    """For each source row, the target's density over the source's, scaled to a mean of 1.

    A logistic regression learns which set a row is from, and its odds are the ratio.
    """
    target = checked_vectors(target_vectors, "the target")
    source = checked_vectors(source_vectors, "the source", target.shape[1])
    sides = [
        checked_weights(source_weights, len(source), "the source"),
        checked_weights(target_weights, len(target), "the target"),
    ]
    if not all(side.any() for side in sides):
        raise TransferError("importance weights need at least one source and one target vector")
    vectors = np.concatenate([source, target])
    vectors = Scaling.of(vectors).apply(vectors)
    each = min(len(source), len(target), _WEIGHT_OF_A_SIDE)
    separator = LogisticRegression(C=0.1, max_iter=1000).fit(
        vectors,
        np.arange(len(vectors)) >= len(source),
        sample_weight=np.concatenate([side * each / side.sum() for side in sides]),
    )
    bound = np.log(_MAX_RATIO)
    log_ratios = separator.decision_function(vectors[: len(source)])
    ratios = np.exp(np.clip(log_ratios - np.median(log_ratios), -bound, bound))
    return ratios / np.average(ratios, weights=sides[0])
