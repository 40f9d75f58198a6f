from dataclasses import replace

import numpy as np
import pytest

from stream_er.encoding.columns import GENERAL_SLOTS
from stream_er.errors import ModelError
from stream_er.matching import Model
from stream_er.matching.bundle import BUNDLE_FORMAT, write_bundle
from stream_er.matching.network import SHAPES, Network
from stream_er.matching.provenance import Lessons
from stream_er.synthetic import people
from stream_er.training.adapting import adapt


@pytest.fixture(scope="module")
def model():
    return adapt(Model.starter(), [record for record, _ in people(250, 1)], (), Lessons())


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
    for changes, reason in [
        ({"feature_version": model.feature_version + 1}, "feature version"),
        ({"rival_weights": model.rival_weights[1:]}, "rival weights"),
        ({"rival_weights": model.rival_weights * np.nan}, "rival weights"),
        ({"rival_weights": model.rival_weights.astype(np.int64)}, "malformed"),
        ({"bands": replace(model.bands, rows=0)}, "bands"),
    ]:
        with pytest.raises(ModelError, match=reason):
            Model.from_bytes(replace(model, **changes).to_bytes())


def assert_refused(model, reason, **classifier):
    spoilt = replace(model, classifier=replace(model.classifier, **classifier))
    with pytest.raises(ModelError, match=reason):
        Model.from_bytes(spoilt.to_bytes())


def spoilings(array):
    return array[1:], array[None], array.astype(np.int64), array * np.float32("nan")


@pytest.mark.parametrize("layer", SHAPES)
def test_a_malformed_network_is_refused(model, layer):
    sound = model.transfer[0].weights
    lacking = {name: array for name, array in sound.items() if name != layer}
    for weights in lacking, *(sound | {layer: array} for array in spoilings(sound[layer])):
        networks = (*model.transfer[1:], Network(weights))
        assert_refused(model, "malformed", networks=networks)
        assert_refused(replace(model, transfer=networks), "malformed")


@pytest.mark.parametrize("copies", [0, 9])
def test_no_networks_or_too_many_are_refused(model, copies):
    assert_refused(model, "classifier", networks=model.transfer[:1] * copies)


def test_a_profile_or_head_that_does_not_suit_the_fields_is_refused(model):
    profile = model.classifier.profile
    for part in ("slots", "fields", "table"):
        for array in spoilings(getattr(profile, part)):
            assert_refused(model, "malformed", profile=replace(profile, **{part: array}))
    beyond = np.full_like(profile.slots, GENERAL_SLOTS)
    assert_refused(model, "profile", profile=replace(profile, slots=beyond))
    for head in spoilings(model.classifier.head):
        assert_refused(model, "malformed", head=head)
    columns = model.encoder.columns
    for part in ("weights", "novelty"):
        for array in spoilings(getattr(columns, part)):
            encoder = replace(model.encoder, columns=replace(columns, **{part: array}))
            assert_refused(replace(model, encoder=encoder), "malformed")
