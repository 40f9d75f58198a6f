"""Checking vectors, labels and weights, with errors that say what to pass instead."""

import numpy as np
from numpy.typing import ArrayLike

from stream_er.errors import StreamErError
from stream_er.kernels import Array

UNLABELLED = -1  # as in scikit-learn's semi-supervised estimators


class TransferError(StreamErError, ValueError):
    """An estimator cannot use its input. It is a `ValueError`, as scikit-learn's callers expect."""


def checked_vectors(vectors: ArrayLike, owner: str, columns: int | None = None) -> Array:
    matrix = _numbers(vectors, f"the vectors of {owner}")
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise TransferError(
            f"the vectors of {owner} have the shape {matrix.shape}: pass one row a pair and one "
            "column a feature"
        )
    if columns is not None and matrix.shape[1] != columns:
        raise TransferError(
            f"the vectors of {owner} have {matrix.shape[1]} columns, not {columns}: encode every "
            "data set in the same feature space"
        )
    if not np.isfinite(matrix).all():
        raise TransferError(
            f"the vectors of {owner} hold NaN or infinity: give missing features a fixed number"
        )
    return matrix


def checked_labels(labels: ArrayLike, count: int, owner: str, *, partial: bool = False) -> Array:
    numbers = _one_a_row(labels, count, f"the labels of {owner}")
    if not np.isin(numbers, (0, 1, UNLABELLED) if partial else (0, 1)).all():
        rest = f", or {UNLABELLED} for an unlabelled one" if partial else ""
        raise TransferError(
            f"the labels of {owner} must be 1 for a match and 0 for a distinct pair{rest}"
        )
    return numbers.astype(np.int8)


def checked_weights(weights: ArrayLike | None, count: int, owner: str) -> Array:
    if weights is None:
        return np.ones(count)
    numbers = _one_a_row(weights, count, f"the weights of {owner}")
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise TransferError(f"the weights of {owner} must be finite and at least 0")
    return numbers


def _one_a_row(values: ArrayLike, count: int, what: str) -> Array:
    numbers = _numbers(values, what)
    if numbers.shape != (count,):
        raise TransferError(f"{what} have the shape {numbers.shape}: pass {count}, one a vector")
    return numbers


def _numbers(values: ArrayLike, what: str) -> Array:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise TransferError(f"{what} must be a plain array of numbers") from None
