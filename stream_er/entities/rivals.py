"""The second stage of scoring: a pair against its rivals.

A record has at most one true partner in a unique source. So a pair that clearly beats the
record's other pairs with that source is likelier than it looks alone, and one that is beaten
is not a match however well it scores.
"""

from typing import Any

import numpy as np

from stream_er.entities.graph import NONE, SCORE_SCALE, Graph, next_pair, partner_of
from stream_er.kernels import Array, kernel, leaf

RIVAL_FEATURES = 6
CONFLICT_SCORE = -85  # a probability of 0.3, at which a pair goes to review
_NO_RIVAL = -8.0


@leaf
def rescore(graph: Graph, at: int) -> bool:
    """Bring a pair's score up to date, and say whether it changed."""
    pair = graph.pairs[at]
    score = np.int64(pair.first_score)
    if _has_unique_side(graph, pair):
        total = 0.0
        for i, feature in enumerate(rival_features(graph, at)):
            total += graph.rival_weights[i] * feature
        score = np.int64(np.rint(total * SCORE_SCALE))
    if pair.conflict:
        score = min(score, np.int64(CONFLICT_SCORE))
    changed = score != pair.score
    pair.score = score
    return changed


@leaf
def _has_unique_side(graph: Graph, pair: Any) -> bool:
    return graph.rows[pair.earlier].unique_source + graph.rows[pair.later].unique_source > 0


@leaf
def rival_features(graph: Graph, at: int) -> tuple[float, float, float, float, float, float]:
    pair = graph.pairs[at]
    own = pair.first_score / SCORE_SCALE
    margin = own - max(_best_rival(graph, at, pair.earlier), _best_rival(graph, at, pair.later))
    # Being the best of one record says little, as every record has a best. Of both, it says much.
    mutual = graph.rows[pair.earlier].unique_source * graph.rows[pair.later].unique_source > 0
    return (
        1.0,
        own,
        min(margin, 0.0),
        max(-0.5, min(margin, 0.5)),
        max(0.0, min(margin, 3.0)) * mutual,
        1.0 * mutual,
    )


@leaf
def _best_rival(graph: Graph, at: int, row: int) -> float:
    """The best score of `row` with another record of its partner's source, if that is unique."""
    source = graph.rows[partner_of(graph.pairs[at], row)].unique_source
    best = _NO_RIVAL
    other = graph.rows[row].first_pair if source else NONE
    while other != NONE:
        rival = graph.pairs[other]
        same_source = graph.rows[partner_of(rival, row)].unique_source == source
        if other != at and same_source and rival.scored and not rival.conflict:
            best = max(best, rival.first_score / SCORE_SCALE)
        other = next_pair(rival, row)
    return best


@kernel
def all_rival_features(graph: Graph, pairs: Array) -> Array:
    features = np.zeros((len(pairs), RIVAL_FEATURES))
    for line, at in enumerate(pairs):
        for i, feature in enumerate(rival_features(graph, at)):
            features[line, i] = feature
    return features
