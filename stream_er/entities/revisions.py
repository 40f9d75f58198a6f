"""Changes other than arrivals: removing rows, judging pairs, and replacing every score."""

import numpy as np

from stream_er.entities.arrivals import changes_array, unchecked_around, unchecked_at
from stream_er.entities.changes import STALE, no_changes, note
from stream_er.entities.graph import (
    NONE,
    PAIRS_USED,
    Graph,
    ensure_pair,
    next_pair,
    partner_of,
)
from stream_er.entities.rivals import rescore
from stream_er.entities.settling import (
    add_pairs,
    as_array,
    component,
    no_rows,
    remove_pair,
    settle,
)
from stream_er.kernels import Array, kernel

# Each kernel that changes pairs returns its changes and its seeds, for one `settle_seeds`.


@kernel
def pairs_of(graph: Graph, rows: Array) -> Array:
    found = no_rows()
    for row in rows:
        at = graph.rows[row].first_pair
        while at != NONE:
            found.append(at)
            at = next_pair(graph.pairs[at], row)
    return as_array(found)


@kernel
def detach(graph: Graph, rows: Array) -> tuple[Array, Array]:
    changes, seeds = no_changes(), no_rows()
    for row in rows:
        while graph.rows[row].first_pair != NONE:
            at = np.int64(graph.rows[row].first_pair)
            seeds.append(partner_of(graph.pairs[at], row))
            remove_pair(graph, int(at), seeds, 0, changes)
    return changes_array(changes), as_array(seeds)


@kernel
def attach(graph: Graph, scored: Array) -> tuple[Array, Array]:
    changes, seeds = no_changes(), no_rows()
    add_pairs(graph, scored, seeds, changes)
    return changes_array(changes), as_array(seeds)


@kernel
def judge(graph: Graph, a: int, b: int, judgement: int) -> tuple[Array, Array]:
    changes, seeds = no_changes(), no_rows()
    at = ensure_pair(graph, a, b)
    graph.pairs[at].judgement = judgement
    note(changes, 0, STALE, max(a, b), 0, 0)
    seeds.extend((a, b))
    if judgement == NONE and not graph.pairs[at].scored:
        remove_pair(graph, at, seeds, 0, changes)
    return changes_array(changes), as_array(seeds)


@kernel
def replace_scores(graph: Graph, scored: Array) -> Array:
    """Put these scores in place of all others. A pair that remains keeps its status."""
    changes, seeds = no_changes(), no_rows()
    for pair in graph.pairs[1 : graph.counters[PAIRS_USED] + 1]:
        pair.scored = pair.conflict = pair.bond = False
    for new in scored:
        pair = graph.pairs[ensure_pair(graph, new.row, new.partner)]
        pair.scored, pair.first_score, pair.conflict = True, new.score, new.conflict
        note(changes, 0, STALE, pair.later, 0, 0)
    for at in range(graph.counters[PAIRS_USED], 0, -1):
        pair = graph.pairs[at]
        if pair.scored:
            rescore(graph, at)
        elif pair.judgement != NONE:
            pair.first_score = pair.score = 0
            note(changes, 0, STALE, pair.later, 0, 0)
        elif pair.later != pair.earlier:  # else the place is free
            remove_pair(graph, at, seeds, 0, changes)
    return changes_array(changes)


@kernel
def unchecked(graph: Graph, rows: Array, with_partners: bool) -> Array:
    wanted = no_rows()
    for row in rows:
        if with_partners:
            unchecked_around(graph, row, wanted)
        else:
            unchecked_at(graph, row, wanted)
    return as_array(wanted)


@kernel
def settle_seeds(graph: Graph, seeds: Array, removed: Array) -> Array:
    changes = no_changes()
    settle(graph, list(seeds), removed, 0, changes)
    return changes_array(changes)


@kernel
def linked_rows(graph: Graph, rows: Array) -> Array:
    return component(graph, list(rows))
