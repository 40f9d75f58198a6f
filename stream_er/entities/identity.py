"""Giving fresh clusters their entity ids, so that ids change as little as they can.

An entity's id goes to the cluster with most of its records, or on a tie to the one with its
oldest record. A cluster that gets several ids keeps the oldest, and the others retire.
"""

import numpy as np

from stream_er.entities.changes import (
    CREATED,
    DELETED,
    JOINED,
    LEFT,
    MERGED,
    SPLIT,
    Changes,
    note,
    note_stale,
)
from stream_er.entities.graph import LAST_ENTITY, NONE, Graph
from stream_er.kernels import Array, kernel

LARGE_ENTITY = 64


@kernel
def assign_ids(
    graph: Graph, rows: Array, labels: Array, removed: Array, step: int, changes: Changes
) -> None:
    """`rows` are in order, and hold every remaining member of the entities that they touch."""
    sizes, ids = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
    shares = {-1: 0}  # by old entity and cluster; entities are named by their first place
    first_place = {-1: 0}
    for place, row in enumerate(rows):
        sizes[labels[place]] += 1
        old = graph.rows[row].entity
        if old != NONE:
            key = first_place.setdefault(old, place) << 32 | labels[place]
            shares[key] = shares.get(key, 0) + 1
    heirs, heir_shares = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
    had_members = np.zeros(len(rows), np.bool_)
    for place, row in enumerate(rows):
        old = graph.rows[row].entity
        if old != NONE:
            had_members[labels[place]] = True
            first = first_place[old]
            share = shares[first << 32 | labels[place]]
            if share > heir_shares[first]:
                heirs[first], heir_shares[first] = labels[place], share
    for place, row in enumerate(rows):
        if heir_shares[place] > 0:
            old, heir = graph.rows[row].entity, heirs[place]
            ids[heir] = old if ids[heir] == NONE else min(ids[heir], old)

    for row in removed:
        old = graph.rows[row].entity
        if old != NONE:
            note(changes, step, LEFT if old in first_place else DELETED, row, old, NONE)
            graph.rows[row].entity = NONE
    for place, row in enumerate(rows):
        label, old = labels[place], graph.rows[row].entity
        if ids[label] == NONE:
            graph.counters[LAST_ENTITY] += 1
            ids[label] = graph.counters[LAST_ENTITY]
        if graph.rows[row].in_large_entity != (sizes[label] >= LARGE_ENTITY):
            graph.rows[row].in_large_entity = sizes[label] >= LARGE_ENTITY
            note_stale(graph, changes, row)
        if old != ids[label]:
            if old == NONE:
                change = JOINED if had_members[label] else CREATED
            else:
                change = MERGED if heirs[first_place[old]] == label else SPLIT
            graph.rows[row].entity = ids[label]
            note(changes, step, change, row, old, ids[label])
            note_stale(graph, changes, row)
