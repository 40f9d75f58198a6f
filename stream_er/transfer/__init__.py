"""Classifiers for one data set's pairs that learn from other data sets' labels.

The algorithms are those of "Reuse and Adaptation for Entity Resolution through Transfer
Learning"; docs/reference/transfer.md has the departures. Only training imports this package.
"""

from stream_er.transfer.augmentation import FeatureAugmentation
from stream_er.transfer.baselines import NaiveTransfer, NoTransfer
from stream_er.transfer.checks import UNLABELLED, TransferError
from stream_er.transfer.estimator import TransferEstimator
from stream_er.transfer.importance import importance_weights
from stream_er.transfer.instance_weighting import InstanceWeighting
from stream_er.transfer.learners import LEARNERS
from stream_er.transfer.semi_supervised import SemiSupervisedAugmentation
from stream_er.transfer.separability import Relatedness, rank_sources, relatedness
from stream_er.transfer.source import Source

__all__ = [
    "LEARNERS",
    "UNLABELLED",
    "FeatureAugmentation",
    "InstanceWeighting",
    "NaiveTransfer",
    "NoTransfer",
    "Relatedness",
    "SemiSupervisedAugmentation",
    "Source",
    "TransferError",
    "TransferEstimator",
    "importance_weights",
    "rank_sources",
    "relatedness",
]
