"""Recommending a way of blocking for records that have no labels."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from stream_er.encoding.encoder import MIN_RECORDS
from stream_er.errors import InputError
from stream_er.evaluation.blocking import GRID, Point, Trial, best_within, pairs_of
from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.provenance import Lessons, as_plain
from stream_er.records import Record
from stream_er.settings.sections import BlockingSettings, Settings
from stream_er.training.adapting import adapt
from stream_er.training.requirements import check_requirements
from stream_er.training.snapshot import MAX_RECORDS

_PROBES = 2000
NEIGHBOURS = 8
_MIN_PAIRS = 20


@dataclass(frozen=True)
class Tuning:
    record_count: int
    pair_count: int  # of likely duplicates, which stand in for the truth
    curves: dict[str, list[Point]]  # of the bands alone, by family and vector
    finalists: list[tuple[Point, float]]  # from `Trial.in_blocker`, with the present settings first

    @classmethod
    def of(cls, records: Sequence[Record], settings: Settings, budget: float) -> Self:
        """Each family's finalist is its best with at most `budget` collisions for each record."""
        check_requirements(settings)
        if len(records) < MIN_RECORDS:
            raise InputError(f"tuning needs at least {MIN_RECORDS} records, not {len(records)}")
        shuffled = random.Random(0).sample(records, min(len(records), MAX_RECORDS))
        lessons = Lessons(
            rules=settings.rules, kinds=settings.model.kinds, training=as_plain(settings.training)
        )
        with threadpool_limits(1):
            model = adapt(Model.starter(settings.model.starter), shuffled, (), lessons)
        trial = Trial(shuffled, model.encoder, settings.rules)
        wanted = _likely_duplicates(trial, model, np.arange(min(len(shuffled), _PROBES)))
        if wanted.shape[1] < _MIN_PAIRS:
            raise InputError(
                f"tuning needs {_MIN_PAIRS} likely duplicates, and found {wanted.shape[1]}: "
                "give it more records"
            )
        present, curves = settings.training.blocking, dict[str, list[Point]]()
        for tried in GRID:
            points = trial.alone(structs.replace(tried, width=present.width), wanted)
            curves.setdefault(name_of(tried), []).extend(points)
        best = filter(None, (best_within(points, budget) for points in curves.values()))
        finalists = [present, *(point.settings for point in best)]
        outcomes = [trial.in_blocker(finalist, wanted) for finalist in finalists]
        return cls(len(shuffled), wanted.shape[1], curves, outcomes)

    @property
    def recommended(self) -> BlockingSettings:
        """The present settings, unless the best gains more than chance would give it."""
        points = [point for point, _ in self.finalists]
        present, best = points[0], max(points, key=lambda point: point.recall)
        # At worst, the two miss different pairs.
        deviation = np.sqrt((2 - present.recall - best.recall) / self.pair_count)
        return best.settings if best.recall - present.recall > 2 * deviation else present.settings


def name_of(settings: BlockingSettings) -> str:
    return f"{settings.family} of the {settings.vector}"


def _likely_duplicates(trial: Trial, model: Model, probes: Array) -> Array:
    """Exact neighbours that the model calls matches. No family has a hand in finding them."""
    pairs = pairs_of(probes, trial.exact(probes, NEIGHBOURS))
    return pairs[:, model.classifier.log_odds(trial.staged.compare(*pairs)) > 0]
