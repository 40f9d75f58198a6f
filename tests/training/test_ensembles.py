import numpy as np
import pytest
from sklearn.svm import SVC

from stream_er.methods.ensemble.building import LabelledInputs, fit_ensemble
from stream_er.methods.ensemble.machines import Machines
from stream_er.methods.ensemble.resampling import find_ambiguous, resample
from stream_er.methods.ensemble.scoring import MAX_MEMBERS, MAX_SUPPORT, Ensemble
from stream_er.methods.ensemble.selection import select


def ring(count, seed, noise=0.2):
    """No line separates these classes."""
    dice = np.random.default_rng(seed)
    points = dice.normal(size=(count, 2)).astype(np.float32)
    radii = np.linalg.norm(points, axis=1)
    return LabelledInputs(points, -radii, radii + dice.normal(0, noise, count) < 1, np.ones(count))


@pytest.mark.parametrize("deviation", [0.15, 0.05])
def test_the_ambiguous_pairs_are_where_the_classes_overlap_or_part(deviation):
    labels = np.arange(20_000) % 2 == 0
    similarities = np.random.default_rng(0).normal(np.where(labels, 0.7, 0.3), deviation)
    ambiguous = similarities[find_ambiguous(similarities, labels)]
    assert (ambiguous.min(), ambiguous.max()) == pytest.approx((0.4, 0.6), abs=0.01)


@pytest.mark.parametrize("ratio", [0.4, 0.8])
def test_a_sample_has_the_ratio_of_ambiguous_pairs(ratio):
    dice, is_ambiguous = np.random.default_rng(0), np.arange(2000) < 100
    counts = resample(is_ambiguous, np.ones(2000), ratio, dice)
    assert counts[is_ambiguous].sum() / counts.sum() == pytest.approx(ratio, abs=0.03)
    for all_alike in (np.zeros(50, bool), np.ones(50, bool)):
        assert resample(all_alike, np.ones(50), ratio, dice).sum() == 50


def votes_with_errors(rates, count=4000):
    dice = np.random.default_rng(0)
    labels = dice.random(count) < 0.5
    is_wrong = dice.random((count, len(rates))) < rates
    return np.where(labels[:, None] != is_wrong, 1.0, -1.0), labels


@pytest.mark.parametrize("diversity", [0, 0.7])
def test_the_weights_minimise_squared_error_less_diversity(diversity):
    votes, labels = votes_with_errors([0.05, 0.1, 0.2, 0.6])

    def objective(weights):
        vote = votes @ weights
        spread = (votes - vote[:, None]) ** 2 @ weights
        return np.mean((vote - (2 * labels - 1)) ** 2 - diversity * spread) / 4

    found = select(votes, labels, np.ones(len(labels)), diversity)
    assert found.min() >= 0 and found.sum() == pytest.approx(1)
    nearby = 0.9 * found + 0.1 * np.random.default_rng(1).dirichlet(np.ones(4) / 3, 300)
    assert objective(found) <= min(map(objective, nearby)) + 1e-6


def test_selection_keeps_few_members_and_diversity_gives_bad_ones_no_majority():
    votes, labels = votes_with_errors([0.05] * 15 + [0.9] * 6)
    weights = select(votes, labels, np.ones(len(labels)))
    assert np.count_nonzero(weights) == MAX_MEMBERS and weights[15:].sum() < 0.25
    assert select(votes, labels, np.ones(len(labels)), diversity=0)[15:].sum() < 0.01


def test_the_kernel_votes_as_scikit_learn_does():
    points, _, labels, _ = ring(300, 0)
    samples = np.random.default_rng(0).poisson(1, (3, 300))
    fitted, weights = Machines.fit(points, labels, samples), np.array([0.5, 0.3, 0.2])
    arrays = np.ascontiguousarray(fitted.support.T), np.ascontiguousarray(fitted.coefficients)
    ensemble = Ensemble(np.arange(2), np.ones(2), *arrays, fitted.intercepts, weights, np.zeros(3))
    margins = np.array(
        [
            SVC(gamma=1).fit(points[n > 0], labels[n > 0], n[n > 0]).decision_function(points)
            for n in samples
        ]
    )
    expected = [weights @ np.sign(margins), weights @ margins]
    assert np.allclose(ensemble.tally(points), expected, atol=1e-4)


@pytest.mark.parametrize("count", [1, 2])
def test_shrinking_caps_the_support_vectors_and_keeps_the_margins(count):
    points, _, labels, weights = ring(1200, 0, noise=0.5)
    whole = Machines.fit(points, labels, [weights] * count)
    shrunk, unseen = whole.shrunk(points), ring(500, 1).inputs
    assert len(shrunk.support) == MAX_SUPPORT < len(whole.support)
    assert shrunk.coefficients.shape == (count, MAX_SUPPORT) and shrunk.intercepts.shape == (count,)
    assert np.abs(shrunk.margins(unseen) - whole.margins(unseen)).mean() < 0.02


def test_the_log_odds_are_calibrated_on_a_curved_boundary():
    unseen = ring(5000, 1)
    log_odds = fit_ensemble(ring(1200, 0)).log_odds(unseen.inputs)
    assert np.mean((log_odds > 0) == unseen.labels) > 0.88
    for low, high in ((-3, -1), (1, 3)):
        chosen = (low < log_odds) & (log_odds < high)
        expected = np.mean(1 / (1 + np.exp(-log_odds[chosen])))
        assert unseen.labels[chosen].mean() == pytest.approx(expected, abs=0.1)


def test_pairs_that_are_all_alike_get_their_share_of_matches():
    inputs, labels = np.zeros((200, 3), np.float32), np.arange(200) < 40
    ensemble = fit_ensemble(LabelledInputs(inputs, np.zeros(200), labels, np.ones(200)))
    assert ensemble.log_odds(inputs[:1]) == pytest.approx(np.log(0.2 / 0.8), abs=0.3)
