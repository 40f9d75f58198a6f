"""The Fellegi-Sunter model, fitted by expectation-maximisation.

`m` and `u` are how often a field reaches each similarity level among matches and among other
candidates. A level's weight is log(m / u), and a pair's log-odds are the sum of its weights and
the prior. That is linear in the head's inputs, so the fitted model is a head.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_er.kernels import Array
from stream_er.matching.classifier import (
    AGREEMENT,
    CONSTANT,
    FIELD_INPUTS,
    FIELDS,
    LEVELS,
    Classifier,
)
from stream_er.methods.examples import Scoring, can_teach, draw_examples
from stream_er.training.dataset import Dataset
from stream_er.training.logistic import probability
from stream_er.training.rivals import PLAIN_RIVAL_WEIGHTS

_SMOOTHING = 0.5
_ALIKE = 0.75  # where expectation-maximisation starts when it has no other guide
_ROUNDS = 20
# The share of its rarity that a value brings to the head at each level.
_SHARES = np.array([0, 0, 0.2, 0.55, 0.8, 1])
_RARITY_VARIANCE = 0.05


def fellegi_sunter(dataset: Dataset, classifier: Classifier, rival_weights: Array) -> Scoring:
    """That model alone, which takes nothing from the sources, if enough pairs seem alike."""
    compared = dataset.compared.take(draw_examples(dataset))
    seems_alike = compared.records["mean_similarity"] > _ALIKE
    if not can_teach(seems_alike):
        return Scoring(classifier, rival_weights)
    model = FellegiSunter.fit(classifier.head_inputs(compared), seems_alike, _ROUNDS)
    return Scoring(classifier.with_head(model.head), PLAIN_RIVAL_WEIGHTS)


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
        totals = (sides @ inputs[:, FIELDS:]).reshape(2, -1, FIELD_INPUTS).astype(float)
        counts = totals[:, :, :LEVELS] + _SMOOTHING
        m, u = counts / counts.sum(axis=2, keepdims=True)
        # Chance agreement falls on common values. Taking rarity to be normal in both classes,
        # its log-likelihood ratio is a line through the midpoint of their means.
        agreeing = totals[:, :, 2:LEVELS] @ _SHARES[2:]
        rarities = totals[:, :, AGREEMENT]
        means = (rarities + rarities.sum(0) / (agreeing.sum(0) + 1e-9)) / (agreeing + 1)
        slopes = np.maximum(means[0] - means[1], 0) / _RARITY_VARIANCE
        sizes = sides.sum(axis=1, dtype=float) + 1
        return cls(m, u, slopes, slopes * means.mean(axis=0), float(np.log(sizes[0] / sizes[1])))

    @classmethod
    def fit(cls, inputs: Array, matches: Array, rounds: int, anchor: Array | None = None) -> Self:
        """Start from `matches`. An `anchor` has log-odds that get an equal say in each round."""
        model = cls.count(inputs, matches)
        for _ in range(rounds):
            log_odds = inputs @ model.head
            model = cls.count(
                inputs, probability(log_odds if anchor is None else (log_odds + anchor) / 2)
            )
        return model

    @property
    def head(self) -> Array:
        head = np.zeros(FIELDS + len(self.m) * FIELD_INPUTS)
        head[CONSTANT] = self.prior
        fields = head[FIELDS:].reshape(-1, FIELD_INPUTS)
        fields[:, :LEVELS] = np.log(self.m / self.u) - np.outer(self.frequency_offsets, _SHARES)
        fields[:, AGREEMENT] = self.frequency_weights
        return head
