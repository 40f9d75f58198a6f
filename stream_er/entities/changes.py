"""What reclustering reports: lines of (step, change, row, first, second), in a list."""

import numpy as np

from stream_er.entities.graph import Graph
from stream_er.kernels import Array, inlined, kernel

# `row` moved from the entity `first` to `second`. Within a step they are told in this order.
LEFT, SPLIT, MERGED, DELETED, CREATED, JOINED = range(6)
# The pair of `row` and the earlier row `first`, whose score is `second`.
MATCH_RETRACTED, REVIEW_RETRACTED, MATCHED, REVIEW_ASKED = range(6, 10)
# What is stored for `row` is out of date.
STALE = 10
# Of a pair that the step retracted: its score after the step, and that it is judged distinct.
STANDING, BARRED = 11, 12

Changes = list[tuple[int, int, int, int, int]]


@kernel
def no_changes() -> Changes:
    return [(0, 0, 0, 0, 0) for _ in range(0)]


@kernel
def changes_array(changes: Changes) -> Array:
    array = np.empty((len(changes), 5), np.int64)
    for line, change in enumerate(changes):
        for i in range(5):
            array[line, i] = change[i]
    return array


@inlined
def note(changes: Changes, step: int, change: int, row: int, first: int, second: int) -> None:
    changes.append((step + 0, change + 0, row + 0, first + 0, second + 0))


@kernel
def changes_list(lines: Array) -> Changes:
    return [(line[0], line[1], line[2], line[3], line[4]) for line in lines]


@inlined
def note_stale(graph: Graph, changes: Changes, row: int) -> None:
    if not graph.rows[row].is_stale:
        graph.rows[row].is_stale = True
        note(changes, 0, STALE, row, 0, 0)
