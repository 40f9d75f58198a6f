"""What holds for every `Embedder`."""

import subprocess
import sys

import numpy as np
import pytest

from stream_er.encoding import EncodedRows
from stream_er.encoding.embedding import EMBEDDING_LENGTH, Embedding
from stream_er.matching.bundle import read_bundle, write_bundle
from stream_er.training.siamese import Examples, Recipe, train
from tests.encoders.shop import ODD_RECORDS, Shop, record


@pytest.fixture(scope="module", params=["fasttext", "siamese"])
def learn(request):
    if request.param == "fasttext":
        return lambda encoded, entities: Embedding.train(encoded)
    request.getfixturevalue("torch")
    return lambda encoded, entities: train(
        encoded, Examples.of_entities(entities), Recipe(steps=40)
    )


@pytest.fixture(scope="module")
def embedder(learn, shop):
    return learn(shop.encode(), shop.entities)


def test_embeddings_have_one_length(embedder, shop):
    lengths = np.linalg.norm(shop.embed(embedder, shop.records + ODD_RECORDS), axis=1)
    assert np.allclose(lengths, EMBEDDING_LENGTH, atol=2)


def test_an_empty_record_has_a_zero_embedding(embedder, shop):
    assert not shop.embed(embedder, [record(), record(note="n/a")]).any()
    assert len(shop.embed(embedder, [])) == 0


def test_an_embedding_does_not_depend_on_its_batch(embedder, shop):
    records = shop.records[:600] + ODD_RECORDS
    whole = shop.embed(embedder, records)
    assert np.array_equal(shop.embed(embedder, records[::-1]), whole[::-1])
    for size in (1, 7):
        parts = [shop.embed(embedder, records[at : at + size]) for at in range(495, 607, size)]
        assert np.array_equal(np.concatenate(parts), whole[495:])


def test_rows_that_are_already_filed_can_be_embedded(embedder, shop):
    rows = EncodedRows()
    for batch in (shop.records[:30], shop.records[30:50]):
        rows.stage(shop.encode(batch))
        rows.keep_staged()
    part = rows.arrays._replace(records=rows.arrays.records[20:50])
    embedder.embed(part)
    assert np.array_equal(part.records["embedding"], shop.embed(embedder, shop.records[20:50]))


def test_nothing_but_the_embedding_changes(embedder, shop):
    encoded = shop.encode()
    embedder.embed(encoded)
    encoded.records["embedding"] = 0
    assert all(map(np.array_equal, encoded, shop.encode()))


def test_unseen_duplicates_are_nearer_than_strangers(embedder, shop):
    others = Shop(500, 2)
    vectors = shop.embed(embedder, others.records)
    cosines, upper = vectors @ vectors.T, np.triu(np.ones((500, 500), bool), 1)
    same = others.entities[:, None] == others.entities
    assert np.median(cosines[same & upper]) > np.quantile(cosines[~same & upper], 0.8)


def test_training_is_repeatable(learn, embedder, shop):
    assert write_bundle(learn(shop.encode(), shop.entities)) == write_bundle(embedder)


def test_a_bundle_gives_the_same_embeddings(embedder, shop):
    loaded = read_bundle(write_bundle(embedder), type(embedder))
    assert np.array_equal(shop.embed(loaded), shop.embed(embedder))


def test_a_bundle_holds_no_value_as_text(embedder, shop):
    bundle = write_bundle(embedder).lower()
    values = {value.lower() for each in shop.records[:100] for value in each.values.values()}
    assert not [value for value in values if len(value) > 5 and value.encode() in bundle]


def test_a_bundle_runs_without_pytorch(embedder, shop, tmp_path, pytestconfig):
    kind = type(embedder)
    script = f"""
import sys
from {kind.__module__} import {kind.__name__} as Kind
from stream_er.matching.bundle import read_bundle
from tests.encoders.shop import Shop
embedder = read_bundle(sys.stdin.buffer.read(), Kind)
sys.stdout.buffer.write(Shop(100, 3).embed(embedder).tobytes())
assert "torch" not in sys.modules
"""
    ran = subprocess.run(
        [sys.executable, "-c", script],
        input=write_bundle(embedder),
        capture_output=True,
        cwd=pytestconfig.rootpath,
    )
    assert ran.returncode == 0, ran.stderr.decode()
    assert ran.stdout == Shop(100, 3).embed(embedder).tobytes()
