"""What the five estimators share: parameters, checks, the imbalance practice and prediction."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from stream_er.kernels import Array
from stream_er.transfer.checks import TransferError, checked_vectors
from stream_er.transfer.imbalance import balance, undersample
from stream_er.transfer.learners import Fitted, new_learner
from stream_er.transfer.pairs import Pairs
from stream_er.transfer.scaling import Scaling
from stream_er.transfer.source import Source


class Lesson(NamedTuple):
    """What an algorithm gives its learner."""

    scaling: Scaling
    rows: Pairs  # scaled, and in the learner's own feature space
    correction: float  # the log-odds that sampling and balancing took away
    constraints: Pairs | None = None  # further rows, whose labels are only a device


class TransferEstimator(ClassifierMixin, BaseEstimator, ABC):
    """A classifier of a target's pairs.

    `learner` is a name in `LEARNERS` or a scikit-learn classifier. Training keeps at most
    `distinct_ratio` distinct pairs for each match and `source_ratio` source pairs for each target
    pair (None keeps all), and if `balanced` gives both classes the same weight. Predictions are
    corrected back to the share of matches before all that.
    """

    def __init__(
        self,
        sources: Sequence[Source] = (),
        learner: Any = "logistic",
        *,
        distinct_ratio: float | None = 3,
        balanced: bool = True,
        source_ratio: float | None = 10,
        seed: int = 0,
    ) -> None:
        self.sources = sources
        self.learner = learner
        self.distinct_ratio = distinct_ratio
        self.balanced = balanced
        self.source_ratio = source_ratio
        self.seed = seed

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """`X` holds the target's vectors, and `y` their labels: 1, 0 or `UNLABELLED`."""
        for name in ("distinct_ratio", "source_ratio"):
            if (ratio := getattr(self, name)) is not None and not 0 < ratio < np.inf:
                raise TransferError(f"{name} is {ratio}: make it above 0, or None to keep all")
        target, learner = Pairs.of_target(X, y, sample_weight), self._new_learner()
        lesson = self._lesson(target, np.random.default_rng(self.seed))
        rows = lesson.rows
        if lesson.constraints is not None:
            rows = Pairs.pool([rows, lesson.constraints])
        self.fitted_ = Fitted.train(learner, rows, lesson.rows, self.seed)
        self.scaling_, self.correction_ = lesson.scaling, lesson.correction
        self.classes_, self.n_features_in_ = np.array([0, 1]), target.vectors.shape[1]
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """The log-odds that each of the target's pairs is a match."""
        check_is_fitted(self)
        vectors = checked_vectors(X, "the pairs to score", self.n_features_in_)
        if len(vectors) == 0:
            return np.zeros(0)
        inputs = self._as_target(self.scaling_.apply(vectors))
        return self.fitted_.log_odds(inputs) + self.correction_

    def predict_proba(self, X: ArrayLike) -> Array:
        log_odds = self.decision_function(X)
        return np.exp(-np.logaddexp(0, np.column_stack([log_odds, -log_odds])))

    def predict(self, X: ArrayLike) -> Array:
        return (self.decision_function(X) > 0).astype(int)

    @property
    def coef_(self) -> Array:
        """For a linear learner, `X @ coef_[0] + intercept_[0]` is `decision_function(X)`."""
        # Reading the line off the predictions folds in scaling, augmentation and calibration.
        at_origin = self.intercept_
        return self.decision_function(np.eye(self.n_features_in_))[None] - at_origin

    @property
    def intercept_(self) -> Array:
        check_is_fitted(self)
        if not self.fitted_.is_linear:
            raise AttributeError("only a linear learner has coefficients: use 'logistic' or 'svm'")
        return self.decision_function(np.zeros((1, self.n_features_in_)))

    @abstractmethod
    def _lesson(self, target: Pairs, random: np.random.Generator) -> Lesson:
        """The algorithm itself."""

    def _as_target(self, scaled: Array) -> Array:
        return scaled

    def _new_learner(self) -> Any:
        return new_learner(self.learner, self.seed)

    def _checked_sources(self, target: Pairs) -> list[Pairs]:
        name, sources = type(self).__name__, self.sources
        if not isinstance(sources, Sequence) or not all(isinstance(s, Source) for s in sources):
            raise TransferError(f"{name} takes its sources as a list of Source objects")
        checked = [Pairs.of_source(source, target.vectors.shape[1]) for source in sources]
        if not checked or not Pairs.pool(checked).has_both_classes:
            raise TransferError(
                f"{name} needs matches and distinct pairs among its sources: pass "
                "sources=[Source(name, vectors, labels)], or use NoTransfer"
            )
        return checked

    def _evened(self, pairs: Pairs, random: np.random.Generator) -> Pairs:
        return self._weighed(undersample(pairs, self.distinct_ratio, random))

    def _weighed(self, pairs: Pairs) -> Pairs:
        return balance(pairs) if self.balanced else pairs


def plain_lesson(rows: Pairs, true_log_odds: float) -> Lesson:
    """A lesson in the original feature space."""
    scaling = Scaling.of(rows.vectors)
    scaled = rows.with_vectors(scaling.apply(rows.vectors))
    return Lesson(scaling, scaled, true_log_odds - rows.log_odds)
