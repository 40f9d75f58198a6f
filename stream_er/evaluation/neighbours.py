"""Exact nearest neighbours by TF-IDF cosine: what LSH approximates, at the cost of every pair."""

import numpy as np
from scipy.sparse import csr_matrix

from stream_er.encoding import Encoded
from stream_er.encoding.grams import GRAM_COUNT, Grams, empty_grams, read_grams
from stream_er.kernels import Array, kernel


def gram_matrix(encoded: Encoded, gram_rarity: Array) -> csr_matrix:
    """Each record's TF-IDF vector, of length 1."""
    parts = _gram_matrix(encoded, gram_rarity, empty_grams())
    return csr_matrix(parts, (len(encoded.records), GRAM_COUNT))


def nearest(cosines: Array, count: int) -> Array:
    """The places of each line's largest cosines, largest first, and -1 where none is above zero."""
    count = min(count, cosines.shape[1])
    places = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(cosines, places, 1), axis=1, kind="stable")
    places = np.take_along_axis(places, order, 1)
    return np.where(np.take_along_axis(cosines, places, 1) > 0, places, -1)


@kernel
def _gram_matrix(encoded: Encoded, gram_rarity: Array, grams: Grams) -> tuple[Array, Array, Array]:
    letters = len(encoded.text)  # no record has more grams than letters
    weights, listed = np.empty(letters, np.float32), np.empty(letters, np.int32)
    starts, used = np.zeros(len(encoded.records) + 1, np.int64), 0
    for row in range(len(encoded.records)):
        length = np.sqrt(read_grams(encoded, row, gram_rarity, grams))
        for gram in grams.listed[: grams.size[0]]:
            listed[used], weights[used] = gram, grams.weights[gram] / length
            used += 1
        starts[row + 1] = used
    return weights[:used], listed[:used], starts
