"""Whether a new model may take the present one's place."""

from collections.abc import Sequence

import numpy as np

from stream_er.kernels import Array
from stream_er.matching import Model
from stream_er.matching.candidates import Candidates
from stream_er.matching.provenance import LabelCheck, Provenance
from stream_er.records import Record, Rules
from stream_er.settings.sections import ModelSettings
from stream_er.training.answers import Learner
from stream_er.training.logistic import fit_logistic, probability

MIN_FRESH_LABELS = 10  # fewer can show no difference
_FOLDS = 5
_FALSE_MATCH_COST = 2  # against a missed one
# Prior deviations of what labels add to the new log-odds: a constant, a multiple of those, and a
# multiple of the old ones.
_CORRECTIONS = np.array([1.0, 0.25, 0.25])
_SURE = 6  # log-odds, beyond which a score says no more
_DRAWS, _CLEARLY = 400, 0.95
_MAX_CHANGES = 5000


def objection(provenance: Provenance, settings: ModelSettings) -> str:
    """Why a trained model must wait for a person's approval. Empty if it may serve."""
    floor, assessment, check = settings.min_precision, provenance.assessment, provenance.check
    if check and check.is_worse:
        return "the labels show that its changes do more harm than good"
    if floor is not None and assessment and assessment.precision < floor:
        return (
            f"its expected precision of {assessment.precision:g} is under "
            f"model.min_precision, {floor:g}"
        )
    return "model.needs_approval is set" if settings.needs_approval else ""


def describe_check(check: LabelCheck) -> str:
    changes = [
        f"{verb} {count:,} (about {false:,} false)"
        for verb, count, false in (
            ("adds", check.added_links, check.added_false),
            ("drops", check.dropped_links, check.dropped_false),
        )
        if count
    ]
    outcome = " and ".join(changes) or "changes none"
    return f"checked on {check.label_count:,} unseen labels: of the sample's links it {outcome}"


def compare_on_labels(
    learner: Learner, current: Model, shuffled: Sequence[Record], rules: Rules, is_fresh: Array
) -> LabelCheck:
    """Estimate how many of the links that the new model adds and drops are false.

    Questions are the pairs of which the learner is least sure, so a count of errors on them says
    little of the store. Instead the fresh labels, each scored as if it had not been learned,
    calibrate the two models' scores, and those give the chance of each pair on which they differ.
    """
    dataset = learner.dataset
    fresh, seen = dataset.judged[is_fresh], dataset.judged[~is_fresh]
    truth, held_out = dataset.labels[fresh], np.zeros(len(fresh))
    random = np.random.default_rng(0)
    folds = random.permutation(len(fresh)) % _FOLDS
    for fold in range(_FOLDS):
        taught = np.append(seen, fresh[folds != fold])
        posterior = learner.fit(taught, dataset.labels[taught])
        held_out[folds == fold] = posterior.chances(fresh[folds == fold])

    filed = Candidates.filed(current.encoder, current.bands, rules, shuffled)
    log_odds = current.classifier.log_odds(filed.compare(dataset.rows, dataset.partners))
    old = dataset.scores(log_odds, current.rival_weights)
    posterior = learner.fit(dataset.judged, dataset.labels[dataset.judged])
    # A judged pair follows its judgement under either model.
    changed = np.flatnonzero(((posterior.scores >= 0) != (old >= 0)) & (dataset.labels < 0))
    weighed = random.permutation(changed)[:_MAX_CHANGES]
    chances = _calibrated(
        _inputs(held_out, old[fresh]), truth, _inputs(posterior.chances(weighed), old[weighed])
    )
    is_added, scale = old[weighed] < 0, len(changed) / max(len(weighed), 1)
    link_costs = np.where(random.random(chances.shape) < chances, -1, _FALSE_MATCH_COST)
    costs = link_costs @ np.where(is_added, 1, -1)
    false, added = (1 - chances.mean(axis=0)) * scale, int((old[changed] < 0).sum())
    return LabelCheck(
        label_count=len(fresh),
        errors=int(((held_out >= 0.5) != truth).sum()),
        predecessor_errors=int(((old[fresh] >= 0) != truth).sum()),
        added_links=added,
        added_false=min(added, round(false[is_added].sum())),
        dropped_links=len(changed) - added,
        dropped_false=min(len(changed) - added, round(false[~is_added].sum())),
        is_worse=bool((costs > 0).mean() >= _CLEARLY),
        predecessor=current.version,
    )


def _inputs(new_chances: Array, old_log_odds: Array) -> Array:
    chances = new_chances.astype(float).clip(1e-9, 1 - 1e-9)
    new = np.log(chances / (1 - chances))
    return np.column_stack([np.ones(len(new)), new, old_log_odds]).clip(-_SURE, _SURE)


def _calibrated(labelled: Array, truth: Array, others: Array) -> Array:
    """Chances of the other pairs, by draw from the posterior of the correction and by pair."""
    penalties = _CORRECTIONS**-2.0
    mean = fit_logistic(labelled, truth, None, penalties, labelled[:, 1])
    fitted = probability(labelled[:, 1] + labelled @ mean)
    curvature = (labelled.T * fitted * (1 - fitted)) @ labelled + np.diag(penalties)
    draws = np.random.default_rng(1).multivariate_normal(mean, np.linalg.inv(curvature), _DRAWS)
    return probability(others[:, 1] + draws @ others.T)
