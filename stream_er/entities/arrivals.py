"""Taking in new records one at a time, so that it does not matter where batches are cut.

A record can join a large component without reclustering that. Only one of its pairs is then kept,
called its bond. A record with one bond and no other pair cannot change how the rest cluster, so
the entities are still what clustering from scratch would give.

A record is bonded if it clearly belongs to a large entity. One in doubt is reclustered with its
component, but that work has a budget. Past it, doubt is decided by the record's own pairs, so that
a flood of doubtful records costs the same for each, however large the component grows.

A record that a rule links keeps all its pairs, and the budget never overrules the rule. It too
joins a large entity without reclustering, if that can break no rule.
"""

import numpy as np

from stream_er.entities.agreement import brings_no_value, entities_disagree
from stream_er.entities.changes import JOINED, Changes, note, note_stale
from stream_er.entities.clustering import LOWEST_SCORE, OBJECTION_SCORE, TIE_MARGIN, is_objected
from stream_er.entities.graph import (
    DEBT,
    MATCH,
    NONE,
    Graph,
    find_pair,
    is_link,
    next_pair,
    partner_of,
)
from stream_er.entities.reclustering import add_pairs, no_rows, remove_pair, revise_rivals
from stream_er.entities.statuses import REVIEW_SCORE, set_status
from stream_er.kernels import Array, keep_best, kernel, leaf

_CHECKED_LINKS = 4
# The budget, in rows reclustered: what each arrival pays off, and how much may be owed.
ALLOWANCE, MAX_DEBT = 64, 500_000


@kernel
def begin_arrival(
    graph: Graph, row: int, scored: Array, seeds: list[int], changes: Changes, wanted: list[int]
) -> bool:
    """Add a new row's pairs, and say whether it has joined an entity.

    If not, the pairs in `wanted` are to be scored, and then the seeds reclustered.
    """
    graph.counters[DEBT] = max(0, graph.counters[DEBT] - ALLOWANCE)
    seeds.append(row)
    add_pairs(graph, scored, seeds, changes)
    if try_bond(graph, row, seeds, changes):
        return True
    best = unchecked_at(graph, row, wanted)
    if best >= 0:
        unchecked_at(graph, best, wanted)
    return False


@kernel
def unchecked_at(graph: Graph, row: int, wanted: list[int]) -> int:
    """Add to `wanted`, flat, the row's best partner with each next best. Returns it, or -1.

    A sparse record can resemble two people who share nothing else, and so were never candidates.
    Only comparing them shows that it must not join them.
    """
    at = graph.rows[row].first_pair
    if at == NONE:
        return -1
    partners, scores = np.empty(_CHECKED_LINKS, np.int64), np.empty(_CHECKED_LINKS, np.float32)
    count = 0
    while at != NONE:
        pair = graph.pairs[at]
        if is_link(pair):
            partner = partner_of(pair, row)
            count = keep_best(partners, scores, count, _CHECKED_LINKS, partner, pair.score)
        at = next_pair(pair, row)
    for other in partners[1 : max(count, 1)]:
        entity = graph.rows[other].entity
        together = entity != NONE and entity == graph.rows[partners[0]].entity
        if not together and not graph.pairs[find_pair(graph, partners[0], other)].scored:
            wanted.append(partners[0])
            wanted.append(other)
    return partners[0] if count else -1


@kernel
def try_bond(graph: Graph, row: int, seeds: list[int], changes: Changes) -> bool:
    """Whether the row has joined an entity. If not, it is still to be reclustered."""
    if graph.rows[row].unique_source:
        return False  # it may displace a member
    at = graph.rows[row].first_pair
    while at != NONE and not graph.pairs[at].ruled:
        at = graph.pairs[at].next_of_later
    if at != NONE:
        return _try_rule(graph, row, changes)
    at = _clear_choice(graph, row)
    if at == NONE:
        if graph.counters[DEBT] <= MAX_DEBT or not _reaches_large_component(graph, row):
            return False
        at = _best_choice(graph, row)
    _drop_others(graph, row, at, seeds, changes)
    if at == NONE or not graph.rows[graph.pairs[at].earlier].in_large_component:
        return False
    graph.pairs[at].bond = True
    _join(graph, row, graph.pairs[at].earlier, changes)
    set_status(graph, at, MATCH, row, changes)
    return True


@kernel
def _join(graph: Graph, row: int, member: int, changes: Changes) -> None:
    joining, target = graph.rows[row], graph.rows[member]
    joining.entity, joining.in_large_entity = target.entity, target.in_large_entity
    joining.in_large_component = True
    for column in range(graph.values.shape[1]):
        graph.values[row, column].of_entity = graph.values[member, column].of_entity
    note(changes, row, JOINED, row, NONE, target.entity)
    note_stale(graph, changes, row)


@kernel
def _try_rule(graph: Graph, row: int, changes: Changes) -> bool:
    """Join the large entity that a rule links the row with, unless another has a claim on it."""
    own, member = no_rows(), -1
    at = graph.rows[row].first_pair
    while at != NONE:
        pair = graph.pairs[at]
        own.append(at)
        is_large = graph.rows[pair.earlier].in_large_entity
        if pair.ruled and is_large and brings_no_value(graph, row, pair.earlier):
            member = max(member, pair.earlier)
        at = pair.next_of_later
    if member < 0:
        return False
    entity, is_over_budget = graph.rows[member].entity, graph.counters[DEBT] > MAX_DEBT
    for at in own:
        pair = graph.pairs[at]
        other = graph.rows[pair.earlier]
        if other.entity != entity and (pair.ruled or pair.score >= REVIEW_SCORE):
            is_settled = entities_disagree(graph, row, pair.earlier)
            is_settled |= is_over_budget and not pair.ruled
            if not is_settled or (is_link(pair) and not other.in_large_component):
                return False
    _join(graph, row, member, changes)
    for at in own:
        if is_link(graph.pairs[at]) and graph.rows[graph.pairs[at].earlier].entity == entity:
            set_status(graph, at, MATCH, row, changes)
    return True


@leaf
def _clear_choice(graph: Graph, row: int) -> int:
    """The best pair, if it leads into a large entity that no other comes near."""
    best = at = graph.rows[row].first_pair
    while at != NONE:
        pair, leader = graph.pairs[at], graph.pairs[best]
        if (pair.score, pair.earlier) > (leader.score, leader.earlier):
            best = at
        at = pair.next_of_later
    leader = graph.pairs[best]
    target = graph.rows[leader.earlier]
    if not is_link(leader) or not target.in_large_entity or not _fits(graph, row, leader.earlier):
        return NONE
    at = graph.rows[row].first_pair
    while at != NONE:
        pair = graph.pairs[at]
        is_elsewhere = graph.rows[pair.earlier].entity != target.entity
        if is_elsewhere and pair.score >= leader.score - TIE_MARGIN:
            return NONE
        at = pair.next_of_later
    return best


@leaf
def _best_choice(graph: Graph, row: int) -> int:
    """The best link into an entity that fits. A large entity wins a near tie."""
    best, best_merit = NONE, (-1, 0, 0)
    at = graph.rows[row].first_pair
    while at != NONE:
        pair = graph.pairs[at]
        target = graph.rows[pair.earlier]
        merit = pair.score + TIE_MARGIN * target.in_large_entity, -target.entity, pair.earlier + 0
        if is_link(pair) and merit > best_merit and _fits(graph, row, pair.earlier):
            best, best_merit = at, merit
        at = pair.next_of_later
    return best


@leaf
def _fits(graph: Graph, row: int, member: int) -> bool:
    if not brings_no_value(graph, row, member):
        return False
    entity = graph.rows[member].entity
    total = links = objections = 0
    at = graph.rows[row].first_pair
    while at != NONE:
        pair = graph.pairs[at]
        if graph.rows[pair.earlier].entity == entity:
            links += pair.score >= 0
            objections += pair.score <= OBJECTION_SCORE
            total += max(pair.score, LOWEST_SCORE)
        at = pair.next_of_later
    return total >= 0 and not is_objected(links, objections)


@leaf
def _reaches_large_component(graph: Graph, row: int) -> bool:
    at = graph.rows[row].first_pair
    while at != NONE:
        pair = graph.pairs[at]
        if is_link(pair) and graph.rows[pair.earlier].in_large_component:
            return True
        at = pair.next_of_later
    return False


@kernel
def _drop_others(graph: Graph, row: int, chosen: int, seeds: list[int], changes: Changes) -> None:
    """Keep only a bond or, if there is to be none, all but the links into large components."""
    is_bond = chosen != NONE and graph.rows[graph.pairs[chosen].earlier].in_large_component
    following, contests = graph.rows[row].first_pair, no_rows()
    while following != NONE:
        at, pair = following, graph.pairs[following]
        following = pair.next_of_later
        is_costly = is_link(pair) and graph.rows[pair.earlier].in_large_component
        if at != chosen and (is_bond or is_costly):
            remove_pair(graph, at, contests, changes)
    revise_rivals(graph, contests, seeds, changes)
