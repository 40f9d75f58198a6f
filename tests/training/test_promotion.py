"""Which labels check a new model, and what is said of one that does not take over."""

import random
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from stream_er import Deduplicator, training
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.training import retraining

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
            monkeypatch.setattr(retraining, "adapt", lambda *_: (spoilt, True))
            assert not training.retrain(store.engine.store, PINNED).promoted
        else:
            monkeypatch.setattr(
                training, "retrain", lambda *_, **__: training.Proposal(spoilt, True, "")
            )
        proposal = store.train()
        assert not proposal.promoted and "malformed" in proposal.reason
        assert store.model().version == starter.version
