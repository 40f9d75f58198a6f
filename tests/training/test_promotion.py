"""Which labels check a new model, and what is said of one that does not take over."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from stream_er import Deduplicator, training
from stream_er.settings.sections import ModelSettings, Settings, TrainingSettings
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


def test_word_vectors_beyond_float16_give_a_model(tmp_path, make_crowd):
    records = make_crowd(300, 101).records
    words = {word.lower() for r in records for value in r.values.values() for word in value.split()}
    vectors = np.random.default_rng(0).normal(size=(len(words), 8)) * 1e6
    lines = [f"{w} {' '.join(map(str, v))}" for w, v in zip(sorted(words), vectors, strict=True)]
    (tmp_path / "huge.vec").write_text("\n".join([f"{len(lines)} 8", *lines]))
    settings = TrainingSettings(word_vectors=str(tmp_path / "huge.vec"))
    with Deduplicator(tmp_path, structs.replace(PINNED, training=settings)) as store:
        store.add(records)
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
