"""Feature augmentation, as a challenger to the Bayesian head where there are many answers.

The head reads the store's own fields, which no source has. So the store's other pairs, as the
sources' networks label them, play the part of the source.
"""

import numpy as np

from stream_er.kernels import Array
from stream_er.matching.classifier import CONSTANT
from stream_er.methods.examples import Scoring, can_teach, draw_examples, entity_labels
from stream_er.training.answers import Learner
from stream_er.training.dataset import Dataset

ALGORITHM = "feature augmentation"
MIN_ANSWERS = 50
_MIN_OF_A_CLASS = _FOLDS = 5
_SOURCE_PAIRS = 500  # of each class
_REGULARISATION = 0.1  # scikit-learn's `C`


def challenge(learner: Learner, transferred: Scoring) -> Scoring | None:
    """Feature augmentation's scoring, if it predicts unseen answers clearly better than `learner`.

    Clearly is by two standard errors of the log loss, in a cross-validation.
    """
    dataset = learner.dataset
    judged, labels = dataset.judged, dataset.labels[dataset.judged]
    if len(judged) < MIN_ANSWERS or np.bincount(labels, minlength=2).min() < _MIN_OF_A_CLASS:
        return None
    classifier, rival_weights = transferred
    inputs = classifier.head_inputs(dataset.compared)
    guesses = entity_labels(dataset, inputs @ classifier.head, rival_weights)
    source = _source_pairs(dataset, guesses)
    if not can_teach(guesses[source]):
        return None

    def fit(pairs: Array) -> Array:
        return _fit_head(inputs[source], guesses[source], inputs[pairs], dataset.labels[pairs])

    shuffled = np.random.default_rng(0).permutation(judged)
    by_class, gains = shuffled[np.argsort(dataset.labels[shuffled], kind="stable")], []
    for fold in range(_FOLDS):
        held = by_class[fold::_FOLDS]
        taught, signs = np.setdiff1d(judged, held), 2 * dataset.labels[held] - 1
        theirs = learner.fit(taught, dataset.labels[taught]).scores[held]
        ours = dataset.scores(inputs @ fit(taught), rival_weights)[held]
        gains += list(np.logaddexp(0, -signs * theirs) - np.logaddexp(0, -signs * ours))
    if np.mean(gains) <= 2 * np.std(gains, ddof=1) / np.sqrt(len(gains)):
        return None
    return Scoring(classifier.with_head(fit(judged)), rival_weights)


def _source_pairs(dataset: Dataset, guesses: Array) -> Array:
    shuffled = draw_examples(dataset, len(dataset))
    unjudged = shuffled[dataset.labels[shuffled] < 0]
    return np.concatenate([unjudged[guesses[unjudged] == side][:_SOURCE_PAIRS] for side in (0, 1)])


def _fit_head(source: Array, guesses: Array, answered: Array, labels: Array) -> Array:
    # scikit-learn takes a second to load, which a store with few answers is spared.
    from sklearn.linear_model import LogisticRegression

    from stream_er.transfer import FeatureAugmentation, Source

    varying = np.flatnonzero(np.ptp(np.vstack([source, answered]), axis=0))
    # Review picks pairs near the threshold, so their balance says nothing and is left alone.
    fitted = FeatureAugmentation(
        [Source("store", source[:, varying], guesses.astype(int))],
        LogisticRegression(C=_REGULARISATION, solver="newton-cholesky", tol=1e-3),
        distinct_ratio=None,
        balanced=False,
        source_ratio=None,
    ).fit(answered[:, varying], labels)
    head = np.zeros(source.shape[1])
    head[varying], head[CONSTANT] = fitted.coef_[0], fitted.intercept_[0]
    return head
