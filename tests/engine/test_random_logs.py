"""Random logs through the whole engine, with the starter model doing the scoring."""

import random
import zlib
from dataclasses import replace
from functools import cache

import msgspec
import pytest

from stream_er.engine import Engine, View
from stream_er.engine.events import RefusalEvent
from stream_er.engine.log import Delete, Expire, Judge, Load, Put, Rematch, Switch
from stream_er.engine.sharding import Shards
from stream_er.errors import UnknownRecordError
from stream_er.matching import Model
from stream_er.queries import lookup
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.records.record import PackedRecord
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.synthetic import people
from tests.engine.consumer import Consumer
from tests.entities.oracle import Oracle, contradicts, partition

RULES = {
    "plain": Rules(),
    "link-only": Rules(link_only=True),
    "one-unique": Rules(unique_sources=frozenset("a")),
    "all-unique": Rules(link_only=True, unique_sources=frozenset("abc")),
}


@cache
def bundles():
    """The starter, and two that doubt, so that many pairs lie near the threshold."""
    starter = Model.starter()
    found = [starter.to_bytes()]
    for number, scale in enumerate([0.3, 0.1], 1):
        classifier = replace(starter.classifier, head=starter.classifier.head * scale)
        found.append(replace(starter, number=number, classifier=classifier).to_bytes())
    return found


def random_log(seed, rules, length, copies=0):
    dice = random.Random(seed)
    pool = [record.values for record, _ in people(30, seed, duplicates=0.8, noise=2)]
    keys = [RecordKey(source, str(number)) for source in "abc" for number in range(9)]
    log = [Switch(dice.choice(bundles()), rules)]
    for number in range(copies):
        keys.append(RecordKey("bc"[number % 2], f"copy-{number}"))
        log.append(Put(Record(keys[-1], pool[0]), length - 9 + number % 70))
    judged, stored = [], []
    for now in range(length):
        # Some records are sparse, or mix two people, and so fit several entities.
        values = dice.choice(pool)
        if dice.random() < 0.3:
            mixed = dice.choice([values, dice.choice(pool)]) | dict(list(values.items())[:3])
            values = {column: value for column, value in mixed.items() if dice.random() < 0.7}
        stored.append(Record(dice.choice(keys), values))
        judged.append(dice.choice(judged) if now % 3 == 1 else dice.choices(keys[:9] + keys, k=2))
        entries = {
            30: [Put(stored[-1], now)],
            3: [Put(dice.choice(stored), now)],
            10: [Load(packed(stored[-1]), now)],
            8: [Delete(dice.choice(keys))],
            20: [Judge(Judgement(*judged[-1], dice.choice(["match", "distinct", None])))],
            2: [Expire(now - dice.randrange(20, 90))],
            4: [Switch(dice.choice([None, *bundles()]), dice.choice([None, rules, Rules()]))],
            14: [Rematch(dice.choice([0, 1, 5, 5, 30, 2000]))],
        }
        log += entries[dice.choices(list(entries), list(entries))[0]]
    return [*log, Rematch(), Rematch()]


def packed(record):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(record), type=PackedRecord)


class Truth:
    """What the log says, with no engine."""

    def __init__(self):
        self.records, self.labels = {}, {}

    def apply(self, entry):
        """Returns whether the entry must be refused."""
        match entry:
            case Load(record, at):
                self.apply(Put(record.unpack(), at))
            case Put(record, at):
                if self.records.get(record.key, [None])[0] != record.values:
                    self.records.pop(record.key, None)
                    self.records[record.key] = record.values, at
            case Delete(key):
                self.records.pop(key, None)
            case Expire(before):
                self.records = {
                    key: kept for key, kept in self.records.items() if kept[1] >= before
                }
            case Judge(judgement):
                ends = frozenset((judgement.left, judgement.right))
                labels = {**self.labels, ends: judgement.label}
                if len(ends & self.records.keys()) < 2 or contradicts(labels):
                    return True
                self.labels = labels
        self.labels = {
            ends: label
            for ends, label in self.labels.items()
            if label and ends <= self.records.keys()
        }
        return False


def check_against_oracle(engine, truth, consumer):
    assert engine.catalog.row_by_key.keys() == truth.records.keys()
    assert {frozenset((j.left, j.right)): j.label for j in engine.judgements} == truth.labels
    matched = [k for k in truth.records if engine.catalog.row_of(k) < engine.active.next_row]
    assert consumer.entity_of == {
        key: f"e{engine.resolver.entities[engine.catalog.row_of(key)]}" for key in matched
    }
    rules = engine.rules
    oracle = Oracle(
        {key: zlib.crc32(f"{key.source}\0{key.id}".encode()) for key in matched},
        {key: key.source for key in matched if key.source in rules.unique_sources},
        engine.resolver.all_pairs(),
        engine.catalog.keys,
        truth.labels,
        engine.model.rival_weights,
    )
    assert partition(consumer.entity_of) == oracle.entities
    assert (set(consumer.matches), set(consumer.reviews)) == (oracle.matches, oracle.reviews)
    for review in consumer.reviews.values():
        assert review.left_values == truth.records[review.left][0]
        assert review.right_values == truth.records[review.right][0]
    for pair in oracle.pairs:
        if pair.score is not None and (source := pair.earlier.source) == pair.later.source:
            assert not rules.link_only and source not in rules.unique_sources
    return oracle


def check_retired_ids(engine, consumer):
    for asked in consumer.seen_ids:
        heir = asked
        while heir in consumer.successors:
            heir = consumer.successors[heir]
        if heir in consumer.members:
            assert (
                engine.catalog.keys[lookup.row_in_entity(View(engine), asked)]
                in consumer.members[heir]
            )
        else:
            with pytest.raises(UnknownRecordError, match="deleted"):
                lookup.row_in_entity(View(engine), asked)


def local(count):
    return Shards.local(count) if count > 1 else None


def numbers(consumer):
    return {key: int(entity[1:]) for key, entity in consumer.entity_of.items()}


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize(("seed", "shards"), [(0, 1), (1, 1), (2, 1), (3, 3)])
def test_entities_equal_clustering_from_scratch_after_every_entry(tmp_path, seed, shards, rules):
    dice, truth, consumer = random.Random(seed), Truth(), Consumer()
    with Store(tmp_path) as store:
        engine = Engine(store, Settings(), local(shards))
        for entry in random_log(seed, RULES[rules], 250):
            before, last_id = numbers(consumer), engine.resolver.last_entity
            settles_once = not engine.active.is_behind
            events = engine.apply([entry])
            assert any(isinstance(event, RefusalEvent) for event in events) == truth.apply(entry)
            consumer(events)
            if dice.random() < 0.08:
                store.commit()
                engine = Engine(store, Settings(), local(shards))
            oracle = check_against_oracle(engine, truth, consumer)
            if settles_once:
                oracle.check_ids(before, numbers(consumer), last_id)
        assert consumer.entity_of.keys() == truth.records.keys() and consumer.successors
        check_retired_ids(engine, consumer)


def replay(folder, log, cut_chance, restart_chance, new_shards=lambda: None):
    """The events, and all that is stored after each tenth of the log."""
    dice, events, snapshots, batch = random.Random(0), [], [], []
    with Store(folder) as store:
        engine = Engine(store, Settings(), new_shards())
        for place, entry in enumerate(log, 1):
            batch.append(entry)
            is_checked = place % (len(log) // 10) == 0 or place == len(log)
            if is_checked or dice.random() < cut_chance:
                events += engine.apply(batch)
                batch = []
                store.commit()
                if is_checked:
                    snapshots.append(dict(store.scan(b"")))
                if dice.random() < restart_chance:
                    engine = Engine(store, Settings(), new_shards())
    return events, snapshots


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("copies", [0, 90])
def test_cuts_and_restarts_change_no_event_and_no_stored_byte(tmp_path, monkeypatch, rules, copies):
    log = random_log(len(rules) + copies, RULES[rules], 160, copies)
    whole = replay(tmp_path / "whole", log, 0, 0)
    Consumer()(whole[0])
    assert replay(tmp_path / "restarted", log, 0.5, 0.5) == whole
    monkeypatch.setattr("stream_er.engine.engine._TOLERATED_GAPS", 0)
    assert replay(tmp_path / "cut", log, 1, 0) == whole
