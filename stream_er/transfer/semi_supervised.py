"""Algorithm 4: feature augmentation, with sources and target made to agree on unlabelled pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_er.kernels import Array
from stream_er.transfer.augmentation import TARGET_BLOCK, FeatureAugmentation, empty_blocks
from stream_er.transfer.checks import UNLABELLED, TransferError
from stream_er.transfer.estimator import Lesson
from stream_er.transfer.pairs import Pairs
from stream_er.transfer.source import Source

_MAX_ROWS = 2000  # for each label; they only stand for the target's covariance, so few will do


def disagreement(vectors: Array, block: int, source_count: int) -> Array:
    """Rows on which a linear model gives one source's score minus the target's (Equation 11).

    Their constants are zero: data sets may differ in their share of matches.
    """
    blocks = empty_blocks(vectors, source_count)
    blocks[:, block, :-1], blocks[:, TARGET_BLOCK, :-1] = vectors, -vectors
    return blocks.reshape(len(vectors), -1)


class SemiSupervisedAugmentation(FeatureAugmentation):
    """Each disagreement row is given both labels, so the loss is least where its score is zero.

    That holds only for a linear learner with no intercept. Together, those rows weigh
    `agreement` times as much as the target's labelled pairs.
    """

    def __init__(
        self,
        sources: Sequence[Source] = (),
        learner: Any = "logistic",
        *,
        distinct_ratio: float | None = 3,
        balanced: bool = True,
        source_ratio: float | None = 10,
        agreement: float = 1.0,
        seed: int = 0,
    ) -> None:
        super().__init__(
            sources,
            learner,
            distinct_ratio=distinct_ratio,
            balanced=balanced,
            source_ratio=source_ratio,
            seed=seed,
        )
        self.agreement = agreement

    def _new_learner(self) -> Any:
        learner = super()._new_learner()
        if "fit_intercept" not in learner.get_params():
            raise TransferError(
                "SemiSupervisedAugmentation needs a linear learner whose intercept can be turned "
                "off: use 'logistic' or 'svm', or FeatureAugmentation for other learners"
            )
        return learner.set_params(fit_intercept=False)

    def _lesson(self, target: Pairs, random: np.random.Generator) -> Lesson:
        if not 0 < self.agreement < np.inf:
            raise TransferError(f"agreement is {self.agreement}: make it above 0")
        lesson, unlabelled = super()._lesson(target, random), target.unlabelled
        if len(unlabelled) == 0:
            raise TransferError(
                "SemiSupervisedAugmentation needs unlabelled target pairs: add some with the "
                f"label {UNLABELLED}, or use FeatureAugmentation"
            )
        sources = self.source_count_
        sample = unlabelled.take(random.permutation(len(unlabelled))[: _MAX_ROWS // sources + 1])
        vectors = lesson.scaling.apply(sample.vectors)
        total = self.agreement * target.labelled.weights.sum()
        weights = sample.weights * total / (2 * sources * sample.weights.sum())
        constraints = [
            Pairs(disagreement(vectors, block, sources), np.full(len(sample), label), weights)
            for block in range(1, sources + 1)
            for label in (0, 1)
        ]
        return lesson._replace(constraints=Pairs.pool(constraints))
