"""Changing pairs, and then bringing the entities around them up to date.

Every change collects seeds: the rows whose component may now cluster differently.
"""

import numpy as np

from stream_er.entities.agreement import note_entity_values
from stream_er.entities.changes import Changes, note_stale
from stream_er.entities.clustering import cluster
from stream_er.entities.graph import (
    MATCH,
    NONE,
    RULED,
    Graph,
    drop_pair,
    ensure_pair,
    is_link,
    next_pair,
    partner_of,
)
from stream_er.entities.identity import LARGE_ENTITY, assign_ids
from stream_er.entities.rivals import best_rival, leaders, rescore, rival_of, score_against
from stream_er.entities.statuses import set_status, update_statuses
from stream_er.kernels import Array, inlined, kernel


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
    """A pair that has been scored is passed over, since one model gives one answer."""
    contests = no_rows()
    for new in scored:
        at = ensure_pair(graph, new.row, new.partner)
        pair = graph.pairs[at]
        if new.score == RULED:
            pair.ruled = True
            note_stale(graph, changes, pair.later)
            seeds.append(new.row)
        elif not pair.scored:
            pair.scored, pair.first_score = True, new.score
            rescore(graph, at)
            note_stale(graph, changes, pair.later)
            seeds.append(new.row)
            _note_contests(graph, at, contests)
    revise_rivals(graph, contests, seeds, changes)


@kernel
def remove_pair(graph: Graph, at: int, contests: list[int], changes: Changes) -> None:
    """The caller revises rivals after its last removal, so that their order leaves no trace."""
    set_status(graph, at, NONE, 0, changes)
    note_stale(graph, changes, graph.pairs[at].later)
    _note_contests(graph, at, contests)
    drop_pair(graph, at)


@inlined
def _note_contests(graph: Graph, at: int, contests: list[int]) -> None:
    """A contest is among one row's pairs with one unique source, which is its lowest byte."""
    pair = graph.pairs[at]
    for row in (pair.earlier, pair.later):
        source = graph.rows[partner_of(pair, row)].unique_source
        if source:
            contests.append(row * 256 + source)


@kernel
def revise_rivals(graph: Graph, contests: list[int], seeds: list[int], changes: Changes) -> None:
    """Rescore the pairs whose rivals have changed."""
    if not contests:
        return
    for contest in np.unique(as_array(contests)):
        row, source = divmod(contest, 256)
        two_best = leaders(graph, row, source)
        at = graph.rows[row].first_pair
        while at != NONE:
            pair = graph.pairs[at]
            partner = partner_of(pair, row)
            if pair.scored and graph.rows[partner].unique_source == source:
                rival = max(rival_of(pair, two_best), best_rival(graph, at, partner))
                score = score_against(graph, pair, rival)
                if score != pair.score:
                    note_stale(graph, changes, pair.later)
                    seeds.append(row)
                    if is_link(pair):  # which may be about to break
                        seeds.append(partner)
                    pair.score = score
            at = next_pair(pair, row)


@kernel
def component(graph: Graph, seeds: list[int], within_entities: bool) -> Array:
    """The rows that links lead to from the seeds, in order. Marks those of large components."""
    reached = no_rows()
    for seed in seeds:
        if graph.rows[seed].place:
            continue
        graph.rows[seed].place = 1
        start = done = len(reached)
        reached.append(seed)
        while done < len(reached):
            row = reached[done]
            done += 1
            at = graph.rows[row].first_pair
            while at != NONE:
                pair = graph.pairs[at]
                partner = partner_of(pair, row)
                leads_on = pair.status == MATCH if within_entities else is_link(pair)
                if leads_on and not graph.rows[partner].place:
                    graph.rows[partner].place = 1
                    reached.append(partner)
                at = next_pair(pair, row)
        for i in range(done if within_entities else start, done):
            graph.rows[reached[i]].in_large_component = done - start >= LARGE_ENTITY
    rows = as_array(reached)
    rows.sort()
    for row in rows:
        graph.rows[row].place = 0
    return rows


@kernel
def cluster_rows(graph: Graph, rows: Array) -> tuple[Array, list[int]]:
    """A label for each row of whole components, and their pairs, with those that lead out."""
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
    return labels, touching


@kernel
def recluster(graph: Graph, seeds: list[int], removed: Array, step: int, changes: Changes) -> int:
    """Recluster the seeds' components, note what changed, and return how many rows they hold."""
    rows = component(graph, seeds, False)
    labels, touching = cluster_rows(graph, rows)
    adopt_clusters(graph, rows, labels, as_array(touching), removed, step, changes)
    return len(rows)


@inlined
def adopt_clusters(
    graph: Graph,
    rows: Array,
    labels: Array,
    touching: Array,
    removed: Array,
    step: int,
    changes: Changes,
) -> None:
    assign_ids(graph, rows, labels, removed, step, changes)
    note_entity_values(graph, rows, labels)
    if len(touching):
        update_statuses(graph, touching, step, changes)
