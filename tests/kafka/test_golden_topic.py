"""The golden topic against what a lookup of each entity gives, with no broker."""

import json
import random

import pytest
from msgspec.structs import replace

from stream_er.engine import Engine, View
from stream_er.engine.log import Delete, Judge, Put, Rematch, Switch
from stream_er.matching.kept import first_model
from stream_er.queries.lookup import entity_at, founders
from stream_er.records import Judgement, Record, RecordKey
from stream_er.settings import Settings
from stream_er.settings.kafka import KafkaSettings
from stream_er.settings.sections import GoldenSettings, ModelSettings
from stream_er.storage import Store
from stream_er.storage.catalog import Catalog
from stream_er_agents.golden import GoldenPublisher

ON = Settings(kafka=KafkaSettings(golden=True, rematch_step=40))


class Topic:
    """What a sink would hold."""

    def __init__(self, store):
        self.engine, self.latest = Engine(store, ON), {}

    def start(self, settings):
        self.settings = settings
        self.publisher = GoldenPublisher(View(self.engine), self.engine.store, settings, "golden")

    def apply(self, entries):
        self.latest.update(self.publisher.messages(self.engine.apply(entries)))
        self.engine.store.commit()

    def finish_sweep(self):
        while self.publisher.is_sweeping:
            self.apply([])

    def held(self):
        messages = [json.loads(value) for value in self.latest.values() if value]
        return {item["entity_id"]: (item["size"], item["values"]) for item in messages}

    def expected(self):
        found = (
            entity_at(View(self.engine), row, self.settings.golden)
            for row in founders(View(self.engine))
        )
        return {
            entity.id: (len(entity.records), {k: v.value for k, v in entity.golden.items()})
            for entity in found
        }


@pytest.fixture
def topic(tmp_path):
    with Store(tmp_path) as store:
        yield Topic(store)


@pytest.mark.parametrize(
    "rules",
    [
        GoldenSettings(),
        GoldenSettings("newest", {"Mail": "longest"}, ("b",)),
        GoldenSettings("source_priority", {"note": "most_frequent"}, ("c", "a")),
    ],
)
def test_it_follows_arrivals_updates_deletes_and_judgements(topic, records, rules):
    dice = random.Random(3)
    keys = [RecordKey(dice.choice("abc"), str(number)) for number in range(200)]

    def entry():
        left, right = sorted(dice.sample(keys, 2))
        if (roll := dice.random()) < 0.1:
            return Delete(left)
        if roll < 0.15:
            return Judge(Judgement(left, right, dice.choice(["match", "distinct"])))
        person = records[dice.choice([0, 1, int(left.id) % 20])]
        note = {"note": dice.choice(["n/a", "keen", "late", "moved away"])}
        mail = {dice.choice(["Mail", "e-mail"]): f"{'x' * dice.randint(1, 4)}@example.org"}
        extra = note | (mail if roll > 0.9 else {})
        return Put(Record(dice.choice([left, right]), person.values | extra), dice.randrange(5))

    topic.start(replace(ON, golden=rules))
    largest = 0
    for _ in range(80):
        topic.apply([entry() for _ in range(dice.randint(1, 9))])
        assert topic.held() == topic.expected()
        largest = max([largest, *(size for size, _ in topic.held().values())])
    assert largest > 16
    assert None in topic.latest.values()


def test_an_arrival_at_a_large_entity_reads_no_other_member(topic, records, monkeypatch):
    copies = [Put(Record(RecordKey("crm", str(n)), records[0].values)) for n in range(1010)]
    topic.start(ON)
    topic.apply(copies[:1000])
    read, original = [], Catalog.records
    for copy in copies[1000:]:
        events = topic.engine.apply([copy])
        with monkeypatch.context() as patch:
            patch.setattr(
                Catalog, "records", lambda *both: read.append(len(both[1])) or original(*both)
            )
            topic.latest.update(topic.publisher.messages(events))
    assert read == [1] * 10
    assert [size for size, _ in topic.held().values()] == [1010]


def test_changed_settings_rewrite_the_topic_across_a_restart(topic, records):
    topic.start(Settings())
    topic.apply([Put(record) for record in records[:300]])
    assert not topic.latest

    for settings in (ON, replace(ON, golden=GoldenSettings("longest"))):
        topic.start(settings)
        topic.apply([])
        topic.start(settings)
        assert topic.held() != topic.expected()
        topic.finish_sweep()
        assert topic.held() == topic.expected()

    topic.start(Settings())  # nothing would erase what the topic still holds
    topic.finish_sweep()
    assert topic.held() == {}


def test_a_model_that_reads_a_column_differently_rewrites_the_topic(topic, records):
    topic.start(ON)
    topic.apply([Put(Record(item.key, item.values | {"note": "n/a"})) for item in records[:100]])
    before = topic.held()
    model = first_model(Settings(model=ModelSettings(kinds={"note": "ignored"})))
    topic.apply([Switch(model.to_bytes()), Rematch()])
    topic.finish_sweep()
    assert topic.held() == topic.expected()
    assert all("n/a" in values.values() for _, values in topic.held().values())
    assert not any("n/a" in values.values() for _, values in before.values())
