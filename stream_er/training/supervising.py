"""Adapting the classifier to people's labels, by how many there are."""

from typing import Literal

import numpy as np

from stream_er.kernels import Array
from stream_er.training.fitting import Scoring
from stream_er.training.self_training import Learner

# What the source has, then what the target has. Here the source is the store's own pairs as the
# transferred model labels them, and the target is those that people labelled.
Scenario = Literal[
    "adequate, nothing", "adequate, limited", "limited, limited", "adequate, adequate"
]

MIN_LABELS = 5  # of each class; fewer act only as judgements
ADEQUATE_LABELS = 200  # of each class


def scenario_of(learner: Learner, together: Array, heeding: Array) -> Scenario:
    labels = np.bincount(learner.study.labels[heeding], minlength=2).min()
    own = np.bincount(together[learner.examples], minlength=2).min()
    if labels < MIN_LABELS or own == 0:
        return "adequate, nothing"
    if labels >= ADEQUATE_LABELS:
        return "adequate, adequate"
    return "adequate, limited" if own >= ADEQUATE_LABELS else "limited, limited"


def supervise(learner: Learner, scoring: Scoring, heeding: Array) -> tuple[Scoring, Scenario]:
    """Improve a self-trained scoring with the labels of the pairs `heeding`."""

    study, space = learner.study, learner.space
    together = learner.together(scoring, heeding)
    scenario = scenario_of(learner, together, heeding)
    if scenario == "adequate, nothing":
        return scoring, scenario
    return scoring, scenario
