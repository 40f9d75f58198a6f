"""The fits that the starter and each adaptation share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from stream_er.comparison.vector import SHARED_FEATURES
from stream_er.entities.resolver import Resolver
from stream_er.entities.rivals import all_rival_features
from stream_er.kernels import Array
from stream_er.models.classifier import CONSTANT, HEAD_LENGTH, VECTOR_LENGTH, VERDICT, Classifier
from stream_er.models.ensemble import Ensemble
from stream_er.models.trees import Trees
from stream_er.transfer import Source

HEAD_REGULARISATION = 0.03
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


def fit_trees(sources: Sequence[Source]) -> Trees:
    """Monotone trees: more alike never scores lower, which holds in data that they never saw."""
    vectors, labels, weights = (
        np.concatenate([getattr(source, part) for source in sources])
        for part in ("vectors", "labels", "weights")
    )
    # After the shared features, if they are there, come each field's similarity and rarity.
    directions = [*SHARED_FEATURES.values(), *[0] * VECTOR_LENGTH][: vectors.shape[1]]
    booster = HistGradientBoostingClassifier(
        max_depth=4,
        max_iter=150,
        max_features=0.3,
        min_samples_leaf=min(50, 5 + len(labels) // 500),
        l2_regularization=min(10, len(labels) / 5000),
        monotonic_cst=directions,
        early_stopping=False,
        random_state=0,
    )
    with threadpool_limits(1):  # its threads spin against each other on a busy machine
        return Trees.from_sklearn(booster.fit(vectors, labels, weights))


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
        learner = LogisticRegression(C=strength, solver="newton-cholesky", tol=1e-3)
        learner.fit(projected, labels, weights)
        return self.head(learner.coef_[0], learner.intercept_[0])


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
    learner = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    return learner.fit(features.astype(float), labels, weights).coef_[0]
