"""What every estimator promises."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from stream_er.transfer import (
    LEARNERS,
    FeatureAugmentation,
    InstanceWeighting,
    NaiveTransfer,
    NoTransfer,
    SemiSupervisedAugmentation,
    Source,
    TransferError,
)
from tests.transfer.pair_sets import draw, partly_labelled, source

ANY_LEARNER = [NoTransfer, NaiveTransfer, InstanceWeighting, FeatureAugmentation]
ESTIMATORS = [*ANY_LEARNER, SemiSupervisedAugmentation]
LINEAR = ["logistic", "svm"]
SOURCES = [source("first", 1500, 1), source("second", 1000, 2, shift=0.2)]
VECTORS, LABELS = partly_labelled(1500, 700, 3)
TEST_VECTORS, TEST_LABELS = draw(3000, 4)

every_estimator = pytest.mark.parametrize("kind", ESTIMATORS)


@pytest.mark.parametrize(
    ("kind", "learner"),
    [(kind, learner) for kind in ANY_LEARNER for learner in LEARNERS]
    + [(SemiSupervisedAugmentation, learner) for learner in LINEAR]
    + [(InstanceWeighting, KNeighborsClassifier(15)), (FeatureAugmentation, SVC())],
)
def test_ranks_unseen_pairs_and_gives_consistent_outputs(kind, learner):
    model = kind(SOURCES, learner).fit(VECTORS, LABELS)
    log_odds, chances = model.decision_function(TEST_VECTORS), model.predict_proba(TEST_VECTORS)
    assert roc_auc_score(TEST_LABELS, log_odds) > 0.8
    assert np.allclose(chances.sum(axis=1), 1)
    assert np.allclose(np.log(chances[:, 1] / chances[:, 0]), log_odds)
    assert np.array_equal(model.predict(TEST_VECTORS), chances.argmax(axis=1))
    assert model.predict_proba(TEST_VECTORS[:0]).shape == (0, 2)


@every_estimator
@pytest.mark.parametrize("learner", LINEAR)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"balanced": False},
        {"distinct_ratio": None},
        {"distinct_ratio": None, "balanced": False, "source_ratio": None},
        {"source_ratio": 0.5},
    ],
)
def test_probabilities_keep_the_true_share_of_matches(kind, learner, options):
    model = kind(SOURCES, learner, **options).fit(VECTORS, LABELS)
    expected = model.predict_proba(TEST_VECTORS)[:, 1].mean()
    assert expected == pytest.approx(TEST_LABELS.mean(), abs=0.03)


@every_estimator
@pytest.mark.parametrize("learner", LINEAR)
def test_a_linear_model_travels_as_its_coefficients(kind, learner):
    model = kind(SOURCES, learner).fit(VECTORS, LABELS)
    assert model.coef_.shape == (1, 4)
    by_hand = TEST_VECTORS @ model.coef_[0] + model.intercept_[0]
    assert np.allclose(by_hand, model.decision_function(TEST_VECTORS))


def test_a_tree_has_no_coefficients():
    assert not hasattr(NoTransfer(learner="tree").fit(VECTORS, LABELS), "coef_")


@every_estimator
def test_a_clone_repeats_the_result_and_another_seed_does_not(kind):
    learner = "svm" if kind is SemiSupervisedAugmentation else "tree"
    model = kind(SOURCES, learner, seed=5)
    first, again, other = (
        each.fit(VECTORS, LABELS).decision_function(TEST_VECTORS)
        for each in (model, clone(model), clone(model).set_params(seed=6))
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@every_estimator
def test_rows_without_weight_have_no_effect(kind):
    noise, wrong = TEST_VECTORS[:300] * 5, 1 - TEST_LABELS[:300]
    weights = np.append(np.ones(len(VECTORS)), np.zeros(300))
    muted = Source("muted", noise, wrong, np.zeros(300))
    padded = Source(
        "first",
        np.vstack([SOURCES[0].vectors, muted.vectors]),
        np.append(SOURCES[0].labels, muted.labels),
        weights,
    )
    model = kind([padded, SOURCES[1]])
    model.fit(np.vstack([VECTORS, noise]), np.append(LABELS, wrong), sample_weight=weights)
    assert np.allclose(model.coef_, kind(SOURCES).fit(VECTORS, LABELS).coef_)


@every_estimator
def test_weights_set_the_share_of_matches(kind):
    heavy = [Source(s.name, s.vectors, s.labels, 1 + 4 * s.labels) for s in SOURCES]
    weights = np.where(LABELS == 1, 5, 1)
    plain, weighted = kind(SOURCES).fit(VECTORS, LABELS), kind(heavy).fit(VECTORS, LABELS, weights)
    assert weighted.predict(TEST_VECTORS).mean() > 1.4 * plain.predict(TEST_VECTORS).mean()


@every_estimator
def test_the_units_of_the_features_do_not_matter(kind):
    small = [Source(s.name, s.vectors / 1000 + 7, s.labels) for s in SOURCES]
    scores = kind(small).fit(VECTORS / 1000 + 7, LABELS).decision_function(TEST_VECTORS / 1000 + 7)
    expected = kind(SOURCES).fit(VECTORS, LABELS).decision_function(TEST_VECTORS)
    assert np.allclose(scores, expected, atol=0.05)


@pytest.mark.parametrize("kind", ANY_LEARNER)
def test_works_in_cross_validation(kind):
    scores = cross_val_score(kind(SOURCES), *draw(600, 5), cv=2, scoring="roc_auc")
    assert scores.min() > 0.9


@every_estimator
@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, (VECTORS[:, 0], LABELS), "one row a pair"),
        ({}, (VECTORS * np.nan, LABELS), "NaN"),
        ({}, ([["a"]], [1]), "array of numbers"),
        ({}, (VECTORS, LABELS[1:]), "one a vector"),
        ({}, (VECTORS, LABELS * 2), "1 for a match"),
        ({}, (VECTORS, LABELS, -np.ones(len(LABELS))), "at least 0"),
        ({"learner": "magic"}, (VECTORS, LABELS), "name one of logistic"),
        ({"distinct_ratio": 0}, (VECTORS, LABELS), "None to keep all"),
    ],
)
def test_bad_input_is_explained(kind, options, arguments, message):
    with pytest.raises(TransferError, match=message):
        kind(SOURCES, **options).fit(*arguments)


@pytest.mark.parametrize("kind", ESTIMATORS[1:])
@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([], "or use NoTransfer"),
        (SOURCES[0], "a list of Source"),
        ([Source("narrow", VECTORS[:9, :2], LABELS[:9])], "'narrow' have 2 columns, not 4"),
        ([Source("all", VECTORS[:9], np.ones(9))], "matches and distinct pairs"),
    ],
)
def test_bad_sources_are_explained(kind, sources, message):
    with pytest.raises(TransferError, match=message):
        kind(sources).fit(VECTORS, LABELS)


@every_estimator
def test_scoring_needs_a_fit_on_the_same_columns(kind):
    with pytest.raises(NotFittedError):
        kind(SOURCES).predict(VECTORS)
    with pytest.raises(TransferError, match="3 columns, not 4"):
        kind(SOURCES).fit(VECTORS, LABELS).predict(VECTORS[:, :3])


def test_matching_does_not_import_the_package():
    code = "import sys, stream_er.engine.engine; sys.exit('stream_er.transfer' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
