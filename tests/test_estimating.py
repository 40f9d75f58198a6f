import msgspec
import numpy as np
import pytest

from stream_er.errors import InputError
from stream_er.evaluation.estimating import (
    Estimate,
    SamplePlan,
    Stratum,
    estimate_quality,
    plan_sample,
)
from stream_er.evaluation.strata import allocate


def population(count=6000, sureness=1.0, bias=0.0):
    """Scores, predictions and true labels, with about one match in eight."""
    random = np.random.default_rng(0)
    log_odds = random.normal(-5, 4, count)
    matched = random.logistic(size=count) < log_odds
    scores = 1 / (1 + np.exp(-sureness * (log_odds + bias)))
    return scores, scores > 0.5, matched


def truth(predicted, matched):
    right, claimed, real = (predicted & matched).sum(), predicted.sum(), matched.sum()
    return np.array([right / claimed, right / real, 2 * right / (claimed + real)])


def figures(found):
    """By figure: its value, low and high."""
    return np.array([msgspec.structs.astuple(e) for e in (found.precision, found.recall, found.f1)])


@pytest.mark.parametrize(
    ("options", "answered"),
    [({}, 200), ({}, 80), ({"sureness": 8, "bias": -3}, 200), ({"sureness": 0.2, "bias": 3}, 200)],
    ids=["calibrated", "stopped early", "too sure and strict", "too unsure and lax"],
)
def test_intervals_cover_the_truth_and_values_centre_on_it(options, answered):
    scores, predicted, matched = population(**options)
    runs = []
    for seed in range(120):
        plan = plan_sample(scores, predicted, 200, seed)
        labels = matched[list(plan.pairs[:answered])].tolist() + [None] * (200 - answered)
        runs.append(figures(estimate_quality(plan, labels)))
    values, lows, highs = np.moveaxis(np.array(runs), -1, 0)
    true = truth(predicted, matched)
    assert (((lows <= true) & (true <= highs)).mean(axis=0) >= 0.9).all()
    assert np.allclose(values.mean(axis=0), true, atol=0.03)


def test_intervals_are_narrower_than_a_simple_random_samples():
    scores, predicted, matched = population()
    plans = [plan_sample(scores, predicted, 200, seed) for seed in range(20)]
    runs = np.array([figures(estimate_quality(p, matched[list(p.pairs)].tolist())) for p in plans])
    true, trials = truth(predicted, matched)[:2], 200 * np.array([predicted, matched]).mean(axis=1)
    simple = 2 * 1.96 * np.sqrt(true * (1 - true) / trials)
    assert ((runs[:, :2, 2] - runs[:, :2, 1]).mean(axis=0) < simple).all()


@pytest.mark.parametrize("budget", [2, 3, 26, 200, 149, 150, 10_000])
def test_a_plan_spends_its_budget_on_distinct_pairs_from_every_stratum(budget):
    scores, predicted, _ = population(150 if budget != 200 else 6000)
    plan = plan_sample(scores, predicted, budget)
    assert len(set(plan.pairs)) == len(plan.pairs) == min(budget, len(scores))
    assert sum(stratum.size for stratum in plan.strata) == len(scores)
    assert set(plan.pair_strata) == set(range(len(plan.strata)))
    assert [plan.strata[n].predicted for n in plan.pair_strata] == [*predicted[list(plan.pairs)]]


def test_labelling_everything_gives_the_exact_figures():
    scores, predicted, matched = population(300)
    plan = plan_sample(scores, predicted, 300)
    found = estimate_quality(plan, matched[list(plan.pairs)].tolist())
    assert np.allclose(figures(found), truth(predicted, matched)[:, None])


def test_labels_follow_size_times_deviation_until_a_stratum_is_full():
    needs = np.array([1000 * 0.1, 100 * 0.5, 100 * 0.5])
    assert allocate(100, needs, np.array([1000, 100, 100])).tolist() == [50, 25, 25]
    assert allocate(100, needs, np.array([1000, 100, 10])).tolist() == [60, 30, 10]


def test_a_plan_is_repeatable_and_survives_json():
    scores, predicted, _ = population()
    plan = plan_sample(scores, predicted, 50, seed=7)
    assert plan == plan_sample(scores, predicted, 50, seed=7)
    assert plan.pairs != plan_sample(scores, predicted, 50, seed=8).pairs
    assert msgspec.json.decode(msgspec.json.encode(plan), type=SamplePlan) == plan


def test_a_side_with_no_answers_is_left_uncertain():
    scores, predicted, matched = population()
    plan = plan_sample(scores, predicted, 40)
    found = estimate_quality(plan, [None if predicted[p] else matched[p] for p in plan.pairs])
    assert found.precision.high - found.precision.low > 0.9
    assert found.label_count == (~predicted[list(plan.pairs)]).sum()


def test_a_stratum_that_gave_only_matches_may_still_hold_distinct_pairs():
    strata = (Stratum(True, 25, 0.9), Stratum(False, 200, 0.4), Stratum(False, 2000, 0.0))
    plan = SamplePlan(tuple(range(75)), (0,) * 25 + (1,) * 25 + (2,) * 25, strata, seed=0)
    recall = estimate_quality(plan, [True] * 50 + [False] * 25).recall
    assert recall.value == pytest.approx(25 / 225)
    assert recall.high > 25 / 223


def test_a_ratio_of_nothing_is_unknown():
    plan = plan_sample(np.zeros(500), np.zeros(500, bool), 50)
    found = estimate_quality(plan, [False] * 50)
    assert found.precision == found.recall == found.f1 == Estimate(0, 0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [], 10), "no scored pairs"),
        (([0.5], [True, False], 10), "one score and one prediction"),
        (([3.2], [True], 10), "not log-odds"),
        (([np.nan], [True], 10), "probabilities"),
        (([0.5], [True], 1), "at least 2"),
    ],
)
def test_bad_scores_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        plan_sample(*arguments)


@pytest.mark.parametrize(
    ("labels", "message"),
    [([True], "each of the 2"), (["match", None], "True, False"), ([None, None], "no sampled")],
)
def test_bad_labels_are_explained(labels, message):
    with pytest.raises(InputError, match=message):
        estimate_quality(plan_sample([0.1, 0.9], [False, True], 2), labels)
