"""Changing pairs, and then bringing the entities around them up to date.

Every change collects seeds: the rows whose component may now cluster differently.
"""

import numpy as np

from stream_er.entities.changes import STALE, Changes, note
from stream_er.entities.clustering import cluster
from stream_er.entities.graph import (
    NONE,
    Graph,
    drop_pair,
    ensure_pair,
    is_link,
    next_pair,
    partner_of,
)
from stream_er.entities.identity import assign_ids
from stream_er.entities.rivals import rescore
from stream_er.entities.statuses import REVIEW_SCORE, set_status, update_statuses
from stream_er.kernels import Array, kernel


@kernel
def no_rows() -> list[int]:
    return [0 for _ in range(0)]


@kernel
def as_array(items: list[int]) -> Array:
    array = np.empty(len(items), np.int64)
    for i, item in enumerate(items):
        array[i] = item
    return array


@kernel
def add_pairs(graph: Graph, scored: Array, seeds: list[int], changes: Changes) -> None:
    for new in scored:
        at = ensure_pair(graph, new.row, new.partner)
        pair = graph.pairs[at]
        pair.scored, pair.first_score, pair.conflict = True, new.score, new.conflict
        rescore(graph, at)
        note(changes, 0, STALE, pair.later, 0, 0)
        seeds.append(new.row)
    for new in scored:
        _revise_rivals(graph, new.row, new.partner, seeds, changes)


@kernel
def remove_pair(graph: Graph, at: int, seeds: list[int], step: int, changes: Changes) -> None:
    pair = graph.pairs[at]
    earlier, later = np.int64(pair.earlier), np.int64(pair.later)
    set_status(graph, at, NONE, step, changes)
    note(changes, step, STALE, int(later), 0, 0)
    drop_pair(graph, at)
    _revise_rivals(graph, int(earlier), int(later), seeds, changes)


@kernel
def _revise_rivals(graph: Graph, a: int, b: int, seeds: list[int], changes: Changes) -> None:
    """Rescore the pairs for which that of `a` and `b` is, or was, a rival."""
    for row, partner in ((a, b), (b, a)):
        at = graph.rows[row].first_pair if graph.rows[partner].unique_source else NONE
        while at != NONE:
            pair = graph.pairs[at]
            before = pair.score
            if pair.scored and rescore(graph, at):
                note(changes, 0, STALE, pair.later, 0, 0)
                seeds.append(row)
                if max(before, pair.score) >= REVIEW_SCORE:
                    seeds.append(partner_of(pair, row))
            at = next_pair(pair, row)


@kernel
def component(graph: Graph, seeds: list[int]) -> Array:
    """The rows that links lead to from the seeds, in order."""
    reached = no_rows()
    for row in seeds:
        if not graph.rows[row].place:
            graph.rows[row].place = 1
            reached.append(row)
    done = 0
    while done < len(reached):
        row = reached[done]
        done += 1
        at = graph.rows[row].first_pair
        while at != NONE:
            pair = graph.pairs[at]
            partner = partner_of(pair, row)
            if is_link(pair) and not graph.rows[partner].place:
                graph.rows[partner].place = 1
                reached.append(partner)
            at = next_pair(pair, row)
    rows = as_array(reached)
    rows.sort()
    for row in rows:
        graph.rows[row].place = 0
    return rows


@kernel
def settle(graph: Graph, seeds: list[int], removed: Array, step: int, changes: Changes) -> None:
    """Recluster the seeds' components, and note how entities, matches and reviews changed."""
    rows = component(graph, seeds)
    for place, row in enumerate(rows):
        graph.rows[row].place = place + 1
    inside, touching = no_rows(), no_rows()
    for row in rows:
        at = np.int64(graph.rows[row].first_pair)
        while at != NONE:
            pair = graph.pairs[at]
            is_inside = graph.rows[partner_of(pair, row)].place != 0
            if not is_inside or pair.later == row:
                touching.append(int(at))
                if is_inside:
                    inside.append(int(at))
            at = np.int64(next_pair(pair, row))
    labels = cluster(graph, rows, as_array(inside)) if inside else np.arange(len(rows))
    for row in rows:
        graph.rows[row].place = 0
    assign_ids(graph, rows, labels, removed, step, changes)
    if touching:
        update_statuses(graph, as_array(touching), step, changes)
