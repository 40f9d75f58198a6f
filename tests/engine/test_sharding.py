"""Shards in one process, behind a link that loses them at any moment."""

import random
from functools import partial

import pytest

from stream_er.engine import Engine, View
from stream_er.engine.log import Delete, Put, Rematch, Switch
from stream_er.engine.sharding import Shards
from stream_er.engine.sharding.protocol import Reply
from stream_er.engine.sharding.shard import Shard
from stream_er.engine.sharding.shards import LocalLink
from stream_er.queries import lookup
from stream_er.records import Record, RecordKey
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.synthetic import people
from tests.engine.consumer import Consumer
from tests.engine.test_random_logs import RULES, bundles, random_log, replay
from tests.entities.oracle import partition


class FaultyLink(LocalLink):
    """Shards work only when the engine waits. Some move, and their old worker may go on."""

    def __init__(self, count, dice):
        super().__init__(count)
        self.dice, self.unread, self.stale = dice, [], []

    def send(self, request, shards):
        self.unread.append((request, shards))

    def receive(self, awaited):
        while not self.replies:
            request, shards = self.unread.pop(0)
            super().send(request, [number for number in shards if not self.moves(number)])
            self.replies += (old.answer(request) for old in self.stale if old.number in shards)
            self.stale = [old for old in self.stale if self.dice.random() < 0.7]
        return self.replies.popleft()

    def moves(self, number):
        if self.dice.random() > 0.04:
            return False
        self.stale.append(self.shards[number])
        self.shards[number] = Shard(number)
        self.replies.append(Reply(number))
        return True


class CountingLink(LocalLink):
    def __init__(self, count):
        super().__init__(count)
        self.requests = []

    def send(self, request, shards):
        self.requests.append(request)
        super().send(request, shards)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as store:
        yield store


@pytest.fixture(scope="module")
def records():
    return [record for record, _ in people(600, 3)]


@pytest.mark.parametrize(("rules", "copies"), [("plain", 90), ("one-unique", 0)])
def test_cuts_restarts_and_lost_shards_change_nothing(tmp_path, monkeypatch, rules, copies):
    log, local = random_log(copies, RULES[rules], 160, copies), partial(Shards.local, 3)
    whole = replay(tmp_path / "whole", log, 0, 0, local)
    Consumer()(whole[0])
    assert replay(tmp_path / "restarted", log, 0.3, 0.3, local) == whole
    monkeypatch.setattr("stream_er.engine.engine._TOLERATED_GAPS", 0)
    monkeypatch.setattr("stream_er.engine.sharding.tables._MAX_STEPS", 3)
    dice = random.Random(0)
    assert replay(tmp_path / "lost", log, 0.1, 0, lambda: Shards(3, FaultyLink(3, dice))) == whole


def test_shards_divide_the_records_and_find_what_one_matcher_finds(tmp_path, records):
    link, entities, hits = LocalLink(4), [], []
    for name, shards in (("one", None), ("four", Shards(4, link))):
        with Store(tmp_path / name) as store:
            engine = Engine(store, Settings(), shards)
            engine.apply(map(Put, records))
            engine.apply(Delete(record.key) for record in records[:100])
            entities.append({*map(frozenset, partition(dict(lookup.assignments(View(engine)))))})
            hits.append(
                [lookup.search(View(engine), record)[0].record for record in records[100:120]]
            )
    assert len(entities[0]) < 480
    assert len(entities[0] ^ entities[1]) <= 6
    assert hits[0] == hits[1]
    assert sum(shard.record_count for shard in link.shards) == 500
    assert max(shard.record_count for shard in link.shards) < 500 * 0.3


def test_a_batch_of_updates_and_deletes_is_one_request(store, records):
    link = CountingLink(2)
    engine = Engine(store, Settings(), Shards(2, link))
    engine.apply(map(Put, records))
    link.requests.clear()
    changed = [Record(record.key, record.values | {"note": "moved"}) for record in records[:50]]
    engine.apply([*map(Put, changed * 2), *(Delete(record.key) for record in records[25:75])])
    assert len(link.requests) == 1
    assert len(engine) == 550


def test_a_deleted_hub_leaves_its_copies_together(store, records):
    engine = Engine(store, Settings(), Shards.local(4))
    keys = [RecordKey("crm", str(number)) for number in range(200)]
    engine.apply(Put(Record(key, records[0].values)) for key in keys)
    engine.apply(map(Delete, keys[:150:2]))
    assert len({entity for _, entity in lookup.assignments(View(engine))}) == 1


def test_a_replaced_engine_is_not_answered_and_old_tables_are_dropped(store, records):
    link = CountingLink(2)
    engine = Engine(store, Settings(), Shards(2, link, term=1))
    engine.apply(map(Put, records[:50]))
    store.commit()
    stale = link.requests[0]

    engine = Engine(store, Settings(), Shards(2, link, term=2))
    engine.apply([Put(records[50]), Switch(bundles()[1]), Rematch()])
    assert link.shards[0].answer(stale) is None
    engine.apply([Put(records[51])])
    assert link.requests[-1].kept == [link.requests[-1].generation]
    assert sum(shard.record_count for shard in link.shards) == 52
