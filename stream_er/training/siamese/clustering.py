"""Agglomerative clustering of embeddings. It weighs every pair, so it suits a block or a sample."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

from stream_er.encoding import Encoded
from stream_er.encoding.embedding import EMBEDDING_LENGTH
from stream_er.kernels import Array

MAX_RECORDS = 10_000  # whose distances take 400 MB


def distances_of(encoded: Encoded) -> Array:
    """The distance of every pair of embeddings, from 0 to 2, in the order of SciPy's `pdist`."""
    if len(encoded.records) > MAX_RECORDS:
        raise ValueError(f"cluster at most {MAX_RECORDS:,} records at once, or use `resolve`")
    return pdist(encoded.records["embedding"] / EMBEDDING_LENGTH)


def cluster(distances: Array, *, within: float | None = None, count: int | None = None) -> Array:
    """A number for each of two or more records, by average linkage.

    Clusters merge while they are `within` that distance, or until `count` are left.
    """
    if (within is None) == (count is None):
        raise ValueError("give either `within` or `count`")
    tree = linkage(distances, "average")
    found = (
        fcluster(tree, within, "distance") if count is None else fcluster(tree, count, "maxclust")
    )
    return np.asarray(found) - 1
