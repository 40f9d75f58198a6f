"""The network's kernel against the arithmetic that trains it, and what its shape promises."""

import numpy as np
import pytest

from stream_er.matching import Model
from stream_er.matching.classifier import Classifier
from stream_er.matching.comparison.features import FIELD_FEATURES, RECORD_FEATURES, as_matrix
from stream_er.matching.network import SHAPES
from stream_er.training.descent import Batch, fit_network, gradients, new_network
from stream_er.training.sources import Library

PAIRS = np.arange(100)


@pytest.fixture(scope="module")
def task():
    """Its first pair has no field in common."""
    samples = Library.packaged().sources["generated-people"].samples
    whole = max(samples, key=lambda sample: len(sample.labels)).as_task()
    drawn = np.random.default_rng(0).choice(len(whole.labels), len(PAIRS))
    compared = whole.compared.take(drawn)
    first = compared.starts[1]
    compared = compared._replace(
        fields=compared.fields[first:],
        slots=compared.slots[first:],
        starts=(compared.starts - first).clip(0),
    )
    return whole._replace(
        compared=compared, labels=whole.labels[drawn], weights=np.ones(len(drawn))
    )


@pytest.fixture(scope="module", params=["shipped", "briefly trained"])
def network(request, task):
    if request.param == "shipped":
        return Model.starter().transfer[0]
    return fit_network(new_network(0), [task], steps=60, rate=0.01)


def batch_of(task):
    """In double precision, which finite differences need."""
    compared, profile = task.compared, task.profile
    roles, fields, records, tables = (
        array.astype(float)
        for array in (
            profile.role_inputs(),
            as_matrix(compared.fields),
            as_matrix(compared.records),
            np.tile(profile.table, (compared.pair_count, 1)),
        )
    )
    return Batch(roles, compared.slots, fields, compared.starts, records, tables)


def test_the_kernel_gives_the_log_odds_that_training_computes(network, task):
    expected, _ = gradients(network.weights, batch_of(task), task.labels, task.weights)
    found = network.for_table(task.profile).log_odds(task.compared, PAIRS)
    assert np.ptp(expected) > 1 and found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("layer", SHAPES)
def test_the_gradients_are_the_finite_differences(network, task, layer):
    random, batch = np.random.default_rng(0), batch_of(task)
    weights = {name: array.astype(float) for name, array in network.weights.items()}
    factors = random.uniform(0.5, 2, len(PAIRS))
    slopes = gradients(weights, batch, task.labels, factors)[1][layer]

    def loss(change):
        changed = weights | {layer: weights[layer] + change}
        log_odds = gradients(changed, batch, task.labels, factors)[0]
        return factors @ (np.logaddexp(0, log_odds) - task.labels * log_odds)

    for step in random.normal(0, 1e-8, (3, *SHAPES[layer])):
        difference = (loss(step) - loss(-step)) / 2
        assert difference != 0
        assert (slopes * step).sum() == pytest.approx(difference, rel=1e-3, abs=1e-13)


@pytest.mark.parametrize(
    ("part", "features"), [("records", RECORD_FEATURES), ("fields", FIELD_FEATURES)]
)
def test_more_alike_never_scores_lower(network, task, part, features):
    random = np.random.default_rng(0)
    for networks in (network,), Model.starter().transfer:
        log_odds = Classifier.of(networks, task.profile).log_odds
        before, largest_rise = log_odds(task.compared), 0
        for name, sign in features.items():
            vectors = getattr(task.compared, part).copy()
            vectors[name] += sign * random.exponential(0.5, len(vectors))
            rises = log_odds(task.compared._replace(**{part: vectors})) - before
            # Below this, the later networks are not asked, and a score may step either way.
            assert rises[before > -6].min() > -1e-4, name
            assert len(networks) > 1 or rises.min() > -1e-4, name
            largest_rise = max(largest_rise, rises.max())
        assert largest_rise > 0.1
