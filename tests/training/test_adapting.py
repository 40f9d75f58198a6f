import csv
import random
from dataclasses import replace

import numpy as np
import pytest

from stream_er import Deduplicator
from stream_er.encoding.words import word_hash
from stream_er.engine.log import Switch
from stream_er.errors import InputError, ModelError
from stream_er.matching import Model
from stream_er.matching.bundle import checksum_of, read_bundle, write_bundle
from stream_er.matching.classifier import VERDICT, Classifier
from stream_er.matching.model import STARTER_FOLDER
from stream_er.methods import augmentation, self_training
from stream_er.records import Judgement, Record, RecordKey
from stream_er.settings.sections import ModelSettings, Settings, TrainingSettings
from stream_er.synthetic import companies
from stream_er.training import is_due, snapshot, starter
from stream_er.training.answers import Learner
from stream_er.training.sources import Library
from stream_er.training.starter import fit_starter, sources_of

PINNED = Settings(model=ModelSettings(pinned=True))


def are_same(ours, theirs):
    pairs = zip(ours, theirs, strict=True)
    return all(np.array_equal(a.weights["output"], b.weights["output"]) for a, b in pairs)


def test_adapting_with_no_labels_beats_the_starter(tmp_path, crowd):
    with Deduplicator(tmp_path, PINNED) as store:
        store.add(crowd.records)
        before = crowd.quality(store).f1
        assert store.train().promoted
        assert store.model().number == 1
        assert crowd.quality(store).f1 > before > 0.85
        assert not store.train().promoted


def test_arrival_order_does_not_change_the_model(tmp_path, crowd):
    versions = set()
    for seed in (1, 2):
        with Deduplicator(tmp_path / str(seed), Settings()) as store:
            store.add(random.Random(seed).sample(crowd.records[:800], 800))
            versions.add(store.model().version)
    assert len(versions) == 1
    assert versions.pop().startswith("1-")


@pytest.mark.parametrize("method", ["profile", "self_training"])
def test_adapting_does_not_invent_a_class_of_duplicates(tmp_path, make_crowd, method):
    # The few that merge are relatives with a name missing or mistyped.
    with Deduplicator(tmp_path, Settings(training=TrainingSettings(method=method))) as store:
        store.add(make_crowd(2000, 102, duplicates=0).records)
        assert store.model().number == 1
        assert len(set(store.assignments().values())) >= 0.99 * 2000


def test_a_bundle_holds_no_word_that_few_records_share(deduplicator, crowd):
    rare = [Record(RecordKey("x", str(n)), {"surname": "Zyxwvut", "city": "Qqq"}) for n in (1, 2)]
    common = [Record(RecordKey("y", str(n)), {"surname": "Abcdefg"}) for n in range(3)]
    deduplicator.add([*crowd.records[:500], *rare, *common])
    encoder = deduplicator.model().encoder
    hashes = {*encoder.statistics.hashes.tolist(), *encoder.embedding.hashes.tolist()}
    assert word_hash("abcdefg") in hashes
    assert word_hash("zyxwvut") not in hashes
    assert b"abcdefg" not in deduplicator.model().to_bytes().lower()


@pytest.mark.parametrize(
    ("count", "answers", "scenario"),
    [
        (2500, 4, "adequate, limited"),
        (2500, 100, "adequate, limited"),
        (240, 60, "adequate, limited"),
        (2500, 1500, "adequate, adequate"),
    ],
)
def test_label_counts_choose_the_scenario(deduplicator, make_crowd, count, answers, scenario):
    crowd = make_crowd(count, 101, noise=2)
    deduplicator.add(crowd.records)
    before = crowd.quality(deduplicator).f1
    deduplicator.judge_all(crowd.answer(deduplicator.questions(answers)))
    proposal = deduplicator.train()
    assert proposal.model.provenance.scenario == scenario
    assert proposal.model.provenance.lessons.label_count == answers
    assert crowd.quality(deduplicator).f1 >= before - 0.01


def test_a_model_that_does_worse_on_labels_is_not_promoted(deduplicator, crowd, monkeypatch):
    deduplicator.add(crowd.records)
    serving = deduplicator.model().version
    deduplicator.judge_all(crowd.answer(deduplicator.questions(600)))
    fit = Learner.fit

    def upside_down(learner, pairs, labels):
        return fit(learner, pairs, 1 - labels)

    monkeypatch.setattr(Learner, "fit", upside_down)
    monkeypatch.setattr(augmentation, "MIN_ANSWERS", 10**6)  # or it would come to the rescue
    proposal = deduplicator.train()
    assert not proposal.promoted
    assert (
        proposal.model.provenance.check.errors > proposal.model.provenance.check.predecessor_errors
    )
    assert deduplicator.model().version == serving


@pytest.mark.parametrize("method", ["self_training", "instance_weighting", "fellegi_sunter"])
def test_other_methods_give_models_of_their_own(tmp_path, monkeypatch, crowd, method):
    monkeypatch.setattr(self_training, "_MAX_DROPPED", 0.2)  # or it may keep what it was given
    with Deduplicator(tmp_path, Settings(training=TrainingSettings(method=method))) as store:
        store.add(crowd.records)
        model = store.model()
        assert crowd.quality(store).f1 > 0.8
    head = model.classifier.head
    assert (head[VERDICT] != 0) == (method != "fellegi_sunter")
    assert (np.count_nonzero(head) > 1) == (method != "instance_weighting")
    assert are_same(model.classifier.networks, model.transfer) == (method != "instance_weighting")
    assert are_same(model.transfer, Model.starter().transfer)


@pytest.mark.parametrize("is_trained_early", [False, True])
def test_a_users_labelled_set_becomes_a_source(tmp_path, crowd, monkeypatch, is_trained_early):
    fine_tune, task_counts = starter.fine_tune, []

    def briefly(networks, tasks):
        task_counts.append(len(tasks))
        return fine_tune(networks, tasks, steps=5)

    monkeypatch.setattr(starter, "fine_tune", briefly)
    labelled = companies(600, 103)
    (folder := tmp_path / "firms").mkdir()
    tables = {
        "records.csv": [("id", "company"), *((r.key.id, r.values["company"]) for r, _ in labelled)],
        "truth.csv": [("id", "entity"), *((r.key.id, entity) for r, entity in labelled)],
    }
    for name, rows in tables.items():
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    settings = Settings(training=TrainingSettings(sources=(str(folder),)))
    with Deduplicator(tmp_path / "state", settings) as store:
        if is_trained_early:
            store.add(crowd.records[:50])
            store.train()
        store.add(crowd.records[:500])
        model, library = store.model(), Library.packaged()
    sources = sources_of(model, library, [str(folder)])
    assert list(sources) == [*model.provenance.sources, "firms"]
    assert task_counts == [len(starter.tasks_of(sources))]
    assert not are_same(model.transfer, Model.starter().transfer)


def test_growth_new_columns_and_drift_make_retraining_due(tmp_path, crowd):
    def due_after(name, extra):
        with Deduplicator(tmp_path / name, PINNED) as store:
            store.add(crowd.records[:1000])
            store.train()
            store.add(extra)
            return is_due(store.engine.store, Settings())

    more, dice = crowd.records[1000:], random.Random(0)
    strange = [
        Record(r.key, {c: "".join(dice.choices("bcdfghjklm", k=9)) for c in r.values})
        for r in more[:200]
    ]
    assert not due_after("few", more[:200])
    assert due_after("many", more[:400])
    assert due_after("columns", [Record(r.key, {**r.values, "tag": "x"}) for r in more[:30]])
    assert due_after("drift", strange)


def test_a_split_starts_no_training_but_the_next_one_learns_from_it(tmp_path, crowd):
    with Deduplicator(tmp_path, PINNED) as store:
        store.add(crowd.records[:200])
        twins = [Record(RecordKey("twins", name), {"name": "Ada Quarrington"}) for name in "ab"]
        strangers = [Record(RecordKey("odd", name), {"name": name}) for name in ("Otto", "Zita")]
        store.add([*twins, *strangers])
        ours, theirs = (record.key for record in twins)
        store.judge(ours, theirs, "match")
        store.train()

        split = store.split(ours)  # which reverses that answer
        store.join(*(store.entity(record.key).id for record in strangers))
        assert not is_due(store.engine.store, Settings())
        assert not is_due(store.engine.store, Settings(), store.judgements())  # as on Kafka
        proposal = store.train()
        assert proposal.reason.startswith("the labels changed")
        assert proposal.model.provenance.lessons.label_count == len(store.judgements()) > 1

        store.undo(split)
        assert not is_due(store.engine.store, Settings())
        store.judge(ours, theirs, None)
        assert is_due(store.engine.store, Settings())


def test_a_pinned_model_survives_growth_and_numbers_are_never_reused(deduplicator, crowd):
    deduplicator.add(crowd.records[:300])
    deduplicator.add(crowd.records[300:600])
    assert [model.number for model in deduplicator.models()] == [0, 1, 2]
    deduplicator.pin(deduplicator.model(1))
    deduplicator.add(crowd.records[600:1200])
    assert deduplicator.model().number == 1
    deduplicator.unpin()
    deduplicator.add(crowd.records[1200:1300])
    assert deduplicator.model().number == 3
    with pytest.raises(ModelError, match="keeps no model 9"):
        deduplicator.model(9)


def test_the_shipped_starter_is_what_the_shipped_library_gives():
    shipped, library = Model.starter(), Library.packaged()
    assert set(shipped.provenance.sources) == library.sources.keys()
    assert sum(file.stat().st_size for file in STARTER_FOLDER.iterdir()) < 10_000_000
    # Each network is fitted alone, so one speaks for all.
    refitted = fit_starter(library=replace(library, networks=library.networks[:1]))
    task = library.sources["generated-people"].samples[0].as_task()
    scores = [
        Classifier.of(model.transfer[:1], task.profile).log_odds(task.compared)
        for model in (shipped, refitted)
    ]
    assert np.corrcoef(*scores)[0, 1] > 0.99
    assert refitted.rival_weights == pytest.approx(shipped.rival_weights, abs=0.01)


def test_an_unknown_source_cannot_be_left_out():
    with pytest.raises(InputError, match="no source is named 'febrl'"):
        fit_starter(["febrl"])


def test_a_model_that_was_in_training_does_not_undo_a_pin(deduplicator):
    deduplicator.pin()
    late = replace(deduplicator.model(), number=1)
    [refusal] = deduplicator.engine.apply([Switch(late.to_bytes())])
    assert "is pinned" in refusal.reason
    assert deduplicator.model().number == 0


def test_a_version_is_that_of_the_bytes_that_were_stored():
    body = read_bundle(Model.starter().to_bytes(), dict)
    del body["provenance"]["reason"]  # as if it came from a release that lacked this
    stored = write_bundle(body)
    model = Model.from_bytes(stored)
    assert (model.to_bytes(), model.version) == (stored, f"0-{checksum_of(stored)[:8]}")


def test_a_large_stores_sample_ignores_arrival_order_and_keeps_judged_records(
    tmp_path, crowd, monkeypatch
):
    monkeypatch.setattr(snapshot, "MAX_RECORDS", 250)
    judged = [Judgement(crowd.records[0].key, r.key, "distinct") for r in crowd.records[1:10]]
    samples = []
    for step in (1, -1):
        with Deduplicator(tmp_path / str(step), PINNED) as store:
            store.add(crowd.records[::step])
            samples.append(snapshot.Snapshot.of(store.engine.store, judged, None).sample())
    assert samples[0] == samples[1] and 200 < len(samples[0]) < 320
    assert all(record in samples[0] for record in crowd.records[:10])
