"""The two baselines: the target's labels alone, and the sources' labels alone."""

import numpy as np

from stream_er.transfer.checks import TransferError
from stream_er.transfer.estimator import Lesson, TransferEstimator, plain_lesson
from stream_er.transfer.pairs import Pairs


class NoTransfer(TransferEstimator):
    """Learns from the target's labelled pairs, and ignores any sources."""

    def _lesson(self, target: Pairs, random: np.random.Generator) -> Lesson:
        labelled = target.labelled
        if not labelled.has_both_classes:
            raise TransferError(
                "NoTransfer needs a labelled match and a labelled distinct pair: label more, or "
                "use InstanceWeighting, which needs no target labels"
            )
        return plain_lesson(self._evened(labelled, random), labelled.log_odds)


class NaiveTransfer(TransferEstimator):
    """Learns from the pooled sources. Of the target it reads only the number of columns."""

    def _lesson(self, target: Pairs, random: np.random.Generator) -> Lesson:
        pooled = Pairs.pool(self._checked_sources(target))
        return plain_lesson(self._evened(pooled, random), pooled.log_odds)
