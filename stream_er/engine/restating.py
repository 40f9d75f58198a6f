"""A store's present state as events, for consumers that heard none of those that led to it."""

from collections.abc import Iterator
from itertools import count, pairwise

import numpy as np

from stream_er.engine.engine import Engine
from stream_er.engine.events import EntityEvent, Event
from stream_er.engine.pair_events import PairChange, PairEvents
from stream_er.engine.reporting import entity_id
from stream_er.entities.changes import REVIEW_ASKED
from stream_er.entities.graph import REVIEW
from stream_er.entities.statuses import JUDGED_SCORE


def restate(engine: Engine, first_id: int) -> Iterator[Event]:
    """Each entity as `created`, and then each open review. Matches are left out: they are alerts.

    Every record must be in an entity. The same store gives the same events.
    """
    catalog, resolver, ids = engine.catalog, engine.resolver, count(first_id)
    rows = catalog.live_rows()
    rows = rows[np.argsort(resolver.entities[rows], kind="stable")]
    entities, starts = np.unique(resolver.entities[rows], return_index=True)
    model, spans = engine.model.version, pairwise([*starts.tolist(), len(rows)])
    for entity, (start, end) in zip(entities.tolist(), spans, strict=True):
        keys = [catalog.keys[row] for row in rows[start:end].tolist()]
        yield EntityEvent(next(ids), "created", keys, None, entity_id(entity), model)

    pairs, reviews = resolver.all_pairs(), []
    pairs = np.sort(pairs[pairs["status"] == REVIEW], order=["later", "earlier"])
    for earlier, later, score, is_ruled in pairs[["earlier", "later", "score", "ruled"]].tolist():
        a, b = sorted((earlier, later), key=catalog.keys.__getitem__)
        entity_ids = entity_id(resolver.entities[a]), entity_id(resolver.entities[b])
        score = JUDGED_SCORE if is_ruled else score + resolver.threshold
        reviews.append(PairChange(next(ids), REVIEW_ASKED, (a, b), score, entity_ids, 0, "rematch"))
    yield from PairEvents(catalog, resolver, engine.active).of(reviews)
