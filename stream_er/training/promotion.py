"""Whether a new model has earned the present one's place."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.provenance import LabelCheck, Scenario
from stream_er.training.fitting import Scoring
from stream_er.training.self_training import Learner
from stream_er.training.study import Study

MIN_FRESH_LABELS = 10  # fewer can show no difference
_FOLDS = 3


class Verdict(NamedTuple):
    is_earned: bool
    check: LabelCheck


def compare_on_labels(
    learner: Learner,
    teach: Callable[[Array], tuple[Scoring, Scenario]],
    current: Model,
    its_study: Study,
    is_fresh: Array,
) -> Verdict:
    """Score both on the judgements that are fresh to `current`, with neither having seen them.

    The new model, which `teach` makes from the labels of given pairs, is cross-validated. It is
    refused if it makes more errors than `current`, by more than one standard deviation of what
    chance would give.
    """
    study = learner.study
    fresh, old = study.judged[is_fresh], study.judged[~is_fresh]
    truth, called = study.labels[fresh].astype(bool), np.zeros(len(fresh), bool)
    folds = np.random.default_rng(0).permutation(len(fresh)) % _FOLDS
    for fold in range(_FOLDS):
        scoring, _ = teach(np.append(old, fresh[folds != fold]))
        called[folds == fold] = learner.together(scoring, old)[fresh[folds == fold]]
    log_odds = current.classifier.log_odds(its_study.vectors)
    resolver = its_study.resolve(log_odds, current.rival_weights, its_study.judged[~is_fresh])
    called_before = its_study.together(resolver)[its_study.judged[is_fresh]]
    check = LabelCheck(
        len(fresh), int((called != truth).sum()), int((called_before != truth).sum())
    )
    chance = np.sqrt((called != called_before).sum())
    return Verdict(bool(check.errors - check.predecessor_errors <= chance), check)
