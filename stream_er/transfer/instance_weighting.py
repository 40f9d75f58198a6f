"""Algorithm 2: no target labels, so source pairs count by how much they resemble the target's."""

import math

import numpy as np

from stream_er.transfer.checks import TransferError
from stream_er.transfer.estimator import Lesson, TransferEstimator, plain_lesson
from stream_er.transfer.imbalance import importance_sample, undersample
from stream_er.transfer.importance import importance_weights
from stream_er.transfer.pairs import Pairs


class InstanceWeighting(TransferEstimator):
    """Learns from the pooled sources, reweighted. It reads the target's vectors, not its labels."""

    def _lesson(self, target: Pairs, random: np.random.Generator) -> Lesson:
        pooled = Pairs.pool(self._checked_sources(target))
        if len(target) == 0:
            raise TransferError(
                "InstanceWeighting needs the target's vectors: pass some, or use NaiveTransfer"
            )
        # Before any sampling, which would itself make the sources look unlike the target.
        importance = importance_weights(
            pooled.vectors,
            target.vectors,
            source_weights=pooled.weights,
            target_weights=target.weights,
        )
        weighted = pooled.with_weights(pooled.weights * importance)
        rows = undersample(weighted, self.distinct_ratio, random)
        if self.source_ratio is not None:
            count = math.ceil(self.source_ratio * len(target))
            chosen, weights = importance_sample(rows.labels, rows.weights, count, random)
            rows = rows.take(chosen).with_weights(weights * rows.weights.mean() / weights.mean())
        return plain_lesson(self._weighed(rows), weighted.log_odds)
