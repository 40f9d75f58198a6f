"""What the towers read, and the examples and clustering. None of this needs PyTorch."""

import sys

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from stream_er.encoding.layout import DIMENSIONS, RECORD
from stream_er.encoding.siamese.terms import CATEGORY, DATE, GRAM_BUCKETS, NUMBER, TEXT
from stream_er.encoding.siamese.towers import MAX_FIELDS, Towers
from stream_er.errors import SettingsError
from stream_er.training.siamese import Examples, Recipe, train
from stream_er.training.siamese.clustering import MAX_RECORDS, cluster, distances_of
from tests.encoders.shop import record


@pytest.fixture(scope="module")
def towers(shop):
    return Towers.choose(shop.encode())


def test_each_field_gets_the_tower_for_its_values(towers, shop):
    types = [
        towers.types[shop.tower_of(towers, name)] for name in ("spent", "joined", "plan", "note")
    ]
    assert types == [NUMBER, DATE, CATEGORY, TEXT]


def test_a_number_is_placed_by_its_logarithm(towers, shop):
    tower = shop.tower_of(towers, "spent")
    terms = towers.read(shop.encode([record(spent=text) for text in ("$312.50", "90", "1e9")]))
    expected = (np.log1p([312.5, 90]) - towers.centres[tower]) / towers.spreads[tower]
    assert np.allclose(terms.weights[::2], [*expected, 1])


def test_dates_lie_in_order_on_a_quarter_circle(towers, shop):
    dates = ["1700-01-01", "1999-12-31", "2000-01-01", "2000-02", "2000", "2000-11-30", "2090"]
    terms = towers.read(shop.encode([record(joined=date) for date in dates]))
    cosines, sines = terms.weights.reshape(-1, 2).T
    angles = np.arctan2(sines, cosines)
    assert np.allclose(np.hypot(sines, cosines), 1) and (np.diff(angles) > 0).all()
    assert np.allclose(angles[[0, -1]], [0, np.pi / 2])


@pytest.mark.parametrize(
    "values", [{"spent": "12 or 13"}, {"joined": "soon"}, {"plan": "tin"}, {"new": "column"}]
)
def test_what_a_tower_cannot_read_is_text_in_the_last_one(towers, shop, values):
    terms = towers.read(shop.encode([record(**values)]))
    assert set(terms.slots) == {len(towers) - 1} and (terms.table_rows < GRAM_BUCKETS).all()


def test_towers_and_terms_are_bounded(shop):
    wide = shop.encode([record(**{f"c{i}": f"{'long' * 9}{i} " * 9 for i in range(40)})] * 25)
    towers = Towers.choose(wide)
    assert len(towers) == MAX_FIELDS + 1
    terms = towers.read(shop.encode([record(**{f"d{i}": f"{'long' * 9} " * 9 for i in range(40)})]))
    assert len(terms.slots) == 1000


def test_a_rare_category_or_field_leaves_no_trace(shop):
    records = [record(plan="gold")] * 200 + [record(plan="secret", spent="1234")] * 2
    towers = Towers.choose(shop.encode(records))
    assert towers.categories.tolist() == shop.encode(records[:1]).values["hash"].tolist()
    assert len(towers.fields) == 1 and len(set(towers.gram_rarity)) == 1


def test_triplets_prefer_near_misses_and_never_contradict_the_entities():
    entities = np.array([4, 4, 4, 9, 9, 2, 7])
    examples = Examples.of_entities(entities, np.array([[5, 0], [0, 6]]))
    anchors, positives, negatives = examples.triplets(2000, np.random.default_rng(0)).T
    assert (entities[anchors] == entities[positives]).all() and (anchors != positives).all()
    negatives_of = {row: set(negatives[anchors == row]) for row in set(anchors)}
    others = {3, 4, 5, 6}
    assert negatives_of == {0: {5, 6}, 1: others, 2: others} | dict.fromkeys(
        [3, 4], {0, 1, 2, 5, 6}
    )


def test_pairs_that_chain_make_one_entity():
    entities = Examples.of_pairs(5, np.array([[0, 3], [4, 3]])).entities
    assert adjusted_rand_score(entities, [0, 1, 2, 0, 0]) == 1


def test_clustering_agrees_with_scikit_learn(shop):
    encoded, random = shop.encode(shop.records[:80]), np.random.default_rng(0)
    encoded.records["embedding"] = random.integers(-38, 39, (80, DIMENSIONS))
    vectors, distances = encoded.records["embedding"] / 127, distances_of(encoded)
    for ours, count, within in (
        (cluster(distances, count=5), 5, None),
        (cluster(distances, within=1.3), None, 1.3),
    ):
        theirs = AgglomerativeClustering(count, distance_threshold=within, linkage="average")
        assert 1 < len(set(ours)) < 80
        assert adjusted_rand_score(ours, theirs.fit_predict(vectors)) == 1
    with pytest.raises(ValueError, match="either"):
        cluster(distances)
    with pytest.raises(ValueError, match="at most 10,000"):
        distances_of(encoded._replace(records=np.zeros(MAX_RECORDS + 1, RECORD)))


@pytest.mark.parametrize("choice", [{"loss": "circle"}, {"mining": "all"}, {"margin": 3}])
def test_a_bad_recipe_is_refused(choice):
    with pytest.raises(ValueError, match="use one of|margin"):
        Recipe(**choice)


def test_training_without_pytorch_says_what_to_install(shop, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SettingsError, match=r"needs PyTorch.*\[siamese\]"):
        train(shop.encode(), Examples.of_entities(shop.entities))
