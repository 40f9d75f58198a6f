"""The pairs whose answers would help most."""

import msgspec
import numpy as np

from stream_er.engine import Engine
from stream_er.engine.reporting import probability
from stream_er.entities.graph import NONE
from stream_er.records import Record


class Question(msgspec.Struct, frozen=True):
    left: Record
    right: Record
    score: float


def questions(engine: Engine, count: int) -> list[Question]:
    """The unjudged pairs nearest the threshold, with one at most between any two entities."""
    pairs, entities = engine.resolver.all_pairs(), engine.resolver.entities
    ends = np.sort([entities[pairs["earlier"]], entities[pairs["later"]]], axis=0)
    between = ends[0] << 32 | ends[1]
    is_judged = pairs["judgement"] != NONE
    is_open = ~is_judged & ~np.isin(between, between[is_judged & (ends[0] != ends[1])])
    pairs, between = pairs[is_open], between[is_open]
    order = np.lexsort((pairs["earlier"], pairs["later"], np.abs(pairs["score"])))
    chosen = pairs[order[np.sort(np.unique(between[order], return_index=True)[1])][:count]]
    lefts, rights = (engine.catalog.records(chosen[end]) for end in ("earlier", "later"))
    return list(map(Question, lefts, rights, map(probability, chosen["score"].tolist())))
