"""Feature augmentation takes the Bayesian head's place only on clear evidence."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from stream_er.matching import Model
from stream_er.matching.provenance import Lessons
from stream_er.methods.augmentation import ALGORITHM, MIN_ANSWERS
from stream_er.records import Judgement, Rules
from stream_er.training import answers
from stream_er.training.adapting import adapt
from stream_er.training.dataset import Dataset


@pytest.fixture(scope="module")
def teach(make_crowd):
    """Gives the algorithm that some answers choose, its F1 on other pairs, and its promotion."""
    crowd, starter = make_crowd(800, 114, duplicates=0.5), Model.starter()
    records = crowd.records
    dataset = Dataset.of(records, starter.encoder, starter.bands, Rules(), len(records))
    truth = dataset.together(crowd.truth.entities)
    shuffled = np.random.default_rng(0).permutation(len(dataset))
    alternating = np.ravel(
        [shuffled[truth[shuffled] == side][:100] for side in (True, False)], order="F"
    )

    def teach(count):
        judgements = [
            Judgement(
                records[dataset.rows[pair]].key,
                records[dataset.partners[pair]].key,
                "match" if truth[pair] else "distinct",
            )
            for pair in alternating[:count]
        ]
        model = adapt(starter, records, judgements, Lessons())
        is_earned = not model.provenance.check.is_worse
        seen = Dataset.of(records, model.encoder, model.bands, Rules(), len(records), judgements)
        called, others = model.classifier.log_odds(seen.compared) > 0, seen.labels < 0
        right = seen.together(crowd.truth.entities)
        return model.provenance.algorithm, f1_score(right[others], called[others]), is_earned

    return teach


def test_a_sound_head_keeps_its_place(teach):
    algorithm, f1, is_earned = teach(100)
    assert algorithm in [prior.name for prior in answers.PRIORS] and f1 > 0.9 and is_earned


def test_a_head_that_cannot_learn_gives_way_once_there_are_enough_answers(teach, monkeypatch):
    monkeypatch.setattr(answers, "PRIORS", (answers.Prior("stubborn", 1, 1e-6, trust=0),))
    assert teach(MIN_ANSWERS - 1)[0] == "stubborn"
    algorithm, f1, is_earned = teach(MIN_ANSWERS)
    assert algorithm == ALGORITHM and f1 > 0.9 and is_earned
