"""The links that hold entities together.

An entity's *backbone* is its maximum spanning tree. Every other link has a stronger path beside
it, so the backbone's weakest link is where the entity would first break.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from stream_er.engine import View
from stream_er.entities.graph import MATCH
from stream_er.entities.statuses import JUDGED_SCORE
from stream_er.kernels import Array

UNCOMPARED = -JUDGED_SCORE  # the strength of a hold between records that were never compared
LINK = np.dtype([("earlier", "i8"), ("later", "i8"), ("strength", "i8")])


def links_among(view: View, pairs: Array) -> Array:
    """Each link once, with its score as its strength. A person's or a rule's is certain."""
    pairs = pairs[pairs["status"] == MATCH]
    pairs = pairs[np.unique(_codes(pairs["earlier"], pairs["later"]), return_index=True)[1]]
    links, keys = np.empty(len(pairs), LINK), view.keys
    links["earlier"], links["later"] = pairs["earlier"], pairs["later"]
    judged = np.flatnonzero(pairs["judgement"] == MATCH)
    is_certain = pairs["ruled"].copy()
    ends = pairs[judged][["earlier", "later"]].tolist()
    is_certain[judged] |= np.array([bool(view.answer(keys[a], keys[b])) for a, b in ends], bool)
    own = np.where(pairs["scored"], pairs["score"], UNCOMPARED)
    links["strength"] = np.where(is_certain, JUDGED_SCORE, own)
    return links


def backbone(links: Array) -> Array:
    """Of the result of `links_among`, the weakest first."""
    if not len(links):
        return links
    rows, places = np.unique([links["earlier"], links["later"]], return_inverse=True)
    costs = JUDGED_SCORE + 1 - links["strength"]  # zero would mean no link
    tree = minimum_spanning_tree(_matrix(len(rows), *places.reshape(2, -1), costs)).tocoo()
    codes = _codes(rows[np.minimum(tree.row, tree.col)], rows[np.maximum(tree.row, tree.col)])
    kept = links[np.isin(_codes(links["earlier"], links["later"]), codes)]
    return kept[np.argsort(kept["strength"], kind="stable")]


def groups(rows: Array, links: Array) -> Array:
    """For each of the rows, which are in order, a number that it shares with those linked to it."""
    ends = (np.searchsorted(rows, links[end]) for end in ("earlier", "later"))
    matrix = _matrix(len(rows), *ends, np.ones(len(links)))
    return np.asarray(connected_components(matrix, directed=False)[1])


def _codes(earlier: Array, later: Array) -> Array:
    return np.asarray(earlier.astype(np.int64) << 32 | later)


def _matrix(size: int, *ends_and_weights: Array) -> coo_array:
    a, b, weights = ends_and_weights
    return coo_array((weights, (a.astype(np.int32), b.astype(np.int32))), (size, size))
