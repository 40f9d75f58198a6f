import pytest

from stream_er.evaluation.labelled import LabelledSet
from stream_er.evaluation.pairwise import pairwise_quality
from stream_er.records import Judgement, Rules
from stream_er.synthetic import people


class Crowd:
    """Noisy people, with a seed that the starter has not learned from."""

    def __init__(self, count, seed, **options):
        self.labelled = people(count, seed, **options)
        self.truth = LabelledSet.of("crowd", self.labelled, Rules(), "people")
        self.records = self.truth.records
        self.entity_of = {record.key: entity for record, entity in self.labelled}

    def quality(self, store):
        found = store.assignments()
        return pairwise_quality(self.truth, [found[record.key] for record in self.records])

    def answer(self, questions, at=1.0):
        pairs = [(question.left.key, question.right.key) for question in questions]
        return [
            Judgement(
                a, b, "match" if self.entity_of[a] == self.entity_of[b] else "distinct", at=at
            )
            for a, b in pairs
        ]


@pytest.fixture(scope="session")
def crowd():
    return Crowd(2500, 101, noise=2)


@pytest.fixture(scope="session")
def make_crowd():
    return Crowd
