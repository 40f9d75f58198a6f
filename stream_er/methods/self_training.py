"""Self-training: fitting the head to the store's own entities, with no labels.

Fellegi-Sunter learns what each of the store's fields is worth, and gets an equal say with the
networks. The entities that result label the pairs, and the head learns from those labels, in
rounds. Left alone, that confirms whatever the networks have wrong. So its head gets only half of
the say, and none unless it merely fills gaps among their links.
"""

import numpy as np

from stream_er.kernels import Array
from stream_er.matching.classifier import CONSTANT, Classifier
from stream_er.methods.examples import (
    Scoring,
    can_teach,
    draw_examples,
    entity_labels,
    refit_rivals,
)
from stream_er.methods.fellegi_sunter import FellegiSunter
from stream_er.training.dataset import Dataset
from stream_er.training.logistic import fit_logistic

_EM_ROUNDS = 5
_ROUNDS = 4
_SOURCES_SHARE = 0.5  # of the second stage, which the store's own labels only confirm
_SAY = 0.5
_MAX_DROPPED, _MAX_ADDED = 0.03, 0.3  # of the networks' links
_REGULARISATION = 0.03  # scikit-learn's `C`
_INTERCEPT_PENALTY = 1e-6  # only so that a solution always exists


def self_train(dataset: Dataset, classifier: Classifier, rival_weights: Array) -> Scoring:
    """What it was given stays if the store has too few matches, or the rounds overrule it."""
    given, examples = Scoring(classifier, rival_weights), draw_examples(dataset)
    inputs = classifier.head_inputs(dataset.compared)
    log_odds, sample = inputs @ classifier.head, inputs[examples]
    labels = entity_labels(dataset, log_odds, rival_weights)
    if not can_teach(labels[examples]):
        return given
    evidence = FellegiSunter.fit(sample, labels[examples], _EM_ROUNDS, log_odds[examples])
    head = (classifier.head + evidence.head) / 2
    log_odds = inputs @ head
    for _ in range(_ROUNDS):
        labels = entity_labels(dataset, log_odds, rival_weights)
        if not can_teach(labels[examples]):
            return given
        head = fit_head(sample, labels[examples])
        log_odds = inputs @ head
        own = refit_rivals(dataset, log_odds, labels, given.rival_weights)
        rival_weights = own + _SOURCES_SHARE * (given.rival_weights - own)
    head = classifier.head + _SAY * (head - classifier.head)
    rival_weights = given.rival_weights + _SAY * (rival_weights - given.rival_weights)
    before = dataset.scores(inputs @ classifier.head, given.rival_weights) >= 0
    after = dataset.scores(inputs @ head, rival_weights) >= 0
    is_safe = _only_fills_gaps(before, after)
    return Scoring(classifier.with_head(head), rival_weights) if is_safe else given


def fit_head(inputs: Array, labels: Array) -> Array:
    """A logistic regression on the inputs that vary, centred and scaled."""
    varying = np.flatnonzero(np.ptp(inputs, axis=0))
    centre = inputs[:, varying].mean(axis=0)
    scale = inputs[:, varying].std(axis=0) + np.float32(0.05)  # rare inputs stay small
    design = np.column_stack([(inputs[:, varying] - centre) / scale, inputs[:, CONSTANT]])
    # Few pairs would be shrunk to no opinion at all by the penalty that suits many.
    penalty = 1 / (_REGULARISATION * max(1.0, 5000 / len(labels)))
    penalties = np.append(np.full(len(varying), penalty), _INTERCEPT_PENALTY)
    fitted, head = fit_logistic(design, labels, None, penalties), np.zeros(inputs.shape[1])
    head[varying] = fitted[:-1] / scale
    head[CONSTANT] = fitted[-1] - head[varying] @ centre
    return head


def _only_fills_gaps(before: Array, after: Array) -> bool:
    """Whether the new links keep nearly all the old ones, and add only a few."""
    dropped, added = (before & ~after).sum(), (after & ~before).sum()
    return bool(dropped <= _MAX_DROPPED * before.sum() and added <= _MAX_ADDED * before.sum())
