"""From labelled pairs to an ensemble: resample, train, select, shrink and calibrate."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stream_er.kernels import Array
from stream_er.methods.ensemble.machines import Machines, kernel_scales
from stream_er.methods.ensemble.resampling import RATIOS, find_ambiguous, resample
from stream_er.methods.ensemble.scoring import Ensemble
from stream_er.methods.ensemble.selection import select

_VALIDATION_EVERY = 4


class LabelledInputs(NamedTuple):
    inputs: Array
    similarities: Array  # of the two records as wholes
    labels: Array  # booleans
    weights: Array

    def split(self) -> tuple["LabelledInputs", "LabelledInputs"]:
        """Those to train on and those to validate on, each with its share of both classes."""
        shuffled = np.random.default_rng(0).permutation(len(self.labels))
        by_class = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        is_held = np.arange(len(by_class)) % _VALIDATION_EVERY == 0
        return self.only(by_class[~is_held]), self.only(by_class[is_held])

    def only(self, chosen: Array) -> "LabelledInputs":
        return LabelledInputs(*(part[chosen] for part in self))


def fit_ensemble(examples: LabelledInputs) -> Ensemble:
    """The examples must hold several of each class."""
    training, validation = examples.split()
    varying = np.flatnonzero(np.ptp(examples.inputs, axis=0))
    columns = np.union1d(varying, [0]).astype(np.uint32)  # never none
    scales = kernel_scales(training.inputs[:, columns])
    points, unseen = (part.inputs[:, columns] * scales for part in (training, validation))
    is_ambiguous = find_ambiguous(training.similarities, training.labels)
    dice = np.random.default_rng(0)
    samples = [resample(is_ambiguous, training.weights, ratio, dice) for ratio in RATIOS]
    machines = Machines.fit(points, training.labels, samples)
    weights = select(np.sign(machines.margins(unseen)), validation.labels, validation.weights)
    members, weights = machines.only(weights > 0).shrunk(points), weights[weights > 0]
    margins = members.margins(unseen)
    return Ensemble(
        columns,
        scales,
        np.ascontiguousarray(members.support.T),
        np.ascontiguousarray(members.coefficients),
        members.intercepts,
        weights,
        _calibrate(np.sign(margins) @ weights, margins @ weights, validation),
    )


def _calibrate(votes: Array, margins: Array, validation: LabelledInputs) -> Array:
    """A logistic fit in which neither more votes nor more margin can lower a score."""
    labels, weights = validation.labels, validation.weights
    terms = np.column_stack([np.ones(len(votes)), votes, margins])
    # Platt's targets stop short of 0 and 1, so a vote with no errors gets finite log-odds.
    targets = np.where(labels, 1 - 1 / (labels.sum() + 2), 1 / ((~labels).sum() + 2))

    def loss(calibration: Array) -> tuple[float, Array]:
        log_odds = terms @ calibration
        losses = np.logaddexp(0, log_odds) - targets * log_odds
        return weights @ losses, (weights * (expit(log_odds) - targets)) @ terms

    return minimize(loss, np.zeros(3), jac=True, bounds=[(None, None), (0, None), (0, None)]).x
