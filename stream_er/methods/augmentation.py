"""Feature augmentation, as a challenger to the Bayesian head where there are many answers.

The head reads the store's own fields, which no source has. So the store's other pairs, as the
sources' networks label them, play the part of the source.
"""

from dataclasses import replace

import numpy as np

from stream_er.kernels import Array
from stream_er.matching.classifier import CONSTANT, Classifier
from stream_er.methods.examples import can_teach, draw_examples, entity_labels
from stream_er.training.answers import Learner, Posterior
from stream_er.training.dataset import Dataset

ALGORITHM = "feature augmentation"
MIN_ANSWERS = 50
_FOLDS = 5
_SOURCE_PAIRS = 500  # of each class
_REGULARISATION = 0.1  # scikit-learn's `C`


class AugmentingLearner(Learner):
    """Feature augmentation has no posterior, so its doubts are those of the Bayesian head."""

    def __init__(self, dataset: Dataset, classifier: Classifier, rival_weights: Array) -> None:
        super().__init__(dataset, classifier, rival_weights)
        self._head_inputs = classifier.head_inputs(dataset.compared)
        guesses = entity_labels(dataset, self._head_inputs @ classifier.head, rival_weights)
        source = _source_pairs(dataset, guesses)
        self._source, self.source_labels = self._head_inputs[source], guesses[source]

    def fit(self, pairs: Array, labels: Array) -> Posterior:
        bayesian = super().fit(pairs, labels)
        if len(pairs) == 0 or not can_teach(self.source_labels):
            return bayesian
        return self.augment(bayesian, pairs, labels)

    def augment(self, bayesian: Posterior, pairs: Array, labels: Array) -> Posterior:
        head = _fit_head(self._source, self.source_labels, self._head_inputs[pairs], labels)
        weights = self._rival_weights
        scores = self.dataset.scores(self._head_inputs @ head, weights)
        return replace(bayesian, head=head, rival_weights=weights, prior=ALGORITHM, scores=scores)


def best_learner(dataset: Dataset, classifier: Classifier, rival_weights: Array) -> Learner:
    """The Bayesian head, unless feature augmentation predicts unseen answers clearly better.

    Clearly is by two standard errors of the log loss, in a cross-validation.
    """
    learner, judged = Learner(dataset, classifier, rival_weights), dataset.judged
    if len(judged) < MIN_ANSWERS or np.bincount(dataset.labels[judged], minlength=2).min() < _FOLDS:
        return learner
    if dataset.has_rivals.any():  # it fits pairs alone, and would miss what rivals say
        return learner
    challenger = AugmentingLearner(dataset, classifier, rival_weights)
    if not can_teach(challenger.source_labels):
        return learner
    shuffled = np.random.default_rng(0).permutation(judged)
    by_class, gains = shuffled[np.argsort(dataset.labels[shuffled], kind="stable")], []
    for fold in range(_FOLDS):
        held = by_class[fold::_FOLDS]
        taught, signs = np.setdiff1d(judged, held), 2 * dataset.labels[held] - 1
        bayesian = learner.fit(taught, dataset.labels[taught])
        augmented = challenger.augment(bayesian, taught, dataset.labels[taught])
        theirs, ours = (np.logaddexp(0, -signs * fit.scores[held]) for fit in (bayesian, augmented))
        gains += list(theirs - ours)
    is_better = np.mean(gains) > 2 * np.std(gains, ddof=1) / np.sqrt(len(gains))
    return challenger if is_better else learner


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
