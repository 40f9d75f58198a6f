"""Fitting boosted trees."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from stream_er.matching.classifier import VECTOR_LENGTH
from stream_er.matching.comparison.vector import SHARED_FEATURES
from stream_er.matching.trees import Trees
from stream_er.transfer import Source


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
