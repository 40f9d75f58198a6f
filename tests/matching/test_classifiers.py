"""What every classifier that the settings can choose must do."""

from dataclasses import fields, replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from stream_er.errors import ModelError
from stream_er.matching import Model
from stream_er.matching.candidates import Candidates
from stream_er.matching.classifier import FIELDS, SIMILARITY
from stream_er.matching.matcher import Matcher
from stream_er.matching.provenance import Lessons, as_plain
from stream_er.methods.ensemble.scoring import MAX_MEMBERS, MAX_SUPPORT
from stream_er.records import Judgement, Record, Rules
from stream_er.settings.sections import TrainingSettings
from stream_er.synthetic import people
from stream_er.training.adapting import adapt

CLASSIFIERS = {
    "network": TrainingSettings(),
    "self_training": TrainingSettings(method="self_training"),
    "fellegi_sunter": TrainingSettings(method="fellegi_sunter"),
    "ensemble": TrainingSettings(classifier="ensemble"),
}
LABELLED = people(2400, 112, noise=2, duplicates=0.5)
SEEN, UNSEEN = LABELLED[:1200], LABELLED[1200:]


def trained(training, labelled=SEEN, judgements=()):
    records = [record for record, _ in labelled]
    return adapt(Model.starter(), records, judgements, Lessons(training=as_plain(training)))


def pairs_of(model, labelled):
    candidates = Candidates(model.encoder, model.bands, Rules())
    rows, partners = candidates.add([record for record, _ in labelled])
    entities = np.array([entity for _, entity in labelled])
    return (
        candidates.compare(rows, partners),
        entities[rows] == entities[partners],
        (rows, partners),
    )


@pytest.fixture(scope="module")
def models():
    return {name: trained(training) for name, training in CLASSIFIERS.items()}


@pytest.fixture(params=CLASSIFIERS)
def name(request):
    return request.param


@pytest.fixture
def model(models, name):
    return models[name]


@pytest.fixture(scope="module")
def unseen(models):
    return pairs_of(models["network"], UNSEEN)[:2]  # the encoder is the same for all


def test_with_no_labels_it_gives_log_odds_that_suit_unseen_pairs(model, unseen):
    compared, truth = unseen
    log_odds = model.classifier.log_odds(compared)
    assert f1_score(truth, log_odds > 0) > 0.9
    assert np.mean((expit(log_odds) - truth) ** 2) < 0.3 * truth.var()
    assert len(np.unique(log_odds[truth])) > truth.sum() / 2  # rivals must be told apart


def test_a_score_does_not_depend_on_the_batch(model, unseen):
    compared, log_odds = unseen[0], model.classifier.log_odds
    pairs = np.arange(1000)
    for size in (1, 7, 200):
        parts = [log_odds(compared.take(pairs[at : at + size])) for at in pairs[::size]]
        assert np.array_equal(np.concatenate(parts), log_odds(compared)[pairs])
    assert log_odds(compared.take(pairs[:0])).shape == (0,)


def test_a_score_does_not_depend_on_which_record_is_left(model):
    candidates = Candidates(model.encoder, model.bands, Rules())
    rows, partners = candidates.add([record for record, _ in UNSEEN[:300]])
    ours, mirrored = candidates.compare(rows, partners), candidates.compare(partners, rows)
    assert np.array_equal(model.classifier.log_odds(ours), model.classifier.log_odds(mirrored))


def test_it_is_repeatable_and_travels_in_a_bundle(model, name, unseen):
    assert trained(CLASSIFIERS[name]).version == model.version
    loaded = Model.from_bytes(model.to_bytes()).classifier
    assert np.array_equal(loaded.log_odds(unseen[0]), model.classifier.log_odds(unseen[0]))


def test_it_learns_from_labels(model, name):
    compared, truth, (rows, partners) = pairs_of(model, SEEN)
    # These labels call two records distinct unless their first telling field is the same.
    similarities = model.classifier.head_inputs(compared)[:, FIELDS + SIMILARITY]
    differs = truth & (np.abs(similarities - 0.5) < 0.49)
    taught, untaught = np.flatnonzero(differs)[::2], np.flatnonzero(differs)[1::2]
    judgements = [
        Judgement(SEEN[rows[i]][0].key, SEEN[partners[i]][0].key, label)
        for label, pairs in (("distinct", taught), ("match", np.flatnonzero(truth & ~differs)[:30]))
        for i in pairs
    ]
    after = trained(CLASSIFIERS[name], judgements=judgements)
    before_share, after_share = (
        np.mean(m.classifier.log_odds(compared.take(untaught)) > 0) for m in (model, after)
    )
    assert after_share < before_share - 0.3


def test_it_serves_a_store_with_no_duplicates_to_learn_from(name):
    clean = people(250, 113, duplicates=0)
    model, records = trained(CLASSIFIERS[name], clean), [record for record, _ in clean]
    assert model.classifier.ensemble is None
    # It expects no duplicates, and yet must know a stored person again through a slip.
    slipped = [
        Record(r.key, r.values | {"surname": r.values.get("surname", "") + "e"}) for r in records
    ]
    matcher = Matcher(model, Rules())
    assert (matcher.score_records(records, slipped)["score"] >= 0).mean() > 0.9
    assert (matcher.score_records(records[1:], slipped[:-1])["score"] < 0).all()


def test_the_ensemble_alone_decides_when_it_is_chosen(models, unseen):
    assert models["network"].classifier.ensemble is None
    classifier = models["ensemble"].classifier
    headless = replace(classifier, head=0 * classifier.head)
    assert np.array_equal(headless.log_odds(unseen[0]), classifier.log_odds(unseen[0]))


def test_trees_is_another_name_for_the_default(models, unseen):
    ours, default = trained(TrainingSettings(classifier="trees")), models["network"]
    assert np.array_equal(*(model.classifier.log_odds(unseen[0]) for model in (ours, default)))


def test_an_ensemble_that_the_kernel_cannot_run_or_that_costs_too_much_is_refused(models):
    model = models["ensemble"]
    sound = model.classifier.ensemble
    columns, support = sound.support.shape
    changes = [{field.name: getattr(sound, field.name)[1:]} for field in fields(sound)] + [
        {"columns": sound.columns + np.uint32(len(model.classifier.head))},
        {"coefficients": sound.coefficients.ravel()},
        {"calibration": sound.calibration * np.nan},
        {
            "support": np.zeros((columns, MAX_SUPPORT + 1), np.float32),
            "coefficients": np.zeros((len(sound.weights), MAX_SUPPORT + 1)),
        },
        {"coefficients": np.zeros((MAX_MEMBERS + 1, support))}
        | dict.fromkeys(("weights", "intercepts"), np.zeros(MAX_MEMBERS + 1)),
    ]
    for change in changes:
        classifier = replace(model.classifier, ensemble=replace(sound, **change))
        with pytest.raises(ModelError, match="ensemble"):
            Model.from_bytes(replace(model, classifier=classifier).to_bytes())
