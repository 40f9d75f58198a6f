"""The fits that the starter and each adaptation share."""

from typing import NamedTuple

import numpy as np

from stream_er.entities.resolver import Resolver
from stream_er.entities.rivals import all_rival_features
from stream_er.kernels import Array
from stream_er.matching.classifier import CONSTANT, HEAD_LENGTH, VERDICT, Classifier
from stream_er.matching.trees import Trees
from stream_er.methods.ensemble.scoring import Ensemble
from stream_er.training.logistic import fit_logistic

MIN_LABELS = 5  # of the rarer class; fewer act only as judgements
HEAD_REGULARISATION = 0.03
_INTERCEPT_PENALTY = 1e-6  # only so that a solution always exists
# The second stage with nothing to learn from: a beaten pair loses, and no more.
PLAIN_RIVAL_WEIGHTS = np.array([0.0, 1.0, 2.0, 1.0, 0.0, 0.0])


class Scoring(NamedTuple):
    """The parts of a model that adapt to a store's pairs."""

    head: Array
    rival_weights: Array
    doubt_penalty: float
    own_trees: Trees = Trees.empty()
    ensemble: Ensemble | None = None

    def classifier(self, trees: Trees) -> Classifier:
        return Classifier(trees, self.head, self.own_trees, self.doubt_penalty, self.ensemble)


def rarer_count(labels: Array) -> int:
    """How many labels the rarer class has."""
    return int(np.bincount(labels, minlength=2).min())


class HeadSpace:
    """The head's inputs that vary in a study, centred and scaled for a linear learner."""

    def __init__(self, inputs: Array) -> None:
        spread = inputs.std(axis=0)
        self._varying = np.union1d(np.flatnonzero(spread > 0), [VERDICT])  # never none
        self._centre = inputs.mean(axis=0)[self._varying]
        self._scale = spread[self._varying] + np.float32(0.05)  # rare inputs stay small

    def project(self, inputs: Array) -> Array:
        return (inputs[:, self._varying] - self._centre) / self._scale

    def head(self, coefficients: Array, intercept: float) -> Array:
        head = np.zeros(HEAD_LENGTH)
        head[self._varying] = coefficients / self._scale
        head[CONSTANT] = intercept - head[self._varying] @ self._centre
        return head

    def fit(self, projected: Array, labels: Array, weights: Array | None = None) -> Array:
        # Few pairs would be shrunk to no opinion at all by the penalty that suits many.
        strength = HEAD_REGULARISATION * max(1.0, 5000 / len(labels))
        inputs = np.column_stack([projected, np.ones(len(labels), projected.dtype)])
        penalties = np.append(np.full(projected.shape[1], 1 / strength), _INTERCEPT_PENALTY)
        fitted = fit_logistic(inputs, labels, weights, penalties)
        return self.head(fitted[:-1], fitted[-1])


def rival_examples(resolver: Resolver, rows: Array, partners: Array) -> tuple[Array, Array]:
    """The second stage's features where it applies, and the places of those pairs in a list.

    The list must be sorted, and each row must be later than its partner.
    """
    pairs, sources = resolver.graph.pairs, resolver.graph.rows["unique_source"]
    applies = (sources[pairs["earlier"]] > 0) | (sources[pairs["later"]] > 0)
    chosen = np.flatnonzero(applies & pairs["scored"] & ~pairs["conflict"])
    codes = pairs["later"][chosen].astype(np.int64) << 32 | pairs["earlier"][chosen]
    places = np.searchsorted(rows.astype(np.int64) << 32 | partners, codes)
    return all_rival_features(resolver.graph, chosen), places


def fit_rival_weights(features: Array, labels: Array, weights: Array | None = None) -> Array:
    return fit_logistic(features.astype(float), labels, weights, np.ones(features.shape[1]))
