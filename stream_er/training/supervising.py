"""Improving a self-trained scoring with people's labels, by how many there are."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from stream_er.kernels import Array
from stream_er.matching.provenance import Scenario
from stream_er.training.boosting import fit_trees
from stream_er.training.fitting import (
    HEAD_REGULARISATION,
    MIN_LABELS,
    Scoring,
    fit_rival_weights,
    rarer_count,
)
from stream_er.training.self_training import Learner
from stream_er.training.sources import coarse
from stream_er.transfer import (
    UNLABELLED,
    FeatureAugmentation,
    NoTransfer,
    SemiSupervisedAugmentation,
    Source,
)

ADEQUATE_LABELS = 200  # of the rarer class
_LABEL_WEIGHT = 10  # against a pair that the model labelled itself
_TRANSFER_SHARE = 0.3
_MATCHES_PER_LABEL = 30


def supervise(learner: Learner, scoring: Scoring, heeding: Array) -> tuple[Scoring, Scenario]:
    """Learn from the labels of the pairs `heeding`, which has `MIN_LABELS` of each class.

    The store's other pairs, as its entities label them, play the part of the source. One fit
    pools the two, and the scenario's transfer algorithm makes another; the head is their blend.
    With adequate labels, trees fitted to those alone get half of the say.
    """
    labels = learner.study.labels[heeding]
    if rarer_count(labels) >= ADEQUATE_LABELS:
        vectors = coarse(learner.study.vectors[heeding]).astype(np.float32)
        trees = fit_trees([Source("labels", vectors, labels, np.ones(len(labels)))])
        own_trees, share = replace(trees, leaves=trees.leaves / 2), 0.5
    else:
        own_trees, share = scoring.own_trees, 1.0
    together, space = learner.together(scoring, heeding), learner.space
    others = learner.examples[~np.isin(learner.examples, heeding)]
    pairs = np.append(others, heeding)
    weights, reach = pair_weights(learner, together, heeding), _reach(together, heeding)
    projected = space.project(learner.inputs[pairs])
    pooled = space.fit(projected, np.append(together[others], labels), weights[pairs])
    own = Source("store", projected[: len(others)], together[others].astype(int))
    scenario, estimator = _transfer(own, projected[len(others) :], labels)
    transferred = space.head(estimator.coef_[0], estimator.intercept_[0])
    head = share * (pooled + _TRANSFER_SHARE * reach * (transferred - pooled))
    scoring = scoring._replace(head=head, own_trees=own_trees)
    if learner.study.unique_sources.any():
        features, ranked = learner.rival_examples(scoring)
        if rarer_count(together[ranked][weights[ranked] > 0]) >= MIN_LABELS:
            rival_weights = fit_rival_weights(features, together[ranked], weights[ranked])
            scoring = scoring._replace(rival_weights=rival_weights)
    return scoring, scenario


def pair_weights(learner: Learner, together: Array, heeding: Array) -> Array:
    """Each pair's say in a fit that pools the labelled pairs with the store's own examples."""
    weights = np.zeros(len(together))
    weights[learner.examples] = 1
    weights[heeding] = max(1.0, _LABEL_WEIGHT * _reach(together, heeding))
    return weights


def _reach(together: Array, heeding: Array) -> float:
    """Review picks the oddest pairs. Among very many matches, a few say little of the rest."""
    return min(1.0, _MATCHES_PER_LABEL * len(heeding) / max(together.sum(), 1))


def _transfer(own: Source, vectors: Array, labels: Array) -> tuple[Scenario, Any]:
    linear = LogisticRegression(C=HEAD_REGULARISATION, solver="newton-cholesky", tol=1e-3)
    # Review picks pairs near the threshold, so their balance says nothing and is left alone.
    options: dict[str, Any] = {"distinct_ratio": None, "balanced": False, "source_ratio": None}
    if rarer_count(labels) >= ADEQUATE_LABELS:
        return "adequate, adequate", FeatureAugmentation(
            [own], linear.set_params(C=10 * HEAD_REGULARISATION), **options
        ).fit(vectors, labels)
    if rarer_count(own.labels) >= ADEQUATE_LABELS:
        return "adequate, limited", FeatureAugmentation([own], linear, **options).fit(
            vectors, labels
        )
    if rarer_count(own.labels) == 0:
        return "limited, limited", NoTransfer([], linear, **options).fit(vectors, labels)
    unlabelled = np.full(len(own.labels), UNLABELLED)
    return "limited, limited", SemiSupervisedAugmentation([own], linear, **options).fit(
        np.vstack([vectors, own.vectors]), np.append(labels, unlabelled)
    )
