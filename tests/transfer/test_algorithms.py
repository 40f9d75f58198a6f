"""What each algorithm does that the others do not."""

import numpy as np
import pytest

from stream_er.transfer import (
    UNLABELLED,
    FeatureAugmentation,
    InstanceWeighting,
    NaiveTransfer,
    NoTransfer,
    SemiSupervisedAugmentation,
    Source,
    TransferError,
    importance_weights,
)
from stream_er.transfer.augmentation import augment
from stream_er.transfer.imbalance import balance, importance_sample, undersample
from stream_er.transfer.pairs import Pairs
from stream_er.transfer.semi_supervised import disagreement
from tests.transfer.pair_sets import COEFFICIENTS, draw, partly_labelled, source

OTHER_RULE = np.array([0.0, 1.5, 2.5, 0.0])


def test_importance_is_the_ratio_of_the_densities():
    random = np.random.default_rng(0)
    ours, theirs = random.normal(size=(8000, 1)), random.normal(0.5, size=(2000, 1))
    weights = importance_weights(ours, theirs)
    assert weights.mean() == pytest.approx(1)
    assert np.allclose(weights, np.exp(0.5 * ours[:, 0] - 0.125), rtol=0.2)


def test_importance_stays_bounded_when_the_sets_do_not_overlap():
    weights = importance_weights(draw(500, 0)[0], draw(500, 1, shift=50)[0])
    assert 0 < weights.min() < weights.max() <= 400 * weights.min()


def test_instance_weighting_learns_the_rule_of_the_targets_region():
    def labels(vectors):
        return ((vectors[:, 1] > 0) == (vectors[:, 0] > 0.5)).astype(int)

    random = np.random.default_rng(0)
    ours, theirs = random.normal(size=(3000, 2)), random.normal((1.5, 0), (0.4, 1), (500, 2))
    sources = [Source("everywhere", ours, labels(ours))]
    assert InstanceWeighting(sources).fit(theirs).score(theirs, labels(theirs)) > 0.85
    assert NaiveTransfer(sources).fit(theirs).score(theirs, labels(theirs)) < 0.5


def test_augmentation_has_a_shared_block_and_one_for_each_data_set():
    pair = np.array([[0.1, 0.9]])
    blocks = augment(pair, 2, source_count=2).reshape(4, 3)[:, :2]
    assert blocks.tolist() == [[0.1, 0.9], [0, 0], [0.1, 0.9], [0, 0]]
    blocks = disagreement(pair, 1, source_count=2).reshape(4, 3)
    assert blocks.tolist() == [[0, 0, 0], [0.1, 0.9, 0], [0, 0, 0], [-0.1, -0.9, 0]]


def test_augmentation_borrows_from_a_similar_source():
    wide = {"coefficients": np.append(COEFFICIENTS, np.zeros(26)), "intercept": -2}
    sources, unseen = [source("alike", 2000, 0, **wide)], draw(3000, 1, **wide)
    targets = [draw(30, seed, **wide) for seed in range(2, 8)]
    with_source, alone = (
        np.mean([kind(sources).fit(*target).score(*unseen) for target in targets])
        for kind in (FeatureAugmentation, NoTransfer)
    )
    assert with_source > alone + 0.03


def test_augmentation_overrules_a_source_with_another_rule():
    sources = [source("unlike", 3000, 0, coefficients=OTHER_RULE)]
    coefficients = FeatureAugmentation(sources).fit(*draw(1000, 1)).coef_[0]
    assert np.allclose(coefficients, COEFFICIENTS, atol=0.7)


def test_augmentation_accepts_a_target_with_one_class():
    vectors, labels = draw(200, 1)
    model = FeatureAugmentation([source("alike", 1000, 0)])
    assert model.fit(vectors[labels == 0], labels[labels == 0]).coef_[0, 0] > 0


def test_agreement_ties_every_source_to_the_target():
    sources = [source("first", 500, 0, coefficients=OTHER_RULE), source("last", 500, 1)]

    def gaps(agreement):
        model = SemiSupervisedAugmentation(sources, agreement=agreement)
        learner = model.fit(*partly_labelled(1000, 100, 2)).fitted_.learner
        _, first, last, target = learner.coef_.reshape(4, -1)[:, :-1]
        return np.linalg.norm([first - target, last - target], axis=1)

    assert (gaps(100) < 0.1 * gaps(0.001)).all()


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (NoTransfer, np.zeros(50), "use InstanceWeighting"),
        (FeatureAugmentation, None, "use InstanceWeighting"),
        (SemiSupervisedAugmentation, np.arange(50) % 2, f"the label {UNLABELLED}"),
        (lambda sources: SemiSupervisedAugmentation(sources, "forest"), None, "linear learner"),
        (lambda sources: SemiSupervisedAugmentation(sources, agreement=0), None, "above 0"),
    ],
)
def test_the_wrong_scenario_names_the_right_one(model, labels, message):
    with pytest.raises(TransferError, match=message):
        model([source("any", 200, 0)]).fit(draw(50, 1)[0], labels)


def test_only_naive_transfer_does_without_the_targets_vectors():
    sources, none = [source("any", 200, 0)], np.zeros((0, 4))
    assert NaiveTransfer(sources).fit(none).coef_[0, 0] > 0
    with pytest.raises(TransferError, match="use NaiveTransfer"):
        InstanceWeighting(sources).fit(none)


def test_sampling_keeps_every_match_and_balancing_evens_the_rest():
    pairs = Pairs(np.zeros((1000, 1)), (np.arange(1000) < 50).astype(int), np.ones(1000))
    sampled = undersample(pairs, 3, np.random.default_rng(0))
    assert np.bincount(sampled.labels).tolist() == [150, 50]
    assert np.allclose(np.bincount(sampled.labels, balance(sampled).weights), [100, 100])


@pytest.mark.parametrize("kind", [InstanceWeighting, FeatureAugmentation])
def test_at_most_ten_source_pairs_are_kept_for_each_target_pair(kind):
    def rows_learned(**options):
        model = kind([source("large", 2000, 0)], "tree", distinct_ratio=None, **options)
        return model.fit(*draw(20, 1)).fitted_.learner.tree_.n_node_samples[0]

    own = 20 if kind is FeatureAugmentation else 0
    assert rows_learned() == 200 + own
    assert rows_learned(source_ratio=None) == 2000 + own


def test_an_importance_sample_stands_for_the_whole():
    random = np.random.default_rng(0)
    labels, importance = np.arange(400) % 2, np.linspace(0.1, 5, 400)
    totals = np.zeros(400)
    for _ in range(500):
        rows, stands_for = importance_sample(labels, importance, 100, random)
        assert np.bincount(labels[rows]).tolist() == [50, 50]
        totals[rows] += stands_for / 500
    assert np.allclose(totals.reshape(4, -1).sum(1), importance.reshape(4, -1).sum(1), rtol=0.05)
