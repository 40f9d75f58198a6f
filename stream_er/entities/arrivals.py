"""Taking in new records one at a time, so that it does not matter where batches are cut."""

import numpy as np

from stream_er.entities.bonding import ALLOWANCE, try_bond
from stream_er.entities.changes import Changes, no_changes
from stream_er.entities.graph import (
    DEBT,
    NONE,
    Graph,
    find_pair,
    is_link,
    next_pair,
    partner_of,
)
from stream_er.entities.settling import (
    add_pairs,
    as_array,
    no_rows,
    settle,
)
from stream_er.kernels import Array, kernel
from stream_er.matching.blocking.keys import keep_best

_CHECKED_LINKS = 4


@kernel
def admit(
    graph: Graph, rows: Array, scored: Array, waiting_seeds: Array, second_looks: Array
) -> tuple[int, int, Array, Array, Array]:
    """Add each row's pairs and settle it, until one needs pairs that have not been scored.

    Returns how many rows and pairs were used, the changes, and that row's seeds and wanted
    pairs. The next call starts with that row, its seeds and those pairs' scores.
    """
    changes, wanted = no_changes(), no_rows()
    nothing = np.zeros(0, np.int64)
    used = 0
    for done, row in enumerate(rows):
        seeds = no_rows()
        seeds.append(row)
        if done == 0 and len(waiting_seeds):
            seeds.extend(waiting_seeds)
            add_pairs(graph, second_looks, seeds, changes)
        else:
            graph.counters[DEBT] = max(0, graph.counters[DEBT] - ALLOWANCE)
            start = used
            while used < len(scored) and scored[used].row == row:
                used += 1
            add_pairs(graph, scored[start:used], seeds, changes)
            if try_bond(graph, row, seeds, changes):
                continue
            best = unchecked_at(graph, row, wanted)
            if best >= 0:
                unchecked_at(graph, best, wanted)
            if wanted:
                return done, used, changes_array(changes), as_array(seeds), as_array(wanted)
        graph.counters[DEBT] += settle(graph, seeds, nothing, row, changes)
    return len(rows), used, changes_array(changes), nothing, nothing


@kernel
def changes_array(changes: Changes) -> Array:
    array = np.empty((len(changes), 5), np.int64)
    for line, change in enumerate(changes):
        for i in range(5):
            array[line, i] = change[i]
    return array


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
