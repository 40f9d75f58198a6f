"""The default training spares itself the heavy libraries, and gets the answers that they give."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from stream_er.encoding import Encoder
from stream_er.matching.blocking import Bands
from stream_er.matching.candidates import Candidates
from stream_er.records import Rules
from stream_er.training.dataset import Dataset
from stream_er.training.logistic import fit_logistic

FIRST_ADD = """
import sys
from stream_er import Deduplicator
from stream_er.settings import Settings
from stream_er.synthetic import people

with Deduplicator(sys.argv[1], Settings()) as store:
    store.add(record for record, _ in people(600, 115))
    assert store.model().number == 1
assert not {"sklearn", "torch"} & set(sys.modules)
"""


def test_training_without_labels_imports_no_heavy_library(tmp_path):
    subprocess.run([sys.executable, "-c", FIRST_ADD, tmp_path], check=True)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("noise", [0, 5], ids=["separable", "overlapping"])
def test_the_logistic_fit_is_scikit_learns(precision, noise):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(2000, 6)) * [1, 1, 1, 10, 0.1, 0]
    inputs[:, 1] = inputs[:, 0]
    labels = inputs.sum(axis=1) + noise * random.normal(size=2000) > 0
    weights = random.integers(0, 10, 2000).astype(float)
    theirs = LogisticRegression(C=0.5, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    ours = fit_logistic(inputs.astype(precision), labels, weights, np.full(6, 2.0))
    assert ours == pytest.approx(theirs.fit(inputs, labels, weights).coef_[0], rel=0.01, abs=1e-3)


def test_records_encoded_while_adapting_give_the_same_dataset(crowd):
    encoder, encoded = Encoder.adapt_and_encode(crowd.records, {}, None)
    records, bands = crowd.records, Bands.choose()
    filed = Candidates.filed(encoder, bands, Rules(), records, encoded)
    shared = Dataset(records, filed, Rules(), 500)
    afresh = Dataset.of(records, encoder, bands, Rules(), 500)
    assert len(shared) > 500 and all(map(np.array_equal, shared.compared, afresh.compared))
