"""Which pairs are matches and which need review, and telling of every change to that.

A match is a link inside an entity. Between two entities, their likeliest pair goes to review if
it is plausible, unless a judgement or a value that must agree has already told them apart. A pair
that one rule links and another keeps apart comes before any other.

People set the pace of reviews: only so many are open at once, and as the queue fills, a pair must
be nearer the threshold to enter it.
"""

import heapq
from typing import Any

from stream_er.entities.agreement import entities_disagree
from stream_er.entities.changes import (
    MATCH_RETRACTED,
    MATCHED,
    REVIEW_ASKED,
    REVIEW_RETRACTED,
    Changes,
    note,
    note_stale,
)
from stream_er.entities.graph import (
    DISTINCT,
    MATCH,
    NONE,
    OPEN_REVIEWS,
    REVIEW,
    THRESHOLD,
    Graph,
    is_link,
    tie_of,
)
from stream_er.kernels import Array, inlined, kernel, leaf

REVIEW_SCORE = -139  # a probability of 0.2
MAX_OPEN_REVIEWS = 1000
JUDGED_SCORE = 2**15 - 1


@kernel
def update_statuses(graph: Graph, pairs: Array, step: int, changes: Changes) -> None:
    """`pairs` must hold every pair of the entities that were reclustered."""
    likeliest = {(0, 0): 0}
    for at in pairs:
        pair, entities = graph.pairs[at], _entities(graph, at)
        if entities[0] == entities[1]:
            continue
        if pair.judgement == DISTINCT:
            likeliest[entities] = NONE
        elif pair.ruled or is_in_doubt(graph, pair):
            best = likeliest.setdefault(entities, at)
            if best != NONE and _rank(graph, pair) > _rank(graph, graph.pairs[best]):
                likeliest[entities] = at
    applicants = [(0, 0, 0) for _ in range(0)]
    for at in pairs:
        pair, entities = graph.pairs[at], _entities(graph, at)
        if entities[0] == entities[1]:
            set_status(graph, at, MATCH if is_link(pair) else NONE, step, changes)
        elif likeliest.get(entities, NONE) != at:
            set_status(graph, at, NONE, step, changes)
        elif pair.status != REVIEW:
            heapq.heappush(applicants, (max(0, -_rank(graph, pair)[0]), tie_of(graph, pair), at))
    while applicants:
        distance, _, at = heapq.heappop(applicants)
        room = MAX_OPEN_REVIEWS * (1 + distance / REVIEW_SCORE / 2)
        status = REVIEW if graph.counters[OPEN_REVIEWS] < room else NONE
        set_status(graph, at, status, step, changes)


@leaf
def is_in_doubt(graph: Graph, pair: Any) -> bool:
    """Whether a pair between two entities may be a match, for all that scores and values say."""
    is_plausible = pair.scored and pair.score >= REVIEW_SCORE
    return is_plausible and not entities_disagree(graph, pair.earlier, pair.later)


@leaf
def _entities(graph: Graph, at: int) -> tuple[int, int]:
    a, b = graph.rows[graph.pairs[at].earlier].entity, graph.rows[graph.pairs[at].later].entity
    return min(a, b), max(a, b)


@leaf
def _rank(graph: Graph, pair: Any) -> tuple[int, int]:
    return JUDGED_SCORE if pair.ruled else pair.score, tie_of(graph, pair)


@inlined
def set_status(graph: Graph, at: int, status: int, step: int, changes: Changes) -> None:
    pair = graph.pairs[at]
    if status == pair.status:
        return
    graph.counters[OPEN_REVIEWS] += int(status == REVIEW) - int(pair.status == REVIEW)
    is_certain = pair.judgement == MATCH or pair.ruled
    score = JUDGED_SCORE if is_certain else pair.score + graph.counters[THRESHOLD]
    if pair.status != NONE:
        ended = MATCH_RETRACTED if pair.status == MATCH else REVIEW_RETRACTED
        note(changes, step, ended, pair.later, pair.earlier, score)
    if status != NONE:
        begun = MATCHED if status == MATCH else REVIEW_ASKED
        note(changes, step, begun, pair.later, pair.earlier, score)
    pair.status = status
    note_stale(graph, changes, pair.later)
