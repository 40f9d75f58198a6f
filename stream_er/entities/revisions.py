"""Changes to the pairs of rows that stay: judging them, rules, and replacing every score."""

import numpy as np

from stream_er.entities.arrivals import unchecked_at
from stream_er.entities.changes import changes_array, no_changes, note_stale
from stream_er.entities.graph import (
    NONE,
    PAIRS_USED,
    RULED,
    Graph,
    ensure_pair,
    find_pair,
    next_pair,
)
from stream_er.entities.reclustering import (
    add_pairs,
    adopt_clusters,
    as_array,
    cluster_rows,
    component,
    no_rows,
    recluster,
    remove_pair,
)
from stream_er.entities.rivals import rescore
from stream_er.kernels import Array, kernel

# Each kernel that changes pairs returns its changes and its seeds, for one `recluster_seeds`.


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
def attach(graph: Graph, scored: Array) -> tuple[Array, Array]:
    changes, seeds = no_changes(), no_rows()
    add_pairs(graph, scored, seeds, changes)
    return changes_array(changes), as_array(seeds)


@kernel
def judge(graph: Graph, judged: Array) -> tuple[Array, Array]:
    """Each line of `judged` is two rows and a judgement."""
    changes, seeds = no_changes(), no_rows()
    for a, b, judgement in judged:
        at = ensure_pair(graph, a, b)
        graph.pairs[at].judgement = judgement
        note_stale(graph, changes, max(a, b))
        seeds.extend((a, b))
        if judgement == NONE and not (graph.pairs[at].scored or graph.pairs[at].ruled):
            remove_pair(graph, at, no_rows(), changes)
    return changes_array(changes), as_array(seeds)


@kernel
def release(graph: Graph, rows: Array) -> tuple[Array, Array]:
    """No rule links these rows with one another any longer. They are in order."""
    changes = no_changes()
    for at in pairs_of(graph, rows):
        pair = graph.pairs[int(at)]
        if pair.ruled and is_among(rows, pair.earlier) and is_among(rows, pair.later):
            note_stale(graph, changes, pair.later)
            if pair.scored or pair.judgement != NONE:
                pair.ruled = False
            else:
                remove_pair(graph, at, no_rows(), changes)
    return changes_array(changes), rows


@kernel
def is_among(rows: Array, row: int) -> bool:
    """`rows` are in order."""
    place = np.searchsorted(rows, row)
    return bool(place < len(rows) and rows[place] == row)


@kernel
def replace_scores(graph: Graph, scored: Array) -> None:
    """Put these scores in place of all others. `drop_unscored` must follow."""
    for pair in graph.pairs[1 : graph.counters[PAIRS_USED] + 1]:
        pair.scored = pair.bond = pair.ruled = False
        if pair.judgement != NONE:
            pair.first_score = pair.score = 0
    for new in scored:
        pair = graph.pairs[ensure_pair(graph, new.row, new.partner)]
        if new.score == RULED:
            pair.ruled = True
        else:
            pair.scored, pair.first_score = True, new.score
    for at in range(1, graph.counters[PAIRS_USED] + 1):
        if graph.pairs[at].scored:
            rescore(graph, at)
        elif graph.pairs[at].ruled:
            graph.pairs[at].first_score = graph.pairs[at].score = 0


@kernel
def drop_unscored(graph: Graph) -> Array:
    """Drop the pairs that only the last model had. One that remains keeps its status."""
    changes, contests = no_changes(), no_rows()
    for at in range(graph.counters[PAIRS_USED], 0, -1):
        pair = graph.pairs[at]
        if pair.scored or pair.ruled or pair.judgement != NONE:
            note_stale(graph, changes, pair.later)
        elif pair.later != pair.earlier:  # else the place is free
            remove_pair(graph, at, contests, changes)
    return changes_array(changes)


@kernel
def unchecked(graph: Graph, rows: Array, with_partners: bool) -> Array:
    wanted = no_rows()
    best_partners = as_array([unchecked_at(graph, row, wanted) for row in rows])
    if with_partners:
        for row in np.unique(best_partners[best_partners >= 0]):
            unchecked_at(graph, row, wanted)
    return as_array(wanted)


@kernel
def recluster_seeds(graph: Graph, seeds: Array, step: int) -> Array:
    changes = no_changes()
    recluster(graph, list(seeds), seeds[:0], step, changes)
    return changes_array(changes)


@kernel
def cluster_seeds(graph: Graph, seeds: Array) -> tuple[Array, Array, Array]:
    """The rows, labels and pairs that reclustering would find. No entity changes."""
    rows = component(graph, list(seeds), False)
    labels, pairs = cluster_rows(graph, rows)
    return rows, labels, as_array(pairs)


@kernel
def adopt(graph: Graph, rows: Array, labels: Array, pairs: Array) -> Array:
    """Finish the reclustering that `cluster_seeds` began."""
    changes = no_changes()
    adopt_clusters(graph, rows, labels, pairs, rows[:0], 0, changes)
    return changes_array(changes)


@kernel
def clusters_if(graph: Graph, rows: Array, judged: Array) -> Array:
    """Labels for `rows` under other judgements, as in `judge`, on pairs that exist."""
    swapped = judged[:, 2].copy()
    _swap_judgements(graph, judged, swapped)
    labels = cluster_rows(graph, rows)[0]
    _swap_judgements(graph, judged, swapped)
    return labels


@kernel
def _swap_judgements(graph: Graph, ends: Array, judgements: Array) -> None:
    for line in range(len(ends)):
        pair = graph.pairs[find_pair(graph, ends[line, 0], ends[line, 1])]
        pair.judgement, judgements[line] = judgements[line], pair.judgement


@kernel
def members(graph: Graph, row: int) -> Array:
    return component(graph, [row], True)
