"""The second stage of scoring: a pair against its rivals.

A record has at most one true partner in a unique source. So a pair that clearly beats the
record's other pairs with that source is likelier than it looks alone, and one that is beaten
is not a match however well it scores.
"""

from typing import Any

import numpy as np

from stream_er.entities.graph import NONE, SCORE_SCALE, THRESHOLD, Graph, next_pair, partner_of
from stream_er.kernels import Array, kernel, leaf

RIVAL_FEATURES = 6
OWN_SCORE, BEHIND, CLOSE, AHEAD = range(1, 5)  # the places of those that may only help
CLOSE_MARGIN, CLEAR_MARGIN = 0.5, 3.0
# A model keeps a line of weights for each of these overlaps, and one for the level of the scores.
OVERLAPS = (0.0, 0.05, 0.4, 1.0)  # see `training.rivals`
NO_RIVAL = -10.0  # log-odds
_MAX_SCORE = 30_000.0  # a score has 16 bits, and the threshold takes up to 2,000 more


@leaf
def rescore(graph: Graph, at: int) -> None:
    """Bring a pair's score up to date."""
    pair = graph.pairs[at]
    pair.score = score_against(graph, pair, _best_of_both(graph, at))


@leaf
def score_against(graph: Graph, pair: Any, rival: float) -> int:
    """A pair's score, if its best rival's first score is these log-odds."""
    a, b = graph.rows[pair.earlier].unique_source, graph.rows[pair.later].unique_source
    if not (a or b):
        return int(pair.first_score - graph.counters[THRESHOLD])
    total = 0.0
    for i, feature in enumerate(_features(pair.first_score / SCORE_SCALE, rival, a * b > 0)):
        total += graph.rival_weights[i] * feature
    score = max(-_MAX_SCORE, min(np.rint(total * SCORE_SCALE), _MAX_SCORE))
    return int(score - graph.counters[THRESHOLD])


@leaf
def best_rival(graph: Graph, at: int, row: int) -> float:
    """The best score of `row` with another record of its partner's source, if that is unique."""
    source = graph.rows[partner_of(graph.pairs[at], row)].unique_source
    return rival_of(graph.pairs[at], leaders(graph, row, source))


@leaf
def leaders(graph: Graph, row: int, source: int) -> tuple[float, float]:
    """The two best first scores of `row` with a unique source, as log-odds."""
    best = second = NO_RIVAL
    at = graph.rows[row].first_pair if source else NONE
    while at != NONE:
        pair = graph.pairs[at]
        same_source = graph.rows[partner_of(pair, row)].unique_source == source
        if same_source and pair.scored:
            own = pair.first_score / SCORE_SCALE
            best, second = max(best, own), max(second, min(best, own))
        at = next_pair(pair, row)
    return best, second


@leaf
def rival_of(pair: Any, two_best: tuple[float, float]) -> float:
    is_best = pair.first_score / SCORE_SCALE == two_best[0]
    return two_best[1] if is_best else two_best[0]


@leaf
def _best_of_both(graph: Graph, at: int) -> float:
    pair = graph.pairs[at]
    return max(best_rival(graph, at, pair.earlier), best_rival(graph, at, pair.later))


@leaf
def _features(
    own: float, rival: float, is_mutual: bool
) -> tuple[float, float, float, float, float, float]:
    """`is_mutual` says that both sources are unique, so that each record had rivals to beat."""
    margin = own - rival
    behind, ahead = min(margin, 0.0), max(0.0, min(margin, CLEAR_MARGIN))
    close = max(-CLOSE_MARGIN, min(margin, CLOSE_MARGIN))
    return 1.0, own, behind, close, ahead, 1.0 * is_mutual


@kernel
def rival_features(own: Array, rivals: Array, is_mutual: Array) -> Array:
    """From the log-odds of pairs, and of their best rivals."""
    features = np.zeros((len(own), RIVAL_FEATURES))
    for line in range(len(own)):
        for i, feature in enumerate(_features(own[line], rivals[line], is_mutual[line])):
            features[line, i] = feature
    return features
