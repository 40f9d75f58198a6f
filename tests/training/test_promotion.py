"""Which labels check a new model, and what is said of one that does not take over."""

import random
import shutil
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from stream_er import Deduplicator, training
from stream_er.errors import ModelError
from stream_er.matching.classifier import CONSTANT
from stream_er.methods import augmentation
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.storage.state import read_bundle
from stream_er.training import retraining
from stream_er.training.answers import Learner

PINNED = Settings(model=ModelSettings(pinned=True))


@pytest.mark.parametrize("times", [(0.0, 0.0), (9e9, 1.0)], ids=["no times", "a clock ahead"])
def test_the_labels_that_came_after_a_model_check_the_next(tmp_path, make_crowd, times):
    crowd = make_crowd(600, 101, noise=2)
    for at, count in zip(times, (30, 20), strict=True):
        with Deduplicator(tmp_path, PINNED) as store:
            store.add(crowd.records)
            answers = crowd.answer(store.questions(count))
            store.judge_all(structs.replace(answer, at=at) for answer in answers)
            proposal = store.train()
            assert proposal.model.provenance.check.label_count == count
            store.pin(proposal.model)


@pytest.mark.parametrize("width", [26, 30])
def test_word_vectors_that_diverge_do_not_spoil_the_model(tmp_path, width):
    dice = random.Random(0)
    codes = ([f"{dice.randrange(60):0{width}}" for _ in range(8)] for _ in range(600))
    with Deduplicator(tmp_path, PINNED) as store:
        store.add({"id": str(n), "notes": " ".join(row)} for n, row in enumerate(codes))
        assert store.train().promoted and store.model().number == 1


@pytest.mark.parametrize("caught_by", ["training", "the engine"])
def test_a_malformed_model_is_not_called_promoted(tmp_path, monkeypatch, caught_by):
    with Deduplicator(tmp_path, PINNED) as store:
        store.add([{"id": "1", "name": "Ines Farrow"}])
        starter = store.model()
        spoilt = replace(starter, number=1, rival_weights=starter.rival_weights * np.nan)
        if caught_by == "training":
            monkeypatch.setattr(retraining, "adapt", lambda *_: spoilt)
            assert not training.retrain(store.engine.store, PINNED).promoted
        else:
            monkeypatch.setattr(
                training, "retrain", lambda *_, **__: training.Proposal(spoilt, True, "")
            )
        proposal = store.train()
        assert not proposal.promoted and "malformed" in proposal.reason
        assert store.model().version == starter.version


@pytest.fixture(scope="module")
def adapted(tmp_path_factory, make_crowd):
    crowd, directory = make_crowd(1200, 101, noise=2), tmp_path_factory.mktemp("adapted")
    with Deduplicator(directory) as store:
        store.add(crowd.records)
    return crowd, directory


def opened(adapted, tmp_path, **model):
    directory = shutil.copytree(adapted[1], tmp_path / "store")
    return Deduplicator(directory, Settings(model=ModelSettings(**model)))


def test_honest_rounds_of_answers_are_promoted(adapted, tmp_path):
    with opened(adapted, tmp_path) as store:
        for count in (5, 15, 50):
            store.judge_all(adapted[0].answer(store.questions(count)))
            assert store.train().promoted and store.candidate() is None


def test_a_model_that_adds_false_matches_is_held_back(adapted, tmp_path, monkeypatch):
    fit = Learner.fit

    def too_eager(learner, pairs, labels):
        posterior = fit(learner, pairs, labels)
        head = posterior.head + 12 * np.eye(len(posterior.head))[CONSTANT]
        return replace(posterior, head=head, scores=posterior.scores + 12)

    crowd = adapted[0]
    with opened(adapted, tmp_path) as store:
        store.judge_all(crowd.answer(store.questions(200)))
        before = crowd.quality(store)
        monkeypatch.setattr(Learner, "fit", too_eager)
        monkeypatch.setattr(augmentation, "MIN_ANSWERS", 10**6)  # or it would come to the rescue
        proposal = store.train()
        assert not proposal.promoted and "more harm than good" in proposal.reason
        assert crowd.quality(store) == before
        store.approve()  # which shows that the check was right
        assert crowd.quality(store).precision < before.precision - 0.02


@pytest.mark.parametrize(("floor", "is_promoted"), [(0.3, True), (1.0, False)])
def test_a_model_under_the_precision_floor_waits(adapted, tmp_path, floor, is_promoted):
    with opened(adapted, tmp_path, min_precision=floor) as store:
        store.judge_all(adapted[0].answer(store.questions(5)))
        proposal = store.train()
        assert proposal.promoted == is_promoted == (store.candidate() is None)
        assert ("model.min_precision" in proposal.reason) != is_promoted


def groups(assignments):
    members = defaultdict(set)
    for key, entity in assignments.items():
        members[entity].add(key)
    return members.values()


def test_a_preview_changes_nothing_and_foretells_what_approval_does(adapted, tmp_path):
    with opened(adapted, tmp_path, needs_approval=True) as store:
        store.judge_all(adapted[0].answer(store.questions(30)))
        serving, before = store.model().version, store.assignments()
        assert not store.train().promoted
    with Deduplicator(tmp_path / "store") as store:
        files, waiting = set(store.directory.glob("*/")), store.candidate().version
        preview = store.preview()
        assert (store.model().version, store.assignments()) == (serving, before)
        assert set(store.directory.glob("*/")) == files
        store.approve()
        after = store.assignments()
        assert store.model().version == waiting and not store.view.pinned
        with pytest.raises(ModelError, match="no model is waiting"):
            store.approve()
    assert preview.merges.count + preview.splits.count > 0
    for changes, joined, parted in (preview.merges, after, before), (preview.splits, before, after):
        assert changes.count == sum(len({parted[key] for key in g}) > 1 for g in groups(joined))
        assert all(joined[a] == joined[b] and parted[a] != parted[b] for a, b in changes.examples)
        assert len(changes.examples) == min(changes.count, 5)


def test_a_waiting_model_is_trained_once_and_a_rejected_one_is_deleted(tmp_path, make_crowd):
    records, settings = (
        make_crowd(300, 3).records,
        Settings(model=ModelSettings(needs_approval=True)),
    )
    stages = []
    for _ in range(2):
        with Deduplicator(tmp_path, settings, on_progress=lambda *at: stages.append(at)) as store:
            store.add(records)
            assert store.model().number == 0 and stages.count(("Training", 0, 1)) == 1
    with Deduplicator(tmp_path, settings) as store:
        version = store.candidate().version
        store.reject()
        assert store.candidate() is None and not read_bundle(store.engine.store, version)
