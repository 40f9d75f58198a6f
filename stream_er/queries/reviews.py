"""The pairs whose answers would help most."""

import msgspec
import numpy as np

from stream_er.engine import Engine
from stream_er.engine.reporting import probability
from stream_er.entities.graph import NONE, SCORE_SCALE
from stream_er.kernels import Array
from stream_er.records import Record

_TEMPERATURE = 2  # self-training makes scores surer than they should be
_MAX_DOUBT = 0.6


class Question(msgspec.Struct, frozen=True):
    left: Record
    right: Record
    score: float


def questions(engine: Engine, count: int) -> list[Question]:
    """Unjudged pairs, by the chance that the entities have them wrong and by what is at stake.

    At most one is asked within an entity, or between any two.
    """
    pairs, entities = engine.resolver.all_pairs(), engine.resolver.entities
    a, b = np.sort([entities[pairs["earlier"]], entities[pairs["later"]]], axis=0)
    group = np.unique(a << 32 | b, return_inverse=True)[1]
    is_judged = pairs["judgement"] != NONE
    is_open = ~is_judged & ~np.isin(group, group[is_judged & (a != b)])
    worth = _worth(engine, pairs, a, b, group)
    order = np.lexsort((pairs["earlier"], pairs["later"], -pairs["score"], -worth))
    order = order[is_open[order]]
    chosen = pairs[order[np.sort(np.unique(group[order], return_index=True)[1])][:count]]
    return as_questions(engine, chosen)


def as_questions(engine: Engine, pairs: Array) -> list[Question]:
    lefts, rights = (engine.catalog.records(pairs[end]) for end in ("earlier", "later"))
    return list(map(Question, lefts, rights, map(probability, pairs["score"].tolist())))


def _worth(engine: Engine, pairs: Array, a: Array, b: Array, group: Array) -> Array:
    rows = engine.resolver.graph.rows
    known, entity_of, sizes = np.unique(rows["entity"], return_inverse=True, return_counts=True)
    a, b = np.searchsorted(known, a), np.searchsorted(known, b)
    unique_sources = np.zeros(len(known), np.int64)
    np.bitwise_or.at(unique_sources, entity_of, (1 << rows["unique_source"].astype(np.int64)) >> 1)
    chances = 1 / (1 + np.exp(-pairs["score"] / SCORE_SCALE / _TEMPERATURE))
    group_chances = (np.bincount(group, chances) / np.bincount(group))[group]
    is_taken = (unique_sources[a] & unique_sources[b]) != 0  # a match would displace a partner
    doubt = np.where(a == b, 1 - chances, group_chances / (1 + is_taken)).clip(max=_MAX_DOUBT)
    return doubt * np.sqrt(np.where(a == b, sizes[a] - 1, sizes[a] * sizes[b]))
