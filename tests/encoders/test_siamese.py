"""Training the Siamese network, and running what it exports."""

from dataclasses import fields, replace

import numpy as np
import pytest

from stream_er.encoding import Encoder
from stream_er.encoding.siamese.terms import GRAM_BUCKETS
from stream_er.encoding.siamese.towers import Towers
from stream_er.errors import InputError
from stream_er.matching import Model
from stream_er.matching.classifier import Classifier
from stream_er.matching.profile import Profile
from stream_er.records import Judgement, Rules
from stream_er.training.dataset import Dataset
from stream_er.training.siamese import Examples, Recipe, train, train_on_study
from stream_er.training.siamese.calibration import calibrate, influence
from stream_er.training.siamese.training import sure_examples
from tests.encoders.shop import KINDS, ODD_RECORDS, Shop, record

pytestmark = pytest.mark.usefixtures("torch")


@pytest.fixture(scope="module")
def strangers():
    return Shop(800, 2)


@pytest.fixture(scope="module")
def examples(shop):
    return Examples.of_entities(shop.entities)


@pytest.fixture(scope="module")
def untrained(torch, shop, examples):
    return train(shop.encode(), examples, Recipe(steps=0))


def test_the_export_computes_what_pytorch_does(shop, examples):
    from stream_er.training.siamese.fitting import fit
    from stream_er.training.siamese.network import terms_of

    network = fit(shop.encode(), examples, Recipe(steps=40))
    encoded = shop.encode([*shop.records[:200], *ODD_RECORDS, record()])
    expected = network(terms_of(network.towers, encoded)).detach().numpy()
    exported = network.export()
    # The table is stored in half precision.
    assert np.allclose(exported.combine(exported.tower_outputs(encoded)), expected, atol=2e-3)
    exported.embed(encoded)
    assert np.allclose(encoded.records["embedding"], expected * 127, atol=0.75)


@pytest.mark.parametrize(
    ("loss", "margin", "mining"),
    [("triplet", 0.5, "nearest"), ("triplet", 1, "hardest"), ("contrastive", 1.4, "none")],
)
def test_training_helps_on_unseen_entities(
    shop, examples, strangers, untrained, loss, margin, mining
):
    trained = train(shop.encode(), examples, Recipe(loss, margin, mining, steps=80))
    assert 1 - shop.found(trained, strangers) < 0.7 * (1 - shop.found(untrained, strangers))


def test_the_losses_and_mining_by_hand(torch):
    from stream_er.training.siamese.fitting import distance_loss, mine

    near, far = torch.tensor([0.2, 0.9]), torch.tensor([1.5, 0.6])
    assert distance_loss(near, far, Recipe("triplet", 1)) == pytest.approx(1.3 / 2)
    assert distance_loss(near, far, Recipe("contrastive", 1)) == pytest.approx(1.01 / 4)
    # Two anchors, their positives and their negatives, on a circle.
    angles, entities = torch.tensor([0, 0.5, 0.1, 0.8, 3, 2]), torch.tensor([0, 1, 0, 1, 2, 3])
    points = torch.stack([angles.cos(), angles.sin()], 1)
    for mining, gaps in (("none", [3, 1.5]), ("nearest", [0.5, 0.4]), ("hardest", [1.5])):
        _, far = mine(points, entities, Recipe(mining=mining))
        assert np.allclose(far, 2 * np.sin(np.array(gaps) / 2), atol=1e-4)


def test_a_gram_that_few_records_share_is_never_learned(shop, examples, siamese, untrained):
    terms = siamese.towers.read(shop.encode())
    held = np.unique(
        np.column_stack([terms.slots // len(siamese.towers), terms.table_rows]), axis=0
    )
    holders = np.bincount(held[:, 1])[:GRAM_BUCKETS]
    is_changed = (siamese.table != untrained.table).any(1)[:GRAM_BUCKETS]
    assert np.isin(holders, [1, 2]).sum() > 100 and not is_changed[holders < 3].any()
    assert is_changed[holders > 20].all()


def test_calibration_tames_a_dominant_field_and_does_not_promote_noise(shop, strangers, siamese):
    encoded = shop.encode(strangers.records)
    triplets = Examples.of_entities(strangers.entities).triplets(500, np.random.default_rng(0))
    plan, note = (shop.tower_of(siamese.towers, name) for name in ("plan", "note"))
    weights = siamese.weights.copy()
    weights[plan] *= 20
    skewed = replace(siamese, weights=weights)
    assert influence(skewed, encoded, triplets)[plan] > 0.9
    shares = influence(calibrate(skewed, encoded, triplets), encoded, triplets)
    assert shares.max() < 0.2 and shares[note] < 0.02 and shares.sum() == pytest.approx(1)


def test_a_recipe_can_ask_for_calibration(shop, examples, untrained):
    calibrated = train(shop.encode(), examples, Recipe(steps=0, calibrate=True))
    note = shop.tower_of(calibrated.towers, "note")
    assert calibrated.is_sound() and calibrated.weights[note] < untrained.weights[note] / 2


def damaged(embedding, damage):
    """The embedding with each of its arrays damaged in turn."""
    for name in ("table", "mixing", "weights"):
        yield replace(embedding, **{name: damage(getattr(embedding, name))})
    for name, array in embedding.blocks._asdict().items():
        yield replace(embedding, blocks=embedding.blocks._replace(**{name: damage(array)}))
    for name in (field.name for field in fields(Towers)):
        array = damage(getattr(embedding.towers, name))
        yield replace(embedding, towers=replace(embedding.towers, **{name: array}))


@pytest.mark.parametrize(
    "damage",
    [
        lambda array: array[1:],
        lambda array: array[None],
        lambda array: array.astype("f8"),
        lambda array: np.full_like(array, np.nan if array.dtype.kind == "f" else 200),
    ],
    ids=["short", "shape", "type", "contents"],
)
def test_a_damaged_array_is_not_sound(siamese, damage):
    assert siamese.is_sound()
    assert not any(each.is_sound() for each in damaged(siamese, damage))


@pytest.mark.parametrize("entities", [[0, 1, 2], [5, 5, 5], [0, 0, 1, 2]])
def test_examples_that_cannot_teach_are_refused(shop, entities):
    with pytest.raises(InputError, match="a matching pair|each record"):
        train(shop.encode(shop.records[:3]), Examples.of_entities(np.array(entities)))


@pytest.mark.parametrize("records", [[record()] * 3, ODD_RECORDS[:3]], ids=["empty", "odd"])
def test_a_few_poor_records_still_give_a_sound_network(shop, records):
    examples = Examples.of_entities(np.array([0, 0, 1]))
    assert train(shop.encode(records), examples, Recipe(steps=5, calibrate=True)).is_sound()


def test_training_leaves_pytorchs_own_state_alone(torch, shop, examples):
    before = torch.get_rng_state()
    train(shop.encode(), examples, Recipe(steps=2, seed=9))
    assert torch.equal(torch.get_rng_state(), before)


def arguments_for(records, judgements=()):
    starter, encoder = Model.starter(), Encoder.adapt(records, KINDS)
    dataset = Dataset.of(records, encoder, starter.bands, Rules(), 2000, judgements)
    log_odds = Classifier.of(starter.transfer, Profile.unmeasured(encoder.columns)).log_odds(
        dataset.compared
    )
    return dataset, encoder.encode(records), log_odds, starter.rival_weights, dataset.judged


def test_a_store_teaches_a_network_with_no_labels(shop, strangers, untrained):
    taught = train_on_study(*arguments_for(shop.records), Recipe(steps=80))
    assert 1 - shop.found(taught, strangers) < 0.7 * (1 - shop.found(untrained, strangers))


def test_a_store_with_few_matches_teaches_nothing(shop):
    one_of_each = [shop.records[row] for row in np.unique(shop.entities, return_index=True)[1]]
    assert train_on_study(*arguments_for(one_of_each[:300])) is None


def test_known_judgements_outrank_the_classifier_and_others_stay_unseen(shop):
    records = shop.records[:400]
    dataset, _, log_odds, *_ = arguments_for(records)
    surest, least = ([dataset.rows[i], dataset.partners[i]] for i in np.argsort(-log_odds)[[0, -1]])
    judgements = [
        Judgement(records[a].key, records[b].key, label)
        for (a, b), label in ((surest, "distinct"), (least, "match"))
    ]
    dataset, _, log_odds, weights, judged = arguments_for(records, judgements)
    for known, match, miss in ((judged, least, surest), (judged[:0], surest, least)):
        entities = dataset.entities(log_odds, weights, known)
        examples = sure_examples(dataset, entities, log_odds, known)
        matches, misses = examples.matches.tolist(), examples.near_misses.tolist()
        assert match in matches and match not in misses and miss in misses and miss not in matches
