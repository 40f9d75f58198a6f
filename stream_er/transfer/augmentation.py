"""Algorithm 3: each feature is learned once for all data sets, and once more for each."""

import math

import numpy as np

from stream_er.kernels import Array
from stream_er.transfer.checks import TransferError
from stream_er.transfer.estimator import Lesson, TransferEstimator
from stream_er.transfer.imbalance import importance_sample, undersample
from stream_er.transfer.importance import importance_weights
from stream_er.transfer.pairs import Pairs
from stream_er.transfer.scaling import Scaling

# Each block ends in a constant, so that each data set has its own share of matches. It is large
# so that the penalty on its coefficient is small.
_CONSTANT = 3.0
SHARED_BLOCK, TARGET_BLOCK = 0, -1  # the sources' blocks lie between


def empty_blocks(vectors: Array, source_count: int) -> Array:
    """Zeros, by row, block and column."""
    return np.zeros((len(vectors), source_count + 2, vectors.shape[1] + 1))


def augment(vectors: Array, block: int, source_count: int) -> Array:
    """Equations 9 and 10: the vectors in the shared block and in their data set's own."""
    blocks = empty_blocks(vectors, source_count)
    for filled in (SHARED_BLOCK, block):
        blocks[:, filled, :-1], blocks[:, filled, -1] = vectors, _CONSTANT
    return blocks.reshape(len(vectors), blocks.shape[1] * blocks.shape[2])


class FeatureAugmentation(TransferEstimator):
    """Learns from the sources and the target's labelled pairs together.

    The target's unlabelled pairs, if any, help to choose which source pairs to keep.
    """

    def _lesson(self, target: Pairs, random: np.random.Generator) -> Lesson:
        sources, labelled = self._checked_sources(target), target.labelled
        if len(labelled) == 0:
            raise TransferError(
                f"{type(self).__name__} needs some labelled target pairs: pass their labels, or "
                "use InstanceWeighting, which needs none"
            )
        own = self._evened(labelled, random)
        kept = self._sampled(sources, target, random)
        parts = [*(self._weighed(source) for source in kept), own]
        scaling = Scaling.of(Pairs.pool(parts).vectors)
        self.source_count_ = len(sources)
        rows = [
            part.with_vectors(augment(scaling.apply(part.vectors), block, len(sources)))
            for block, part in enumerate(parts, start=1)
        ]
        return Lesson(scaling, Pairs.pool(rows), labelled.log_odds - own.log_odds)

    def _as_target(self, scaled: Array) -> Array:
        return augment(scaled, TARGET_BLOCK, self.source_count_)

    def _sampled(
        self, sources: list[Pairs], target: Pairs, random: np.random.Generator
    ) -> list[Pairs]:
        sources = [undersample(source, self.distinct_ratio, random) for source in sources]
        if self.source_ratio is None:
            return sources
        pooled, count = Pairs.pool(sources), math.ceil(self.source_ratio * len(target.labelled))
        if len(pooled) <= count:
            return sources
        importance = importance_weights(
            pooled.vectors,
            target.vectors,
            source_weights=pooled.weights,
            target_weights=target.weights,
        )
        chosen, _ = importance_sample(pooled.labels, importance, count, random)
        origin = np.repeat(np.arange(len(sources)), [len(source) for source in sources])[chosen]
        return [pooled.take(chosen[origin == index]) for index in range(len(sources))]
