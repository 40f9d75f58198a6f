"""Queries that work on part of the store at a time give what they would give on all of it."""

import pytest

from stream_er import Deduplicator, Record, RecordKey, Rules
from stream_er.queries import lookup
from stream_er.settings.sections import ModelSettings, Settings
from stream_er.synthetic import people


@pytest.fixture(scope="module", params=[Rules(), Rules(unique_sources=frozenset("a"))])
def store(request, tmp_path_factory):
    records = [
        Record(RecordKey("ab"[number % 2], str(number)), record.values)
        for number, (record, _) in enumerate(people(1000, 3))
    ]
    settings = Settings(model=ModelSettings(pinned=True))
    with Deduplicator(tmp_path_factory.mktemp("state"), settings) as opened:
        opened.add(records, rules=request.param)
        opened.delete(*(record.key for record in records[::25]))
        for question in opened.questions(20)[::2]:
            opened.judge(question.left.key, question.right.key, "distinct")
        yield opened


def test_a_few_questions_are_the_first_of_all(store):
    everything = store.questions(10**6)
    assert len(everything) > 100
    for count in range(40):
        assert store.questions(count) == everything[:count]


def test_entities_in_chunks_are_those_looked_up_alone(store):
    engine = store.matched()
    entities = list(lookup.entities(engine, store.settings.golden))
    assert len(entities) == lookup.entity_count(engine) > 500
    assert entities == [store.entity(entity.id) for entity in entities]
    assert {r.key: e.id for e in entities for r in e.records} == store.assignments()
