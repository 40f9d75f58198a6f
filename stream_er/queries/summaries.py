"""A store's result at a glance: the precision to expect, and the entities to check first."""

from typing import NamedTuple

import numpy as np

from stream_er.engine import View
from stream_er.engine.reporting import entity_id
from stream_er.entities.graph import MATCH, SCORE_SCALE
from stream_er.kernels import Array
from stream_er.queries.results import confidences, entity_sizes
from stream_er.records import Record
from stream_er.training.logistic import probability


class Excerpt(NamedTuple):
    """An entity, with some of its records."""

    id: str
    size: int
    confidence: float  # of its least sure record, which is among those shown
    records: list[Record]


def expected_precision(view: View) -> str | None:
    """As a sentence. There is none if nothing is matched."""
    if (entity_sizes(view)[view.live_rows()] <= 1).all():
        return None
    told = view.model.provenance
    # The model assessed its links at even odds, which says little of another threshold's.
    if told.assessment is None or not told.assessment.links or view.link_score:
        pairs = view.all_pairs()
        links = pairs[pairs["status"] == MATCH]
        chances = np.where(
            links["judgement"] == MATCH, 1, probability(links["score"] / SCORE_SCALE)
        )
        return f"Expected precision: {chances.mean():.2f}, by the matches' scores alone."
    start = f"Expected precision: {told.assessment.precision:.2f}"
    if told.assessment.precision_interval is None:
        return f"{start}, by the model's own estimate."
    low, high = told.assessment.precision_interval
    answers = f"{told.lessons.label_count:,} answer{'s' * (told.lessons.label_count != 1)}"
    return f"{start} (90% interval {low:.2f} to {high:.2f}), from {answers}."


def is_unsure(view: View) -> bool:
    assessment = view.model.provenance.assessment
    return assessment is not None and assessment.is_unsure


def largest_entities(view: View, count: int, shown: int) -> list[Excerpt]:
    return _excerpts(view, -entity_sizes(view), count, shown)


def weakest_entities(view: View, count: int, shown: int) -> list[Excerpt]:
    return _excerpts(view, confidences(view), count, shown)


def _excerpts(view: View, ranks: Array, count: int, shown: int) -> list[Excerpt]:
    """Of the entities with several records, those whose rows rank lowest."""
    rows, sure = view.live_rows(), confidences(view)
    rows = rows[entity_sizes(view)[rows] > 1]
    rows = rows[np.argsort(ranks[rows], kind="stable")]
    firsts = np.sort(np.unique(view.entities[rows], return_index=True)[1])
    excerpts = []
    for row in rows[firsts[:count]].tolist():
        members = view.members(row)
        members = members[np.argsort(sure[members], kind="stable")]
        # From the least sure to the surest, which shows how far apart they are.
        spread = np.unique(np.linspace(0, len(members) - 1, shown).round().astype(int))
        name, records = entity_id(view.entities[row]), view.records(members[spread])
        excerpts.append(Excerpt(name, len(members), float(sure[members[0]]), records))
    return excerpts
