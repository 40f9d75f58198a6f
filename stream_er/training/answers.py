"""Learning from people's answers: a Bayesian logistic regression around the networks' verdict.

The answers alone are the data, and the verdict is the prior, so twenty of them can overturn it.
How far to trust it is itself in doubt: each prior below is fitted, and counts by its evidence,
which is the probability that it gave to the answers. So a few answers leave a sound model alone.
The same goes for how often answers are wrong, so that a careless reviewer does not discredit it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_er.entities.rivals import (
    AHEAD,
    BEHIND,
    CLEAR_MARGIN,
    CLOSE,
    CLOSE_MARGIN,
    NO_RIVAL,
    OWN_SCORE,
    RIVAL_FEATURES,
)
from stream_er.kernels import Array
from stream_er.matching.classifier import (
    CONSTANT,
    FIELD_INPUTS,
    FIELDS,
    LEVELS,
    RECORDS,
    SIMILARITY,
    VERDICT,
    Classifier,
)
from stream_er.training.dataset import Dataset
from stream_er.training.logistic import probability


class Prior(NamedTuple):
    name: str
    chance: float
    width: float  # scales the standard deviations below
    trust: float  # the mean weight of the verdict
    min_answers: int = 0  # fewer could all be slips


PRIORS = (
    Prior("transfer, with small corrections", 0.5, 0.25, 1.0),
    Prior("transfer, with the table's own weights", 0.45, 1.0, 1.0, min_answers=4),
    Prior("no transfer", 0.05, 1.5, 0.0, min_answers=15),
)
# Standard deviations of the changes to the head, and to the second stage's weights.
_CONSTANT, _VERDICT, _RECORDS, _FIELDS = 2.5, 0.4, 1.5, 3.0
_RIVALS = np.array([1.0, 0, 0.3, 0.3, 0.3, 0])
_WITH_RIVALS = 0.5  # scales the first four, since a change then also acts through the margins
_RIVAL_ROUNDS, _KINK_SHARPNESS = 3, 3
_SLIPS = {0.01: 0.8, 0.1: 0.2}  # shares of answers that are wrong, and the chance of each
_BORDERLINE, _MIN_BORDERLINE = 4, 20  # log-odds and pairs, on which inputs are centred
_MAX_STEPS, _TRUSTING_STEPS = 40, 5


@dataclass(frozen=True)
class Posterior:
    head: Array
    rival_weights: Array
    prior: str  # the name of the one with most evidence
    scores: Array  # each pair's log-odds, after the second stage
    slopes: Array  # by pair: how its score moves with each coefficient
    covariance: Array  # of the coefficients

    def chances(self, pairs: Array) -> Array:
        """Probabilities that allow for what is still unknown (MacKay's approximation)."""
        slopes = self.slopes[pairs]
        variances = ((slopes @ self.covariance.astype(np.float32)) * slopes).sum(axis=1)
        return probability(self.scores[pairs] / np.sqrt(1 + np.pi * variances.clip(0) / 8))


class Learner:
    """Fits posteriors over one dataset, starting from a classifier that has seen no answer."""

    def __init__(self, dataset: Dataset, classifier: Classifier, rival_weights: Array) -> None:
        self.dataset, self._head, self._rival_weights = dataset, classifier.head, rival_weights
        inputs = classifier.head_inputs(dataset.compared)
        self._log_odds = (inputs @ self._head.astype(np.float32)).astype(float)
        self._basis, deviations = _basis(inputs, self._log_odds, self._head)
        self._inputs = inputs @ self._basis.astype(np.float32)
        self._has_rivals = bool(dataset.has_rivals.any())
        self._deviations = np.append(
            deviations * (_WITH_RIVALS if self._has_rivals else 1), _RIVALS * self._has_rivals
        )

    def fit(self, pairs: Array, labels: Array) -> Posterior:
        """With no pairs, that is the prior."""
        change, covariance, prior = (
            np.zeros(len(self._deviations)),
            np.diag(self._deviations**2),
            PRIORS[0],
        )
        scores, slopes = self._linearised(change)
        # Margins are differences of verdicts, so they cannot do without those.
        priors = [
            p for p in PRIORS if len(pairs) >= p.min_answers and (p.trust or not self._has_rivals)
        ]
        # A change to the head moves the margins too, so the second stage needs more rounds.
        for later in range((_RIVAL_ROUNDS if self._has_rivals else 1) * bool(len(pairs))):
            design = slopes[pairs].astype(float)
            offsets = scores[pairs] - design @ change
            fits = [
                self._fit_under(prior, slips, design, offsets, labels)
                for prior in priors
                for slips in _SLIPS
            ]
            evidence = np.array([fit.evidence for fit in fits])
            shares = np.exp(evidence - np.logaddexp.reduce(evidence))
            mean = shares @ np.array([fit.mean for fit in fits])
            spreads = [f.covariance + np.outer(f.mean - mean, f.mean - mean) for f in fits]
            covariance = np.tensordot(shares, spreads, 1)
            prior = priors[int(shares.reshape(len(priors), -1).sum(axis=1).argmax())]
            change = (change + mean) / 2 if later else mean  # or it may swing across a kink
            scores, slopes = self._linearised(change)
        head = self._head + self._basis @ change[:-RIVAL_FEATURES]
        return Posterior(head, self._rivals_after(change), prior.name, scores, slopes, covariance)

    def _rivals_after(self, change: Array) -> Array:
        """A better score or a wider margin must never count against a pair."""
        weights = self._rival_weights + change[-RIVAL_FEATURES:]
        weights[OWN_SCORE:-1] = weights[OWN_SCORE:-1].clip(0)
        return weights

    def _linearised(self, change: Array) -> tuple[Array, Array]:
        """Each pair's score under a change of the coefficients, and its slopes there."""
        dataset, inputs = self.dataset, self._inputs
        log_odds = self._log_odds + inputs @ change[:-RIVAL_FEATURES].astype(np.float32)
        rivals, weights = dataset.best_rivals(log_odds), self._rivals_after(change)
        features = dataset.rival_features(log_odds, rivals)
        if self._has_rivals:
            margins = log_odds - np.append(log_odds, NO_RIVAL)[rivals]
            by_margin = (_margin_slopes(margins, weights) * dataset.has_rivals).astype(np.float32)
            by_own = np.where(dataset.has_rivals, weights[OWN_SCORE], 1).astype(np.float32)
            by_rival = by_margin * (rivals >= 0)
            inputs = inputs * (by_own + by_margin)[:, None] - inputs[rivals] * by_rival[:, None]
        scores = np.where(dataset.has_rivals, features @ weights, log_odds)
        return scores, np.hstack([inputs, features], dtype=np.float32)

    def _fit_under(
        self, prior: Prior, slips: float, design: Array, offsets: Array, labels: Array
    ) -> "_Fit":
        mean, deviations = np.zeros(len(self._deviations)), self._deviations * prior.width
        mean[VERDICT] = prior.trust - 1
        fit = _laplace(design * deviations, offsets + design @ mean, 2.0 * labels - 1, slips)
        covariance = fit.covariance * np.outer(deviations, deviations)
        evidence = fit.evidence + np.log(prior.chance * _SLIPS[slips])
        return _Fit(mean + fit.mean * deviations, covariance, evidence)


def _margin_slopes(margins: Array, weights: Array) -> Array:
    """How the second stage's score moves with the margin, with its kinks rounded."""

    def past(bound: float) -> Array:
        return probability(_KINK_SHARPNESS * (margins - bound))

    return (
        weights[BEHIND] * (1 - past(0))
        + weights[CLOSE] * (past(-CLOSE_MARGIN) - past(CLOSE_MARGIN))
        + weights[AHEAD] * (past(0) - past(CLEAR_MARGIN))
    )


def _basis(inputs: Array, log_odds: Array, head: Array) -> tuple[Array, Array]:
    """The directions in which answers may move the head, as columns, and their prior deviations.

    They are the constant, the head as it is, each feature of the records, and each field's
    similarity and equality. The last two sorts are centred on the borderline pairs, so that
    learning one does not move the threshold.
    """
    doubt = np.abs(log_odds)
    limit = max(_BORDERLINE, np.sort(doubt)[:_MIN_BORDERLINE].max(initial=0))
    totals = inputs[doubt <= limit].sum(axis=0, dtype=float)
    unit = np.eye(len(head))
    directions = [unit[CONSTANT], head]
    for place in range(RECORDS, FIELDS):
        directions.append(unit[place] - unit[CONSTANT] * totals[place] / max(totals[CONSTANT], 1))
    for start in range(FIELDS, len(head), FIELD_INPUTS):
        present = unit[start : start + LEVELS].sum(axis=0)
        for place in (start + SIMILARITY, start + LEVELS - 1):
            directions.append(
                unit[place] - present * (totals[place] + 0.5) / (totals @ present + 1)
            )
    counts = 1, 1, FIELDS - RECORDS, len(directions) - FIELDS
    return np.array(directions).T, np.repeat([_CONSTANT, _VERDICT, _RECORDS, _FIELDS], counts)


class _Fit(NamedTuple):
    mean: Array
    covariance: Array
    evidence: float  # its logarithm


def _laplace(design: Array, offsets: Array, signs: Array, wrong: float) -> _Fit:
    """The posterior under a standard normal prior, by damped Newton steps.

    An answer that the rest make very unlikely is taken for a slip, and counts for less. That
    starts only after some steps, or every answer that contradicts the prior would be one.
    """
    point, identity = np.zeros(design.shape[1]), np.eye(design.shape[1])

    def losses(point: Array) -> Array:
        return np.logaddexp(0, -signs * (design @ point + offsets))

    for step in range(_MAX_STEPS):
        slips, before = wrong * min(1, step / _TRUSTING_STEPS), losses(point)
        right = np.exp(-before)
        trust = 1 - slips / (slips + (1 - 2 * slips) * right + 1e-300)
        slope = point - design.T @ (trust * (1 - right) * signs)
        curvature = identity + (design.T * (trust * right * (1 - right))) @ design
        move, loss = np.linalg.solve(curvature, slope), trust @ before + point @ point / 2
        while trust @ losses(moved := point - move) + moved @ moved / 2 > loss + 1e-9:
            move /= 2
        point = moved
        if step > _TRUSTING_STEPS and slope @ move < 1e-3:
            break
    likelihood = np.log(wrong + (1 - 2 * wrong) * np.exp(-losses(point))).sum()
    evidence = likelihood - point @ point / 2 - np.linalg.slogdet(curvature)[1] / 2
    return _Fit(point, np.linalg.inv(curvature), evidence)
