"""Teaching the classifier that the settings choose. As in `adapting`, imports wait for a need."""

import numpy as np

from stream_er.kernels import Array
from stream_er.matching.provenance import Scenario
from stream_er.settings.sections import ClassifierName
from stream_er.training.fitting import MIN_LABELS, Scoring, rarer_count
from stream_er.training.self_training import Learner


def teach(
    learner: Learner, classifier: ClassifierName, unsupervised: Scoring, heeding: Array
) -> tuple[Scoring, Scenario]:
    """Learn from the store's pairs, and from the labels of the pairs `heeding`."""
    scoring = unsupervised
    scenario: Scenario = "adequate, nothing"
    if rarer_count(learner.study.labels[heeding]) >= MIN_LABELS:
        from stream_er.training.supervising import supervise

        scoring, scenario = supervise(learner, unsupervised, heeding)
    if classifier == "ensemble":
        scoring = _with_ensemble(learner, scoring, heeding)
    return scoring, scenario


def _with_ensemble(learner: Learner, teacher: Scoring, heeding: Array) -> Scoring:
    """The teacher's entities label the pairs that people have not. It stays if they are too few."""
    from stream_er.methods.ensemble.building import LabelledInputs, fit_ensemble
    from stream_er.training.supervising import pair_weights

    study, labels = learner.study, learner.together(teacher, heeding)
    if not learner.can_teach(labels):
        return teacher
    weights = pair_weights(learner, labels, heeding)
    labels[heeding] = study.labels[heeding]
    examples = LabelledInputs(learner.inputs, study.vectors["gram_cosine"], labels, weights)
    return Scoring(
        np.zeros_like(teacher.head),
        teacher.rival_weights,
        teacher.doubt_penalty,
        ensemble=fit_ensemble(examples.only(weights > 0)),
    )
