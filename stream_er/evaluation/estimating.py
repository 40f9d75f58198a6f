"""Precision and recall from a small stratified sample of labels (the transfer paper's Algorithm 7).

The estimate covers the pairs that were scored. A duplicate that blocking missed is outside it,
so the recall over all true pairs can be lower.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from stream_er.errors import InputError
from stream_er.evaluation.strata import stratify
from stream_er.kernels import Array

_DRAWS = 4000
_PRIOR_LABELS = 0.5  # of each answer (Jeffreys), for each side of the threshold


class Stratum(msgspec.Struct, frozen=True):
    predicted: bool
    size: int
    mean_score: float


class SamplePlan(msgspec.Struct, frozen=True):
    """The pairs to label. They are shuffled, so that stopping early still samples every stratum."""

    pairs: tuple[int, ...]  # positions in the scores
    pair_strata: tuple[int, ...]  # the stratum of each
    strata: tuple[Stratum, ...]
    seed: int


class Estimate(msgspec.Struct, frozen=True):
    """A value with its 95% interval. A ratio of nothing to nothing is 0, within 0 to 1."""

    value: float
    low: float
    high: float


class QualityEstimate(msgspec.Struct, frozen=True):
    precision: Estimate
    recall: Estimate
    f1: Estimate
    label_count: int


def plan_sample(scores: ArrayLike, predicted: ArrayLike, budget: int, seed: int = 0) -> SamplePlan:
    """Choose `budget` pairs, given each pair's probability and whether it was called a match."""
    chances, called = np.asarray(scores, np.float64), np.asarray(predicted, bool)
    if chances.ndim != 1 or chances.shape != called.shape:
        raise InputError("give one score and one prediction for each pair")
    if len(chances) == 0:
        raise InputError("there are no scored pairs to sample")
    if not ((chances >= 0) & (chances <= 1)).all():
        raise InputError("scores must be probabilities from 0 to 1, not log-odds")
    if budget < 2:
        raise InputError(f"a budget of {budget} is too small: allow at least 2 labels")
    random = np.random.default_rng(seed)
    strata, chosen = [], []
    for number, (pairs, count) in enumerate(stratify(chances, called, budget)):
        strata.append(Stratum(bool(called[pairs[0]]), len(pairs), float(chances[pairs].mean())))
        chosen += [(pair, number) for pair in random.choice(pairs, count, replace=False)]
    positions, numbers = random.permutation(np.array(chosen)).T.tolist()
    return SamplePlan(tuple(positions), tuple(numbers), tuple(strata), seed)


def estimate_quality(plan: SamplePlan, labels: Sequence[bool | None]) -> QualityEstimate:
    """`labels` answers `plan.pairs` in order: True for a match, and None for no answer.

    Unanswered pairs are taken to be like the answered ones of their stratum.
    """
    if len(labels) != len(plan.pairs) or any(label not in (0, 1, None) for label in labels):
        raise InputError(f"give True, False or None for each of the {len(plan.pairs)} pairs")
    answers = [(at, x) for at, x in zip(plan.pair_strata, labels, strict=True) if x is not None]
    if not answers:
        raise InputError("no sampled pair has a label yet")
    numbers, matched = np.array(answers, np.int64).T
    asked = np.bincount(numbers, minlength=len(plan.strata))
    found = np.bincount(numbers[matched == 1], minlength=len(plan.strata))
    sizes = np.array([stratum.size for stratum in plan.strata])
    predicted = np.array([stratum.predicted for stratum in plan.strata])
    guessed = np.array([stratum.mean_score for stratum in plan.strata])
    # Counts first, then ratios: a mean of the strata's own recalls would be biased.
    matches = sizes * np.where(asked > 0, found / np.maximum(asked, 1), guessed)
    draws = _plausible_matches(sizes, asked, found, predicted, np.random.default_rng(plan.seed))
    values, spreads = (_ratios(counts, sizes, predicted) for counts in (matches, draws))
    precision, recall, f1 = map(_with_interval, values, spreads)
    return QualityEstimate(precision, recall, f1, len(answers))


def _plausible_matches(
    sizes: Array, asked: Array, found: Array, predicted: Array, random: np.random.Generator
) -> Array:
    """Draws of each stratum's number of matches, from a beta-binomial posterior."""
    unseen, side = (sizes - asked) / np.maximum(asked, 1), predicted.astype(int)

    def with_prior(answers: Array) -> Array:
        # A whole prior for every stratum would invent errors. A side shares one for each answer,
        # mostly where that answer can hide: a label stands for many pairs, and gave the other.
        room = unseen * (1 - answers / np.maximum(asked, 1)) + 1e-9
        shares = np.where(asked > 0, room / np.bincount(side, room)[side], 1)
        return answers + _PRIOR_LABELS * shares

    rates = random.beta(with_prior(found), with_prior(asked - found), (_DRAWS, len(sizes)))
    return found + random.binomial(sizes - asked, rates)


def _ratios(matches: Array, sizes: Array, predicted: Array) -> tuple[Array, Array, Array]:
    right, real, claimed = matches @ predicted, matches.sum(axis=-1), sizes @ predicted
    with np.errstate(invalid="ignore"):
        return right / claimed, right / real, 2 * right / (claimed + real)


def _with_interval(value: Array, draws: Array) -> Estimate:
    if np.isnan(value):
        return Estimate(0.0, 0.0, 1.0)
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))
