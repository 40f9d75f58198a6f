"""The Fellegi-Sunter model, fitted by expectation-maximisation.

`m` and `u` are how often a field reaches each similarity level among matches and among other
candidates. A level's weight is log(m / u), and a pair's log-odds are the sum of its weights and
the prior. That is linear in the head's inputs, so the fitted model is a head.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_er.encoding.encoder import OWN_FIELDS
from stream_er.kernels import Array
from stream_er.matching.classifier import (
    CONSTANT,
    FIELD_INPUTS,
    FIELDS,
    HEAD_LENGTH,
    LEVELS,
    RARITY,
    weigh,
)
from stream_er.training.logistic import probability

_SMOOTHING = 0.5


@dataclass(frozen=True)
class FellegiSunter:
    m: Array  # by field and level, among pairs in which both records have the field
    u: Array
    # By field: the weight for a unit of rarity, and what its levels then give back.
    frequency_weights: Array
    frequency_offsets: Array
    prior: float  # the log-odds of a match among candidates

    @classmethod
    def count(cls, inputs: Array, matches: Array) -> Self:
        """From each pair's probability of being a match."""
        sides = np.array([matches, 1 - matches], np.float32)
        totals = (sides @ inputs[:, FIELDS:]).reshape(2, OWN_FIELDS, FIELD_INPUTS).astype(float)
        counts = totals[:, :, :LEVELS] + _SMOOTHING
        m, u = counts / counts.sum(axis=2, keepdims=True)
        # Chance agreement falls on common values. Taking rarity to be normal in both classes,
        # its log-likelihood ratio is a line through the midpoint of their means.
        agreeing = totals[:, :, 2:LEVELS] @ _AGREEMENT[2:]
        means = (totals[:, :, RARITY] + totals[:, :, RARITY].sum(0) / (agreeing.sum(0) + 1e-9)) / (
            agreeing + 1
        )
        slopes = np.maximum(means[0] - means[1], 0) / _RARITY_VARIANCE
        sizes = sides.sum(axis=1, dtype=float) + 1
        return cls(m, u, slopes, slopes * means.mean(axis=0), float(np.log(sizes[0] / sizes[1])))

    @classmethod
    def fit(cls, inputs: Array, matches: Array, rounds: int, anchor: Array | None = None) -> Self:
        """Start from `matches`. An `anchor` has log-odds that get an equal say in each round."""
        model = cls.count(inputs, matches)
        for _ in range(rounds):
            log_odds = weigh(inputs, model.head)
            model = cls.count(
                inputs, probability(log_odds if anchor is None else (log_odds + anchor) / 2)
            )
        return model

    @property
    def head(self) -> Array:
        head = np.zeros(HEAD_LENGTH)
        head[CONSTANT] = self.prior
        fields = head[FIELDS:].reshape(OWN_FIELDS, FIELD_INPUTS)
        fields[:, :LEVELS] = np.log(self.m / self.u) - np.outer(self.frequency_offsets, _AGREEMENT)
        fields[:, RARITY] = self.frequency_weights
        return head


# The share of its rarity that a value brings to the head at each level.
_AGREEMENT = np.array([0, 0, 0.2, 0.55, 0.8, 1])
_RARITY_VARIANCE = 0.05
