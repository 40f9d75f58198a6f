"""The values that an entity's records must agree on.

A value is a hash, and `BLANK` agrees with any. Only a judgement can put two values of a column
into one entity. That entity then takes in records with either value, and with no third.
"""

import numpy as np

from stream_er.entities.graph import BLANK, MIXED, Graph
from stream_er.kernels import Array, kernel, leaf

# By place and column, while clustering. A group's different values are a list of places.
_LISTED = np.dtype([("value", "i8"), ("first", "i8"), ("next", "i8")])


@kernel
def value_lists(graph: Graph, rows: Array) -> Array:
    """The lists of groups that each hold one row."""
    lists = np.empty((len(rows), graph.values.shape[1]), _LISTED)
    for place, row in enumerate(rows):
        for column in range(lists.shape[1]):
            item, value = lists[place, column], graph.values[row, column].own
            item.value, item.first, item.next = value, -1 if value == BLANK else place, -1
    return lists


@leaf
def groups_disagree(lists: Array, a: int, b: int) -> bool:
    """Whether in some column each group has a value that the other lacks."""
    for column in range(lists.shape[1]):
        if _adds_value(lists, column, a, b) and _adds_value(lists, column, b, a):
            return True
    return False


@leaf
def pool_values(lists: Array, kept: int, gone: int) -> None:
    for column in range(lists.shape[1]):
        following = lists[gone, column].first
        while following >= 0:
            place, following = following, lists[following, column].next
            if not _holds(lists, column, kept, lists[place, column].value):
                lists[place, column].next = lists[kept, column].first
                lists[kept, column].first = place


@leaf
def _adds_value(lists: Array, column: int, group: int, other: int) -> bool:
    place = lists[group, column].first
    while place >= 0 and _holds(lists, column, other, lists[place, column].value):
        place = lists[place, column].next
    return bool(place >= 0)


@leaf
def _holds(lists: Array, column: int, group: int, value: int) -> bool:
    place = lists[group, column].first
    while place >= 0 and lists[place, column].value != value:
        place = lists[place, column].next
    return bool(place >= 0)


@kernel
def note_entity_values(graph: Graph, rows: Array, labels: Array) -> None:
    """`rows` are whole entities, which `labels` number from 0."""
    for column in range(graph.values.shape[1]):
        held = np.zeros(len(rows), np.int64)
        for place, row in enumerate(rows):
            own, label = graph.values[row, column].own, labels[place]
            if own != BLANK and own != held[label]:
                held[label] = own if held[label] == BLANK else MIXED
        for place, row in enumerate(rows):
            graph.values[row, column].of_entity = held[labels[place]]


@leaf
def entities_disagree(graph: Graph, a: int, b: int) -> bool:
    """Whether the entities of two rows surely do. A row in no entity yet stands for itself."""
    for column in range(graph.values.shape[1]):
        ours, theirs = graph.values[a, column].of_entity, graph.values[b, column].of_entity
        if ours != theirs and ours > BLANK and theirs > BLANK:
            return True
    return False


@leaf
def brings_no_value(graph: Graph, row: int, member: int) -> bool:
    """Whether the row can join the member's entity and leave what that agrees with as it is."""
    for column in range(graph.values.shape[1]):
        own = graph.values[row, column].own
        if own != BLANK and own != graph.values[member, column].of_entity:
            return False
    return True
