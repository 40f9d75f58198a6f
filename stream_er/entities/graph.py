"""The scored pairs, as a graph over rows.

A score is log-odds in hundredths: a whole number, so that sums do not depend on their order.
A score in the graph counts from the threshold, so a pair with zero or more is a link.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_er.kernels import Array, leaf

SCORE_SCALE = 100
NONE = 0  # no pair and no entity: both are numbered from 1

# A pair's judgement, and what consumers were last told of it.
MATCH, DISTINCT, REVIEW = 1, 2, 3

ROW = np.dtype(
    [
        ("entity", "i8"),
        ("tie", "u4"),  # a hash of the record's key
        ("first_pair", "i4"),
        ("place", "i4"),  # from 1 among the rows being reclustered, else 0
        ("unique_source", "i1"),  # from 1 if its source holds each entity once, else 0
        ("in_large_entity", "?"),  # as it was when last reclustered
        ("in_large_component", "?"),
        ("is_stale", "?"),  # noted so, in changes that have not been taken
    ],
    align=True,
)
PAIR = np.dtype(
    [
        ("earlier", "i4"),
        ("later", "i4"),
        ("next_of_earlier", "i4"),
        ("next_of_later", "i4"),
        ("first_score", "i2"),  # the classifier's
        ("score", "i2"),  # after weighing its rivals
        ("scored", "?"),  # a judged pair may never have been compared
        ("bond", "?"),  # how `later` joined a large component; see `arrivals`
        ("ruled", "?"),  # its records share a value that makes them one entity
        ("judgement", "i1"),
        ("status", "i1"),
    ],
    align=True,
)
# What the matcher hands over.
SCORED = np.dtype([("row", "i8"), ("partner", "i8"), ("score", "i2")])
RULED = 2**15 - 1  # in place of a score there: a rule links the pair

# By row and by column that must agree: a positive hash of the value, or one of the two below.
VALUE = np.dtype([("own", "i8"), ("of_entity", "i8")])
BLANK, MIXED = 0, -1

# Places in `Graph.counters`.
PAIRS_USED, FIRST_FREE_PAIR, LAST_ENTITY, OPEN_REVIEWS, DEBT, THRESHOLD = range(6)


class Graph(NamedTuple):
    rows: Array
    pairs: Array
    counters: Array
    rival_weights: Array
    values: Array


@leaf
def partner_of(pair: Any, row: int) -> int:
    return pair.earlier + pair.later - row


@leaf
def next_pair(pair: Any, row: int) -> int:
    return pair.next_of_earlier if pair.earlier == row else pair.next_of_later


@leaf
def is_link(pair: Any) -> bool:
    if pair.judgement != NONE:
        return pair.judgement == MATCH
    return pair.ruled or (pair.scored and (pair.bond or pair.score >= 0))


@leaf
def tie_of(graph: Graph, pair: Any) -> int:
    """Orders pairs with equal scores, by their records' keys alone."""
    a, b = graph.rows[pair.earlier].tie, graph.rows[pair.later].tie
    return int(np.int64(min(a, b) >> 1) << 32 | np.int64(max(a, b)))


@leaf
def find_pair(graph: Graph, a: int, b: int) -> int:
    # Either row may be a hub, so both lists are walked in step until the shorter ends.
    of_a, of_b = graph.rows[a].first_pair, graph.rows[b].first_pair
    while of_a != NONE and of_b != NONE:
        if partner_of(graph.pairs[of_a], a) == b:
            return of_a
        if partner_of(graph.pairs[of_b], b) == a:
            return of_b
        of_a, of_b = next_pair(graph.pairs[of_a], a), next_pair(graph.pairs[of_b], b)
    return NONE


@leaf
def ensure_pair(graph: Graph, a: int, b: int) -> int:
    """The pair of two rows, made if need be. The caller has left room in `pairs`."""
    at = find_pair(graph, a, b)
    if at != NONE:
        return at
    at = graph.counters[FIRST_FREE_PAIR]
    if at != NONE:
        graph.counters[FIRST_FREE_PAIR] = graph.pairs[at].next_of_later
    else:
        graph.counters[PAIRS_USED] += 1
        at = graph.counters[PAIRS_USED]
    pair = graph.pairs[at]
    pair.earlier, pair.later = min(a, b), max(a, b)
    earlier, later = graph.rows[pair.earlier], graph.rows[pair.later]
    pair.next_of_earlier, pair.next_of_later = earlier.first_pair, later.first_pair
    earlier.first_pair = later.first_pair = at
    return at


@leaf
def drop_pair(graph: Graph, at: int) -> None:
    pair = graph.pairs[at]
    for row in (pair.earlier, pair.later):
        following = next_pair(pair, row)
        before = graph.rows[row].first_pair
        if before == at:
            graph.rows[row].first_pair = following
            continue
        while next_pair(graph.pairs[before], row) != at:
            before = next_pair(graph.pairs[before], row)
        if graph.pairs[before].earlier == row:
            graph.pairs[before].next_of_earlier = following
        else:
            graph.pairs[before].next_of_later = following
    graph.pairs[at] = graph.pairs[NONE]
    pair.next_of_later = graph.counters[FIRST_FREE_PAIR]
    graph.counters[FIRST_FREE_PAIR] = at
