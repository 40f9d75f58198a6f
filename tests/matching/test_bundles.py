from dataclasses import replace

import numpy as np
import pytest

from stream_er.errors import ModelError
from stream_er.matching import Model
from stream_er.matching.bundle import BUNDLE_FORMAT, write_bundle


@pytest.fixture(scope="module")
def model():
    return Model.starter()


def test_a_bundle_reads_back_as_the_same_version(model):
    assert Model.from_bytes(model.to_bytes()).version == model.version
    changed = replace(model, rival_weights=model.rival_weights + 1)
    assert changed.version != model.version


def test_damaged_bytes_are_refused(model):
    bundle = model.to_bytes()
    for damaged, reason in [
        (b"", "not a stream-er model"),
        (b"id,name\n" * 20, "not a stream-er model"),
        (bundle[:-1], "corrupt"),
        (bundle[:-1] + bytes([bundle[-1] ^ 1]), "corrupt"),
        (bundle[:8] + bytes([BUNDLE_FORMAT + 1]) + bundle[9:], "upgrade"),
        (write_bundle({"feature_version": model.feature_version}), "malformed"),
    ]:
        with pytest.raises(ModelError, match=reason):
            Model.from_bytes(damaged)


def test_a_model_that_the_kernels_cannot_run_is_refused(model):
    trees = model.transfer
    for changes, reason in [
        ({"feature_version": model.feature_version + 1}, "feature version"),
        ({"rival_weights": model.rival_weights[1:]}, "rival weights"),
        ({"rival_weights": model.rival_weights * np.nan}, "rival weights"),
        ({"rival_weights": model.rival_weights.astype(np.int64)}, "malformed"),
        ({"bands": replace(model.bands, rows=0)}, "bands"),
        ({"transfer": replace(trees, features=trees.features | 255)}, "classifier"),
    ]:
        with pytest.raises(ModelError, match=reason):
            Model.from_bytes(replace(model, **changes).to_bytes())
