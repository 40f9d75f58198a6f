"""Whether a new model has earned the present one's place."""

from typing import NamedTuple

import numpy as np

from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.provenance import LabelCheck
from stream_er.training.answers import Learner
from stream_er.training.dataset import Dataset

MIN_FRESH_LABELS = 10  # fewer can show no difference
_FOLDS = 5
_FALSE_MATCH_COST = 2  # against a missed one


class Verdict(NamedTuple):
    is_earned: bool
    check: LabelCheck


def compare_on_labels(
    learner: Learner, current: Model, its_dataset: Dataset, is_fresh: Array
) -> Verdict:
    """Score both on the judgements that are fresh to `current`, with neither having seen them.

    The new model is cross-validated. It is refused if its errors cost more than those of `current`,
    by more than two standard deviations of what chance would give.
    """
    dataset = learner.dataset
    fresh, old = dataset.judged[is_fresh], dataset.judged[~is_fresh]
    truth, called = dataset.labels[fresh].astype(bool), np.zeros(len(fresh), bool)
    folds = np.random.default_rng(0).permutation(len(fresh)) % _FOLDS
    for fold in range(_FOLDS):
        taught = np.append(old, fresh[folds != fold])
        scores = learner.fit(taught, dataset.labels[taught]).scores
        called[folds == fold] = scores[fresh[folds == fold]] >= 0
    log_odds = current.classifier.log_odds(its_dataset.compared)
    called_before = (
        its_dataset.scores(log_odds, current.rival_weights)[its_dataset.judged[is_fresh]] >= 0
    )
    is_wrong, was_wrong = called != truth, called_before != truth
    losses = (is_wrong * 1 - was_wrong) * np.where(truth, 1, _FALSE_MATCH_COST)
    check = LabelCheck(len(fresh), int(is_wrong.sum()), int(was_wrong.sum()))
    return Verdict(bool(losses.sum() <= 2 * np.sqrt(losses @ losses)), check)
