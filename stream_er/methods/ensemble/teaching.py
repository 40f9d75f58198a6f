"""Putting an ensemble in the place of a classifier's head."""

from dataclasses import replace

import numpy as np

from stream_er.methods.ensemble.building import LabelledInputs, fit_ensemble
from stream_er.methods.examples import (
    Scoring,
    can_teach,
    draw_examples,
    entity_labels,
    refit_rivals,
)
from stream_er.training.dataset import Dataset
from stream_er.training.rivals import PLAIN_RIVAL_WEIGHTS

_ANSWER_WEIGHT = 10  # at most, against a pair that the teacher labelled
_MATCHES_PER_ANSWER = 30


def with_ensemble(dataset: Dataset, teacher: Scoring) -> Scoring:
    """The teacher's entities label the pairs that people have not. It stays if they are too few."""
    classifier, judged, examples = teacher.classifier, dataset.judged, draw_examples(dataset)
    inputs = classifier.head_inputs(dataset.compared)
    labels = entity_labels(dataset, inputs @ classifier.head, teacher.rival_weights, judged)
    labels[judged] = dataset.labels[judged]
    if not can_teach(labels[examples]):
        return teacher
    # Review picks the oddest pairs. Among very many matches, a few say little of the rest.
    reach = min(1.0, _MATCHES_PER_ANSWER * len(judged) / labels.sum())
    weights = np.zeros(len(dataset))
    weights[examples], weights[judged] = 1, max(1.0, _ANSWER_WEIGHT * reach)
    pairs = LabelledInputs(inputs, dataset.compared.records["gram_cosine"], labels, weights)
    ensemble = fit_ensemble(pairs.only(weights > 0))
    rival_weights = refit_rivals(dataset, ensemble.log_odds(inputs), labels, PLAIN_RIVAL_WEIGHTS)
    return Scoring(replace(classifier, ensemble=ensemble), rival_weights)
