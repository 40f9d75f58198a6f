"""What the methods take and give, and the store's own pairs as examples to learn from."""

from typing import NamedTuple

import numpy as np

from stream_er.entities.resolver import NO_ROWS
from stream_er.kernels import Array
from stream_er.matching.classifier import Classifier
from stream_er.training.dataset import Dataset
from stream_er.training.rivals import fit_rival_weights

MIN_EXAMPLES = 30  # of each class, for the store's own pairs to teach anything
_MAX_EXAMPLES = 15_000


class Scoring(NamedTuple):
    """Both stages of scoring. The second's weights hold only for the scale of the first."""

    classifier: Classifier
    rival_weights: Array


def draw_examples(dataset: Dataset, count: int = _MAX_EXAMPLES) -> Array:
    return np.random.default_rng(0).permutation(len(dataset))[:count]


def entity_labels(
    dataset: Dataset, log_odds: Array, rival_weights: Array, judged: Array = NO_ROWS
) -> Array:
    """Entities know more than one pair does: they add what transitivity and rivals imply."""
    return dataset.together(dataset.entities(log_odds, rival_weights, judged))


def can_teach(labels: Array) -> bool:
    return bool(np.bincount(labels, minlength=2).min() >= MIN_EXAMPLES)


def refit_rivals(dataset: Dataset, log_odds: Array, labels: Array, otherwise: Array) -> Array:
    """The second stage's weights for log-odds on a new scale, if there are enough examples."""
    pairs = np.flatnonzero(dataset.has_rivals & dataset.has_rivals_known)
    if not can_teach(labels[pairs]):
        return otherwise
    features = dataset.rival_features(log_odds, dataset.best_rivals(log_odds))
    return fit_rival_weights(features[pairs], labels[pairs])
