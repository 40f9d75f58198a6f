"""The classifiers that the estimators train, and reading any of them as log-odds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from stream_er.kernels import Array
from stream_er.transfer.checks import TransferError
from stream_er.transfer.pairs import Pairs

# Leaves hold several pairs, since a pure leaf's probability cannot be corrected for sampling.
LEARNERS: dict[str, Callable[[], Any]] = {
    "logistic": lambda: LogisticRegression(max_iter=1000),
    "svm": lambda: LinearSVC(C=0.1, dual=False),
    "tree": lambda: DecisionTreeClassifier(max_depth=8, min_samples_leaf=3),
    "forest": lambda: RandomForestClassifier(n_estimators=50, min_samples_leaf=2),
    "boosting": lambda: HistGradientBoostingClassifier(
        max_depth=4, min_samples_leaf=5, l2_regularization=1.0, early_stopping=False
    ),
}
_LEAST_PROBABILITY = 1e-6


def new_learner(learner: Any, seed: int) -> Any:
    """An unfitted classifier, from a name or a prototype. It gets the seed if it has none."""
    if isinstance(learner, str) and learner in LEARNERS:
        made = LEARNERS[learner]()
    elif isinstance(learner, BaseEstimator) and is_classifier(learner):
        made = clone(learner)
    else:
        raise TransferError(
            f"unknown learner {learner!r}: name one of {', '.join(LEARNERS)}, or pass a "
            "scikit-learn classifier"
        )
    parameters = made.get_params()
    unseeded = [n for n in parameters if n.endswith("random_state") and parameters[n] is None]
    return made.set_params(**dict.fromkeys(unseeded, seed))


@dataclass(frozen=True)
class Fitted:
    """A trained classifier, with the line that turns its scores into log-odds."""

    learner: Any
    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def train(cls, learner: Any, rows: Pairs, calibration: Pairs, seed: int) -> Self:
        """`calibration` is the part of `rows` whose labels are real."""
        if has_fit_parameter(learner, "sample_weight"):
            learner.fit(rows.vectors, rows.labels, sample_weight=rows.weights)
        else:
            drawn = rows.take(_replicated(rows, seed))
            learner.fit(drawn.vectors, drawn.labels)
        if isinstance(learner, LogisticRegression) or _reads_probabilities(learner):
            return cls(learner)
        # A margin is not a probability (Platt scaling).
        margins = learner.decision_function(calibration.vectors)[:, None]
        line = LogisticRegression().fit(margins, calibration.labels, calibration.weights)
        return cls(learner, line.coef_.item(), line.intercept_.item())

    @property
    def is_linear(self) -> bool:
        return hasattr(self.learner, "coef_")

    def log_odds(self, vectors: Array) -> Array:
        if not _reads_probabilities(self.learner):
            return self.slope * self.learner.decision_function(vectors) + self.offset
        probabilities = np.maximum(self.learner.predict_proba(vectors), _LEAST_PROBABILITY)
        return np.log(probabilities[:, 1] / probabilities[:, 0])


def _reads_probabilities(learner: Any) -> bool:
    # A linear learner is read by its margin, so that its log-odds stay linear.
    return hasattr(learner, "predict_proba") and not hasattr(learner, "coef_")


def _replicated(rows: Pairs, seed: int) -> Array:
    """Rows repeated in proportion to their weights, for a learner that takes none."""
    ends = np.cumsum(rows.weights) * len(rows) / rows.weights.sum()
    start = np.random.default_rng(seed).random()
    return np.minimum(np.searchsorted(ends, start + np.arange(len(rows))), len(rows) - 1)
