"""Instance weighting: the networks learn again, most from source pairs like the store's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stream_er.matching.classifier import Classifier
from stream_er.matching.comparison.features import as_matrix
from stream_er.methods.examples import draw_examples
from stream_er.training.dataset import Dataset
from stream_er.training.descent import Task
from stream_er.training.starter import fine_tune
from stream_er.transfer import importance_weights

_STEPS = 150
_TARGET_PAIRS = 3000


def reweight(dataset: Dataset, classifier: Classifier, tasks: Sequence[Task]) -> Classifier:
    """`tasks` are the sources' samples."""
    if len(dataset) == 0:
        return classifier
    networks = fine_tune(classifier.networks, weighted_tasks(dataset, tasks), _STEPS)
    return replace(classifier, networks=networks)


def weighted_tasks(dataset: Dataset, tasks: Sequence[Task]) -> list[Task]:
    """Pairs are told apart by their records' features, which every table has.

    The square root of a ratio keeps a few pairs from taking all the weight.
    """
    ratios = importance_weights(
        np.concatenate([as_matrix(task.compared.records) for task in tasks]),
        as_matrix(dataset.compared.records)[draw_examples(dataset, _TARGET_PAIRS)],
        source_weights=np.concatenate([task.weights for task in tasks]),
    )
    shares = np.split(np.sqrt(ratios), np.cumsum([len(task.labels) for task in tasks])[:-1])
    return [
        task._replace(weights=task.weights * share)
        for task, share in zip(tasks, shares, strict=True)
    ]
