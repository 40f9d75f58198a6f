"""The figures that take a pass over the whole store."""

import msgspec
import numpy as np
from scipy.special import expit

from stream_er.engine import View
from stream_er.entities.graph import SCORE_SCALE
from stream_er.queries.lookup import entity_count
from stream_er.settings import Settings
from stream_er.training.schedule import familiarity, news

_BINS = 20


class StoreStatistics(msgspec.Struct, frozen=True):
    entities: int
    duplicate_rate: float  # the share of records beyond the first of their entity
    judgements: int
    score_histogram: list[int]  # pairs, in equal steps from 0 to 1
    drift: float | None  # the fall in recent records' known words; none until a model adapts
    retraining_due: str | None


def store_statistics(view: View, settings: Settings) -> StoreStatistics:
    entities = entity_count(view)
    pairs = view.all_pairs()
    chances = expit(pairs["score"][pairs["scored"]] / SCORE_SCALE)
    snapshot = view.snapshot()
    model, drift = snapshot.model, None
    if (usual := model.provenance.familiarity) and (recent := snapshot.recent_records()):
        drift = round(max(0.0, 1 - familiarity(model.encoder, recent) / usual), 3)
    return StoreStatistics(
        entities,
        round(1 - entities / len(view), 4) if len(view) else 0.0,
        len(snapshot.judgements),
        np.histogram(chances, _BINS, range=(0, 1))[0].tolist(),
        drift,
        news(snapshot, settings),
    )
