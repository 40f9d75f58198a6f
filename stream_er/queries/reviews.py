"""The pairs whose answers would help most."""

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.reporting import probability
from stream_er.entities.graph import NONE, SCORE_SCALE
from stream_er.kernels import Array
from stream_er.records import Record

_TEMPERATURE = 2  # self-training makes scores surer than they should be
_MAX_DOUBT = 0.6
_WIDENING = 8  # how many times more pairs are ranked, whenever those before were too few
_ROUNDING = 1.001  # keeps a ceiling above the worth, although it is in single precision


class Question(msgspec.Struct, frozen=True):
    left: Record
    right: Record
    score: float


def questions(view: View, count: int) -> list[Question]:
    """Unjudged pairs, by the chance that the entities have them wrong and by what is at stake.

    At most one is asked within an entity, or between any two. Ranking is costly, so it covers
    only as many of the pairs with the highest ceilings as it takes to be sure of the best.
    """
    pairs, entities = view.all_pairs(), view.entities
    sizes = np.bincount(entities)
    a, b = entities[pairs["earlier"]], entities[pairs["later"]]
    ceilings = _ceilings(pairs["score"], a == b, sizes[a], sizes[b])
    chosen, floor, breadth = pairs[:0], np.inf, count
    while len(chosen) < count and floor > 0:
        breadth *= _WIDENING
        floor = np.partition(ceilings, -breadth)[-breadth] if breadth < len(pairs) else 0
        is_wanted, promising = np.zeros(len(sizes), bool), np.flatnonzero(ceilings >= floor)
        is_wanted[a[promising]] = is_wanted[b[promising]] = True
        rows = view.graph_rows[np.flatnonzero(is_wanted[entities])]
        near = np.flatnonzero(is_wanted[a] & is_wanted[b])
        ranked, worth = _rank(pairs[near], a[near], b[near], rows)
        chosen = ranked[worth >= floor]  # no pair that was left out is worth as much
    return as_questions(view, chosen[:count])


def as_questions(view: View, pairs: Array) -> list[Question]:
    lefts, rights = (view.records(pairs[end]) for end in ("earlier", "later"))
    return list(map(Question, lefts, rights, map(probability, pairs["score"].tolist())))


def _ceilings(scores: Array, is_inside: Array, a_sizes: Array, b_sizes: Array) -> Array:
    """No pair is worth more than the highest ceiling among the pairs of its two entities."""
    chances = _chances(scores.astype(np.float32) * (1 - 2 * is_inside.view(np.int8)))
    stakes = _stakes(is_inside, a_sizes.astype(np.float32), b_sizes.astype(np.float32))
    return chances.clip(max=_MAX_DOUBT) * stakes * _ROUNDING


def _rank(pairs: Array, a: Array, b: Array, rows: Array) -> tuple[Array, Array]:
    """The best open pair of each two entities, best first, and what each is worth.

    It needs all of the entities' rows, and all of the pairs within and between them.
    """
    a, b = np.minimum(a, b), np.maximum(a, b)
    group = np.unique(a << 32 | b, return_inverse=True)[1]
    is_judged = pairs["judgement"] != NONE
    is_open = ~is_judged & ~np.isin(group, group[is_judged & (a != b)])
    worth = _worth(rows, pairs, a, b, group)
    order = np.lexsort((pairs["earlier"], pairs["later"], -pairs["score"], -worth))
    order = order[is_open[order]]
    best = order[np.sort(np.unique(group[order], return_index=True)[1])]
    return pairs[best], worth[best]


def _worth(rows: Array, pairs: Array, a: Array, b: Array, group: Array) -> Array:
    known, entity_of, sizes = np.unique(rows["entity"], return_inverse=True, return_counts=True)
    a, b = np.searchsorted(known, a), np.searchsorted(known, b)
    unique_sources = np.zeros(len(known), np.int64)
    np.bitwise_or.at(unique_sources, entity_of, (1 << rows["unique_source"].astype(np.int64)) >> 1)
    chances = _chances(pairs["score"])
    group_chances = (np.bincount(group, chances) / np.bincount(group))[group]
    is_taken = (unique_sources[a] & unique_sources[b]) != 0  # a match would displace a partner
    doubt = np.where(a == b, 1 - chances, group_chances / (1 + is_taken)).clip(max=_MAX_DOUBT)
    return doubt * _stakes(a == b, sizes[a], sizes[b])


def _chances(scores: Array) -> Array:
    return 1 / (1 + np.exp(-scores / SCORE_SCALE / _TEMPERATURE))


def _stakes(is_inside: Array, a_sizes: Array, b_sizes: Array) -> Array:
    return np.sqrt(np.where(is_inside, a_sizes - 1, a_sizes * b_sizes))
