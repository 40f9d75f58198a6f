"""The five experiments. Each compares a method with what the paper says that it beats."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.paper.sets import PairSet
from benchmarks.paper.starters import starter_log_odds
from benchmarks.paper.trials import Trials, quality
from stream_er.kernels import Array
from stream_er.transfer import (
    LEARNERS,
    FeatureAugmentation,
    InstanceWeighting,
    NaiveTransfer,
    NoTransfer,
    SemiSupervisedAugmentation,
)

SIZES = (50, 200, 1000)  # labelled source pairs
LIMITED_SIZES = (20, 50, 200)
FEW_LABELS = 50  # the target's, when they are limited
ADEQUATE = SIZES[-1]
LINEAR = ("logistic", "svm")


class Outcome(NamedTuple):
    claim: str
    learner: str
    size: int
    case: str  # the sets involved
    method: Array  # as `quality` gives them
    baseline: Array


def baselines(trials: Trials) -> Iterator[Outcome]:
    for (source, target), learner, size in product(trials.within_domain, LEARNERS, SIZES):
        yield Outcome(
            "1. Naive transfer vs as many target labels",
            learner,
            size,
            f"{source.name} > {target.name}",
            trials.score(NaiveTransfer, learner, (source,), size, target, 0),
            _alone(trials, learner, target, size),
        )


def scenarios(trials: Trials) -> Iterator[Outcome]:
    for (source, target), learner in product(trials.within_domain, LEARNERS):
        case = f"{source.name} > {target.name}"
        for size in SIZES:
            given = (learner, (source,), size, target)
            naive = trials.score(NaiveTransfer, *given, 0)
            weighted = trials.score(InstanceWeighting, *given, 0)
            augmented = trials.score(FeatureAugmentation, *given, FEW_LABELS)
            alone = _alone(trials, learner, target, FEW_LABELS)
            for claim, method, baseline in (
                ("2a. Instance weighting vs naive", weighted, naive),
                ("2b. Augmentation vs no transfer", augmented, alone),
                ("2c. Augmentation vs the better baseline", augmented, np.maximum(alone, naive)),
            ):
                yield Outcome(claim, learner, size, case, method, baseline)
        for size in LIMITED_SIZES if learner in LINEAR else ():
            given = (learner, (source,), size, target)
            semi = trials.score(SemiSupervisedAugmentation, *given, size)
            augmented = trials.score(FeatureAugmentation, *given, size)
            naive = trials.score(NaiveTransfer, *given, 0)
            better = np.maximum(naive, _alone(trials, learner, target, size))
            for claim, baseline in (
                ("2d. Semi-supervised vs the better baseline", better),
                ("2e. Semi-supervised vs augmentation", augmented),
            ):
                yield Outcome(claim, learner, size, case, semi, baseline)


def several_sources(trials: Trials) -> Iterator[Outcome]:
    for target, learner, size in product(trials.sets, ("svm", "forest"), SIZES):
        sources = tuple(source for source, taught in trials.within_domain if taught is target)
        if len(sources) > 1:
            pooled, *single = (
                trials.score(InstanceWeighting, learner, chosen, size, target, 0)
                for chosen in (sources, *((source,) for source in sources))
            )
            for claim, baseline in (
                ("3a. Several sources vs the average one", np.mean(single, axis=0)),
                ("3b. Several sources vs the best one", np.max(single, axis=0)),
            ):
                yield Outcome(claim, learner, size, target.name, pooled, baseline)


def other_domains(trials: Trials) -> Iterator[Outcome]:
    for target, size in product(trials.sets, SIZES):
        within: list[Array] = []
        across: list[Array] = []
        for source in (source for source, taught in trials.pairings if taught is target):
            score = trials.score(NaiveTransfer, "logistic", (source,), size, target, 0)
            (within if source.domain == target.domain else across).append(score)
        if within and across:
            means = np.mean(across, axis=0), np.mean(within, axis=0)
            yield Outcome(
                "4a. Another domain vs the same one", "logistic", size, target.name, *means
            )


def many_other_domains(trials: Trials) -> Iterator[Outcome]:
    """Not in the paper: the product's starter, which exists only in the scalar space."""
    for source, target in trials.within_domain if trials.space == "scalars" else ():
        log_odds, held = starter_log_odds(target, trials.sets), target.held_out
        yield Outcome(
            "4b. Starter without the domain vs a source in it",
            "boosting",
            ADEQUATE,
            f"{source.name} > {target.name}",
            quality(target.labels[held], log_odds[held]),
            trials.score(NaiveTransfer, "boosting", (source,), ADEQUATE, target, 0),
        )


def negative_transfer(trials: Trials) -> Iterator[Outcome]:
    """Every source for every target, related or not."""
    for source, target in trials.pairings:
        given = ("logistic", (source,), ADEQUATE, target)
        where = ("logistic", ADEQUATE, f"{source.name} > {target.name}")
        yield Outcome(
            "5a. Any source: instance weighting vs naive",
            *where,
            trials.score(InstanceWeighting, *given, 0),
            trials.score(NaiveTransfer, *given, 0),
        )
        yield Outcome(
            "5b. Any source: augmentation vs no transfer",
            *where,
            trials.score(FeatureAugmentation, *given, FEW_LABELS),
            _alone(trials, "logistic", target, FEW_LABELS),
        )


def _alone(trials: Trials, learner: str, target: PairSet, labels: int) -> Array:
    return trials.score(NoTransfer, learner, (), 0, target, labels)


EXPERIMENTS = (
    baselines,
    scenarios,
    several_sources,
    other_domains,
    many_other_domains,
    negative_transfer,
)
