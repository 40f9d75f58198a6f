"""What every LSH family must do, alone and in the blocker."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from scipy.stats import norm

from stream_er.encoding import Encoder
from stream_er.encoding.grams import GRAM_COUNT, empty_grams
from stream_er.errors import ModelError
from stream_er.evaluation.neighbours import gram_matrix
from stream_er.matching import Model
from stream_er.matching.blocking import Bands
from stream_er.matching.candidates import Candidates
from stream_er.records import Record, RecordKey, Rules
from stream_er.settings.sections import BlockingSettings
from stream_er.synthetic import people

FAMILIES = [
    BlockingSettings(),
    *(
        BlockingSettings(family, vector)
        for family in ("sign_projection", "bucketed_projection")
        for vector in ("grams", "embedding")
    ),
]
pytestmark = pytest.mark.parametrize("family", FAMILIES, ids=lambda s: f"{s.family}-{s.vector}")


@pytest.fixture(scope="module")
def labelled():
    return people(1500, 111, duplicates=0.5)


@pytest.fixture(scope="module")
def records(labelled):
    return [record for record, _ in labelled]


@pytest.fixture(scope="module")
def encoder(records):
    return Encoder.adapt(records, {})


def keys_of(bands, encoder, records):
    rows, rarity = np.arange(len(records)), encoder.statistics.gram_rarity
    return bands.keys(encoder.encode(records), rows, rarity, empty_grams())


def collision_chance(family, cosine, jaccard):
    """For one hash: Broder's, Charikar's, and that of Datar and others."""
    if family.family == "minhash":
        return jaccard
    if family.family == "sign_projection":
        return 1 - np.arccos(cosine.clip(-1, 1)) / np.pi
    t = family.width / np.sqrt(np.maximum(2 - 2 * cosine, 1e-12))
    return 1 - 2 * norm.cdf(-t) - 2 / (np.sqrt(2 * np.pi) * t) * (1 - np.exp(-(t**2) / 2))


@pytest.fixture(scope="module")
def graded_pairs():
    """Rows 2i and 2i + 1 share from none to all of their words, and their embeddings likewise."""
    dice, count = np.random.default_rng(0), 4000
    words = dice.choice(list("abcdefghijklmnopqrstuvwxyz"), (count, 20, 4)).view("U4")[:, :, 0]
    shifts = dice.integers(11, size=count)
    texts = [" ".join(w[i : i + 10]) for w, s in zip(words, shifts, strict=True) for i in (0, s)]
    encoded = Encoder.cold({}).encode(
        [Record(RecordKey("s", str(i)), {"title": text}) for i, text in enumerate(texts)]
    )
    first, noise = dice.normal(0, 20, (2, count, encoded.records["embedding"].shape[1]))
    angles = shifts[:, None] / 5
    encoded.records["embedding"][::2] = first
    encoded.records["embedding"][1::2] = first * np.cos(angles) + noise * np.sin(angles)
    return encoded, shifts


@pytest.mark.parametrize(("bands", "rows"), [(1, 1), (1, 3), (4, 3), (16, 6)])
def test_collisions_follow_the_theoretical_curve(family, graded_pairs, bands, rows):
    encoded, shifts = graded_pairs
    rarity = np.ones(GRAM_COUNT, np.float32)  # so that MinHash weighs all grams alike
    grams = gram_matrix(encoded, rarity)
    shared, sizes = grams[::2].multiply(grams[1::2]), grams.getnnz(axis=1)
    jaccard = shared.getnnz(axis=1) / (sizes[::2] + sizes[1::2] - shared.getnnz(axis=1))
    cosine = np.asarray(shared.sum(axis=1)).ravel()
    if family.vector == "embedding":
        vectors = encoded.records["embedding"].astype(float)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        cosine = (vectors[::2] * vectors[1::2]).sum(axis=1)
    expected = 1 - (1 - collision_chance(family, cosine, jaccard) ** rows) ** bands

    # Theory averages over the hashes drawn, so take as many sets of bands as there is room for.
    drawn = Bands.choose(structs.replace(family, bands=64, rows=rows))
    keys = drawn.keys(encoded, np.arange(len(encoded.records)), rarity, empty_grams())
    met = (keys[::2] == keys[1::2]).reshape(len(shifts), -1, bands).any(axis=2).mean(axis=1)
    errors = np.bincount(shifts, met - expected) / np.bincount(shifts)
    assert np.ptp(expected) > 0.4
    assert np.abs(errors).max() < 0.04


def test_keys_are_not_zero_and_do_not_depend_on_the_batch(family, encoder, records):
    bands = Bands.choose(structs.replace(family, bands=5, rows=3))
    keys = keys_of(bands, encoder, records)
    assert keys.shape == (len(records), 5) and keys.all()
    assert (keys_of(bands, encoder, records[7:8]) == keys[7]).all()


def test_records_with_no_embedding_do_not_share_a_bucket_for_that(family):
    unlike = [Record(RecordKey("s", text), {"name": text}) for text in ("abcdef", "uvwxyz")]
    first, second = keys_of(Bands.choose(family), Encoder.cold({}), unlike)
    assert (first != second).all()


def test_the_bands_alone_prefer_duplicates(family, encoder, records, labelled):
    keys = keys_of(Bands.choose(family), encoder, records)
    entities = np.array([entity for _, entity in labelled])
    met = (keys[:300, None] == keys[300:]).any(axis=2)
    is_true = entities[:300, None] == entities[300:]
    assert met[is_true].mean() > max(0.3, 10 * met[~is_true].mean())


def test_the_blocker_finds_duplicates_however_batches_are_cut(family, encoder, records, labelled):
    def pairs(size):
        candidates = Candidates(encoder, Bands.choose(family), Rules())
        return np.hstack([candidates.add(records[i : i + size]) for i in range(0, 1500, size)])

    rows, partners = found = pairs(1500)
    assert np.array_equal(pairs(37), found)
    entities = np.array([entity for _, entity in labelled])
    reached = np.unique(rows[entities[rows] == entities[partners]])
    assert len(reached) > 0.95 * (len(entities) - len(set(entities)))


def test_a_crowded_bucket_is_sampled_and_a_removed_row_is_not_found(family, encoder, records):
    candidates = Candidates(encoder, Bands.choose(family), Rules())
    rows, _ = candidates.add([records[0]] * 1000)
    assert set(rows) == set(range(1, 1000)) and np.bincount(rows).max() <= 8
    candidates.remove(np.arange(1, 1000))
    assert candidates.probe(candidates.stage(records[:1]))[1].tolist() == [0]


def test_a_bundle_keeps_the_keys_and_is_refused_with_wrong_shapes(family, encoder, records):
    def reloaded(bands):
        return Model.from_bytes(replace(Model.starter(), bands=bands).to_bytes()).bands

    bands = Bands.choose(family)
    assert (keys_of(reloaded(bands), encoder, records) == keys_of(bands, encoder, records)).all()
    damaged = [replace(bands, rows=0), replace(bands, rows=bands.hash_count + 1)]
    if sound := bands.projections:
        damaged += [
            replace(bands, projections=replace(sound, **change))
            for change in (
                {"normals": sound.normals[:-1]},
                {"normals": sound.normals * np.float32("nan")},
                {"offsets": sound.offsets.reshape(2, -1)},
                {"width": 0.0},
            )
        ] + [replace(bands, projections=None)]
    else:
        damaged.append(replace(bands, permutations=bands.permutations[:1]))
    for unsound in damaged:
        with pytest.raises(ModelError, match="bands"):
            reloaded(unsound)
