"""Choosing methods as a user does: by settings, and with `tune-blocking`."""

import json
import sys
import tomllib
from collections import Counter
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from stream_er import Deduplicator
from stream_er.cli import main
from stream_er.cli.tuning import _advice, tune_blocking
from stream_er.encoding import Encoder
from stream_er.encoding.grams import empty_grams
from stream_er.errors import InputError, SettingsError
from stream_er.evaluation.blocking import Point, Trial, pairs_of
from stream_er.evaluation.neighbours import gram_matrix
from stream_er.matching import Model
from stream_er.matching.blocking import Bands
from stream_er.methods.ensemble.teaching import with_ensemble
from stream_er.methods.examples import Scoring
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.settings import Settings, load_settings
from stream_er.settings.sections import BlockingSettings, TrainingSettings
from stream_er.training import retrain, siamese
from stream_er.training.dataset import Dataset
from stream_er.training.reports import Survey
from stream_er.training.siamese import train_on_study
from stream_er.training.tuning import Tuning


def as_file(folder, records):
    rows = (
        {"source": record.key.source, "id": record.key.id, **record.values} for record in records
    )
    (folder / "people.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return str(folder / "people.jsonl")


def test_resolve_follows_the_settings_there_and_back(tmp_path, make_crowd):
    crowd, state = make_crowd(1000, 114, duplicates=0.5), ["--state", str(tmp_path / "state")]
    resolve = ["resolve", as_file(tmp_path, crowd.records), *state, "--out", "-"]
    for chosen, reported in [
        (
            {"CLASSIFIER": "ensemble", "BLOCKING__FAMILY": "sign_projection"},
            "SVMs. Blocking: sign_projection of the grams, in 32 bands of 12.",
        ),
        (
            {"BLOCKING": '{"family": "bucketed_projection", "vector": "embedding", "bands": 9}'},
            "networks. Blocking: bucketed_projection of the embedding, in 9 bands of 20.",
        ),
        ({}, "networks. Blocking: minhash of the grams, in 16 bands of 2."),
    ]:
        runner = CliRunner(env={f"STREAM_ER_TRAINING__{key}": v for key, v in chosen.items()})
        assert runner.invoke(main, resolve, catch_exceptions=False).exit_code == 0
        with Deduplicator(tmp_path / "state", Settings()) as store:
            assert crowd.quality(store).f1 > 0.9
            assert reported in Survey(store.model(), np.zeros(0), []).report()


def test_resolve_trains_a_siamese_encoder_and_goes_back(torch, tmp_path, make_crowd):
    crowd, state = make_crowd(1000, 114, duplicates=0.5), ["--state", str(tmp_path / "state")]
    resolve = ["resolve", as_file(tmp_path, crowd.records), *state, "--out", "-"]
    for name in ("siamese", "fasttext"):
        runner = CliRunner(env={"STREAM_ER_TRAINING__ENCODER": name})
        assert runner.invoke(main, resolve, catch_exceptions=False).exit_code == 0
        with Deduplicator(tmp_path / "state", Settings()) as store:
            assert crowd.quality(store).f1 > 0.9
            assert bool(store.model().encoder.siamese) == (name == "siamese")
            assert f"Encoder: {name}." in Survey(store.model(), np.zeros(0), []).report()


def test_an_ensemble_is_checked_on_labels_before_promotion(tmp_path, make_crowd):
    crowd = make_crowd(800, 114, duplicates=0.5)
    with Deduplicator(
        tmp_path, Settings(training=TrainingSettings(classifier="ensemble"))
    ) as store:
        store.add(crowd.records)
        store.judge_all(crowd.answer(store.questions(40)))
        model = store.train().model
        assert model.classifier.ensemble and model.provenance.check.label_count == 40


def test_the_siamese_network_learns_the_newest_labels_and_its_check_does_not(
    torch, tmp_path, make_crowd, monkeypatch
):
    crowd, taught = make_crowd(600, 114, duplicates=0.5), {}

    def train_briefly(*arguments):
        taught[len(arguments[-1])] = train_on_study(*arguments, siamese.Recipe(steps=5))
        return taught[len(arguments[-1])]

    monkeypatch.setattr(siamese, "train_on_study", train_briefly)
    with Deduplicator(tmp_path, Settings(training=TrainingSettings(encoder="siamese"))) as store:
        store.add(crowd.records)
        # All as matches, so that the examples differ from those that the entities give.
        store.judge_all(Judgement(q.left.key, q.right.key, "match") for q in store.questions(20))
        taught.clear()
        model = store.train().model
    assert taught.keys() == {0, 20} and model.provenance.check.label_count == 20
    assert np.array_equal(model.encoder.siamese.weights, taught[20].weights)
    assert not np.array_equal(taught[0].weights, taught[20].weights)


def test_an_ensembles_rival_weights_suit_its_own_scale(make_crowd):
    crowd, starter, copies = make_crowd(1500, 114, duplicates=0.5), Model.starter(), Counter()
    records = []
    for record, entity in crowd.labelled:
        copies[entity] += 1
        records.append(Record(RecordKey(str(copies[entity]), record.key.id), record.values))
    rules = Rules(unique_sources=frozenset(record.key.source for record in records))
    dataset = Dataset.of(records, starter.encoder, starter.bands, rules, len(records))
    truth, weights = dataset.together(crowd.truth.entities), starter.rival_weights
    # The teacher's second stage is on a scale of its own, far too steep for the ensemble's scores.
    classifier, refitted = with_ensemble(dataset, Scoring(starter.classifier, weights * 20))
    assert classifier.ensemble
    log_odds = classifier.log_odds(dataset.compared)
    ours, inherited = (
        np.logaddexp(0, np.where(truth, -1, 1) * dataset.scores(log_odds, each)).mean()
        for each in (refitted, weights * 20)
    )
    assert ours < inherited / 2


def test_the_report_names_the_scenario_the_algorithm_and_the_expected_precision(tmp_path, crowd):
    def shown(*command):
        arguments = ["model", *command, "--state", str(tmp_path)]
        return CliRunner().invoke(main, arguments, catch_exceptions=False).stdout

    with Deduplicator(tmp_path, Settings()) as store:
        store.add(crowd.records[:800])
        store.judge_all(crowd.answer(store.questions(5)))
        provenance = store.train().model.provenance
    report, (low, high) = shown("report"), provenance.assessment.precision_interval
    assert "(adequate, limited)" in report and f"labels by: {provenance.algorithm}." in report
    expected = f"{provenance.assessment.precision:.3f} (90% interval {low:.3f} to {high:.3f})"
    assert f"Expected precision: {expected}" in report
    assert "Expected precision: unknown" in shown("report", "0")
    ranked = [line.split()[0] for line in shown("sources").splitlines()[1:]]
    assert sorted(ranked) == sorted(provenance.sources)
    assert ranked.index("generated-people") < ranked.index("abt-buy")


def test_bands_chosen_for_a_small_store_are_kept_as_it_grows(tmp_path, crowd):
    training = TrainingSettings(blocking=BlockingSettings("sign_projection"))
    with Deduplicator(tmp_path, Settings(training=training)) as store:
        store.add(crowd.records[:50])
        store.train()
        store.add(crowd.records[50:300])
        assert store.model().bands.projections and not store.model().encoder.is_cold


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('vector = "embedding"', "training.blocking: minhash hashes only grams"),
        ('family = "cosine"', "expected one of .*sign_projection"),
        ("bands = 65", "training.blocking.bands"),
        ("width = nan", "training.blocking.width"),
    ],
)
def test_blocking_that_cannot_work_is_refused(tmp_path, text, reason):
    (tmp_path / "settings.toml").write_text(f"[training.blocking]\n{text}")
    with pytest.raises(SettingsError, match=reason):
        load_settings(tmp_path / "settings.toml")


def test_tuning_plots_every_family_and_says_what_stands_in_for_truth(tmp_path, crowd):
    path = as_file(tmp_path, crowd.records[:1000])
    output = CliRunner().invoke(tune_blocking, [path], catch_exceptions=False).output
    plot = "".join(line[6:] for line in output.splitlines() if line[4:6] == " |")
    assert set(plot) >= set("MSBsb")
    assert "stand in for the truth" in output and "minhash of the grams (present)" in output
    assert "Keep the present settings" in output


def test_tuning_recommends_only_a_gain_beyond_chance_and_as_settings_that_load():
    present, other = BlockingSettings(), BlockingSettings("bucketed_projection", "grams", 20, 8)
    tuning = Tuning(0, 1000, {}, [(Point(present, 0.9, 5), 0), (Point(other, 0.95, 5), 0)])
    assert replace(tuning, pair_count=100).recommended == present
    advised = tomllib.loads(_advice(tuning).partition("\n\n")[2])
    assert msgspec.convert(advised, Settings).training.blocking == other


@pytest.mark.parametrize(("count", "reason"), [(0, "200 records"), (250, "likely duplicates")])
def test_tuning_refuses_records_that_can_show_nothing(make_crowd, count, reason):
    with pytest.raises(InputError, match=reason):
        Tuning.of(make_crowd(250, 113, duplicates=0).records[:count], Settings(), 100)


def test_a_trial_counts_what_plain_sets_and_sorting_count(crowd):
    records = [Record(RecordKey("ab"[i % 2], str(i)), crowd.records[i].values) for i in range(200)]
    rules = Rules(link_only=True)
    encoder, settings = Encoder.adapt(records, {}), BlockingSettings(bands=64, rows=2)
    trial, rows = Trial(records, encoder, rules), np.arange(200)
    encoded, rarity = encoder.encode(records), encoder.statistics.gram_rarity
    keys = Bands.choose(settings).keys(encoded, rows, rarity, empty_grams())
    allowed = {(a, b) for a in rows for b in rows if records[a].key.source != records[b].key.source}
    met = {(a, b) for a, b in allowed if set(keys[a, :10]) & set(keys[b, :10])}

    wanted = pairs_of(rows, trial.exact(rows, 1))
    vectors = gram_matrix(encoded, rarity)
    cosines = (vectors @ vectors.T).toarray()
    for a, b in wanted.T[:20]:
        assert cosines[a, b] == pytest.approx(max(cosines[p] for p in allowed if p[0] == a))
    point = trial.alone(settings, wanted)[9]
    assert point.settings.bands == 10 and point.candidates == len(met) / 200 > 0
    assert point.recall == np.mean([(a, b) in met for a, b in wanted.T])


def test_a_missing_pytorch_is_reported_before_training(tmp_path, crowd, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    settings = Settings(training=TrainingSettings(encoder="siamese"))
    with Deduplicator(tmp_path, Settings()) as store:
        store.add(crowd.records[:50])  # too few for a network to be tried
        with pytest.raises(SettingsError, match="needs PyTorch"):
            retrain(store.engine.store, settings)
    with pytest.raises(SettingsError, match="needs PyTorch"):
        Tuning.of([], settings, 100)
