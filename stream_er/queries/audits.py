"""An audit: a store's pairs sampled into a spreadsheet, and its quality read back from that.

The sheet carries its own strata, so nothing has to be remembered between the two steps.
"""

from pathlib import Path

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.entities.graph import SCORE_SCALE
from stream_er.errors import InputError
from stream_er.evaluation.estimating import (
    QualityEstimate,
    SamplePlan,
    Stratum,
    estimate_quality,
    plan_sample,
)
from stream_er.queries.review_files import (
    read_cells,
    read_label,
    refuse_to_lose_labels,
    write_questions,
)
from stream_er.queries.reviews import as_questions

_NOTE = "stratum"


def write_audit(view: View, count: int, path: Path, seed: int) -> int:
    """Returns how many pairs were sampled."""
    refuse_to_lose_labels(path)
    pairs, entities = view.all_pairs(), view.entities
    pairs = np.sort(pairs[pairs["scored"]], order=["later", "earlier"])
    together = entities[pairs["earlier"]] == entities[pairs["later"]]
    plan = plan_sample(1 / (1 + np.exp(-pairs["score"] / SCORE_SCALE)), together, count, seed)
    notes = [
        msgspec.json.encode((number, len(plan.strata), plan.strata[number])).decode()
        for number in plan.pair_strata
    ]
    write_questions(path, as_questions(view, pairs[list(plan.pairs)]), (_NOTE, notes))
    return len(plan.pairs)


def read_audit(path: Path) -> QualityEstimate:
    strata: dict[int, Stratum] = {}
    numbers, labels, total = [], [], 0
    for line, (note, cell) in read_cells(path, (_NOTE, "label")):
        try:
            number, total, stratum = msgspec.json.decode(note, type=tuple[int, int, Stratum])
        except msgspec.DecodeError:
            raise InputError(f"{path}, line {line}: the {_NOTE} cell has been changed") from None
        strata[number] = stratum
        numbers.append(number)
        label = read_label(cell, path, line)
        labels.append(None if label is None else label == "match")
    if not strata or sorted(strata) != list(range(total)):
        raise InputError(f"{path}: rows are missing; leave a label empty to skip a pair")
    ordered = tuple(strata[number] for number in range(total))
    return estimate_quality(
        SamplePlan(tuple(range(len(labels))), tuple(numbers), ordered, 0), labels
    )
