"""A row's entity and its pairs with earlier rows, as the bytes that the store keeps.

They are little-endian 64-bit integers: twice the entity, plus one if it is large, then two for each
pair. The first is the partner's serial number. The second holds, from the lowest bit: the first
score (16 bits), the score (16), the judgement (2), the status (2), and one each for scored,
capped, bond and ruled. Only models of feature version 1 capped a score, by rule.
"""

import heapq
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from stream_er.entities.graph import NONE, Graph, drop_pair, ensure_pair, next_pair
from stream_er.entities.reclustering import as_array, component, no_rows
from stream_er.kernels import Array, kernel


def pack(graph: Graph, rows: Array, serials: Array) -> Iterator[bytes]:
    numbers, bounds = _pack(graph, rows, serials)
    data = numbers.astype("<i8").tobytes()
    return (data[start:end] for start, end in pairwise((bounds * 8).tolist()))


def unpack(
    graph: Graph, rows: Array, packed: list[bytes], serials: Array, outdated: Array
) -> Array:
    """What the graph has of the rows `outdated` goes first. Gives the components that changed."""
    numbers = np.frombuffer(b"".join(packed), "<i8").astype(np.int64)
    bounds = np.cumsum([0, *map(len, packed)]) // 8
    return _unpack(graph, rows, numbers, bounds, serials, outdated)


@kernel
def _pack(graph: Graph, rows: Array, serials: Array) -> tuple[Array, Array]:
    numbers, bounds = no_rows(), np.zeros(len(rows) + 1, np.int64)
    own = [(0, 0) for _ in range(0)]
    for line, row in enumerate(rows):
        numbers.append(graph.rows[row].entity * 2 + graph.rows[row].in_large_entity)
        at = graph.rows[row].first_pair
        while at != NONE:
            pair = graph.pairs[at]
            if pair.later == row:
                flags = pair.judgement + pair.status * 4
                flags += pair.scored * 16 + pair.bond * 64 + pair.ruled * 128
                scores = (pair.first_score & 0xFFFF) | (pair.score & 0xFFFF) << 16
                heapq.heappush(own, (serials[pair.earlier], scores | flags << 32))
            at = next_pair(pair, row)
        while own:  # by partner, since a list's order depends on when it was last restored
            numbers.extend(heapq.heappop(own))
        bounds[line + 1] = len(numbers)
    return as_array(numbers), bounds


@kernel
def _unpack(
    graph: Graph, rows: Array, numbers: Array, bounds: Array, serials: Array, outdated: Array
) -> Array:
    seeds = list(rows)
    for row in outdated[::-1]:  # the newest lie first in a hub's list
        graph.rows[row].entity = NONE
        following = graph.rows[row].first_pair
        while following != NONE:
            at, pair = following, graph.pairs[following]
            following = next_pair(pair, row)
            if pair.later == row:
                seeds.append(pair.earlier)
                drop_pair(graph, at)
    for line, row in enumerate(rows):
        graph.rows[row].entity = numbers[bounds[line]] >> 1
        graph.rows[row].in_large_entity = numbers[bounds[line]] & 1
        for i in range(bounds[line] + 1, bounds[line + 1], 2):
            # Serial numbers rise by at least one a row, which leaves few rows to search, or one.
            first = max(0, row - (serials[row] - numbers[i]))
            last = min(row, numbers[i] - serials[0])
            partner = first + np.searchsorted(serials[first:last], numbers[i])
            pair = graph.pairs[ensure_pair(graph, row, partner)]
            bits = numbers[i + 1]
            pair.first_score, pair.score = np.int16(bits), np.int16(bits >> 16)
            flags = bits >> 32
            pair.judgement, pair.status = flags & 3, flags >> 2 & 3
            pair.scored, pair.bond = flags & 16 != 0, flags & 64 != 0
            pair.ruled = flags & 128 != 0
            if flags & 32:
                pair.first_score = min(pair.first_score, pair.score)
    return component(graph, seeds, False)  # marks the large ones
