"""Long runs of updates and deletes on few records, where each change depends on earlier ones."""

import random
from collections import Counter

import pytest

from stream_er import Deduplicator
from stream_er.engine import Engine, View
from stream_er.engine.events import EntityEvent, ReviewEvent
from stream_er.engine.log import Delete, DeleteMany, Judge, Put, Rematch, Split, Switch
from stream_er.entities.resolver import Resolver
from stream_er.matching.matcher import Matcher
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.synthetic import people
from tests.engine.consumer import Consumer
from tests.engine.test_random_logs import (
    RULES,
    Truth,
    bundles,
    check_against_oracle,
    local,
    replay,
)


def busy_log(seed, rules, length, copies=0, others=()):
    """Some updates change only `updated_at`, which is not compared."""
    dice = random.Random(seed)
    pool = [record.values for record, _ in people(40, seed, duplicates=0.8, noise=2)]
    keys = [RecordKey(source, str(number)) for source in "abc" for number in range(12)]
    latest = {key: dice.choice(pool) for key in keys}
    latest |= {RecordKey("b", f"copy-{number}"): pool[0] for number in range(copies)}
    log = [Switch(bundles()[seed % 3], rules), *(Put(Record(*item)) for item in latest.items())]
    for now in range(length):
        key, chance = dice.choice(list(latest)), dice.random()
        if chance < 0.08:
            log.append(Delete(key, now))
        elif chance < 0.11:
            log.append(Judge(Judgement(*dice.sample(keys, 2), dice.choice(["match", "distinct"]))))
        elif chance < 0.17 and others:
            log.append(dice.choice(others)(key))
        else:
            values = latest[key] | {"updated_at": str(now)} if chance < 0.45 else dice.choice(pool)
            latest[key] = values
            log.append(Put(Record(key, values), now))
    return log


@pytest.fixture
def calls(monkeypatch):
    counted = Counter()

    def count(owner, name):
        method = getattr(owner, name)

        def counting(*arguments, **options):
            counted[name] += 1
            return method(*arguments, **options)

        monkeypatch.setattr(owner, name, counting)

    for name in ("change", "probe_during", "score"):
        count(Matcher, name)
    count(Resolver, "follow")
    return counted


SPLITS = [lambda key: Split([key])]
REMATCHES = [lambda _: Switch(bundles()[0]), lambda _: Switch(bundles()[2]), lambda _: Rematch(20)]


@pytest.mark.parametrize(
    ("seed", "rules", "copies", "others", "shards"),
    [
        (0, RULES["plain"], 80, (), 1),
        (1, RULES["one-unique"], 0, REMATCHES, 1),
        (2, Rules(must_agree="city"), 0, SPLITS, 1),
        (3, RULES["plain"], 0, SPLITS, 1),
        (4, RULES["link-only"], 0, REMATCHES, 3),
    ],
)
def test_a_run_gives_what_its_changes_give_alone(
    tmp_path, calls, seed, rules, copies, others, shards
):
    log = busy_log(seed, rules, 250, copies, others)
    whole = replay(tmp_path / "whole", log, 0, 0, lambda: local(shards))
    assert shards > 1 or calls["probe_during"] > 5, "no guess was wrong"
    assert replay(tmp_path / "cut", log, 1, 0, lambda: local(shards)) == whole


@pytest.mark.parametrize(("rules", "copies"), [("plain", 70), ("one-unique", 0)])
def test_entities_equal_clustering_from_scratch_after_every_change(tmp_path, rules, copies):
    truth, consumer = Truth(), Consumer()
    groups = [lambda key: DeleteMany([key, RecordKey("a", key.id), RecordKey("c", "3")])]
    with Store(tmp_path) as store:
        engine = Engine(store, Settings())
        for place, entry in enumerate(busy_log(1, RULES[rules], 120, copies, groups)):
            consumer(engine.apply([entry]))
            for part in map(Delete, entry.keys) if isinstance(entry, DeleteMany) else [entry]:
                truth.apply(part)
            if place > copies:
                check_against_oracle(engine, truth, consumer)


def test_unrelated_changes_are_matched_in_one_call(tmp_path, calls):
    records = list({entity: record for record, entity in people(400, 2, duplicates=0)}.values())
    with Store(tmp_path) as store:
        engine = Engine(store, Settings())
        engine.apply(map(Put, records[:300]))
        calls.clear()
        log = []
        for old, gone, new in zip(records[:99], records[100:], records[300:], strict=False):
            # Debezium sends a delete and then a tombstone.
            log += [Put(Record(old.key, old.values | {"phone": "555"})), *[Delete(gone.key)] * 2]
            log.append(Put(new))
        engine.apply(log)
    assert calls["change"] == 1
    assert calls["follow"] < 30


@pytest.mark.parametrize(
    ("rules", "column", "is_compared"),
    [
        (Rules(), "updated_at", False),
        (Rules(), "plan", True),
        (Rules(ignore="plan"), "plan", False),
        (Rules(match_on="name"), "plan", False),
        (Rules(ignore="plan", must_agree="plan"), "plan", True),
        (Rules(within="plan"), "plan", True),
    ],
)
def test_an_update_is_matched_only_if_a_deciding_column_changes(
    tmp_path, monkeypatch, rules, column, is_compared
):
    values = {"name": "Ada Byron", "email": "ada@example.org", column: "gold"}
    keys, compared = [RecordKey("a", "1"), RecordKey("a", "2")], []
    with Store(tmp_path) as store:
        engine = Engine(store, Settings())
        engine.apply([Switch(rules=rules), *(Put(Record(key, values)) for key in keys)])
        visit = Matcher.change
        monkeypatch.setattr(
            Matcher, "change", lambda *given: compared.append(len(given[2])) or visit(*given)
        )
        events = engine.apply([Put(changed := Record(keys[0], values | {column: "iron"}))])
        view = View(engine)
        assert view.record(view.row_of(keys[0])) == changed
        assert compared == [3 if is_compared else 2]  # a removal, a neighbour's probe and a filing
        assert is_compared or (not events and len(view.members(view.row_of(keys[0]))) == 2)


def test_an_open_review_shows_the_values_of_an_update_that_is_not_matched(tmp_path):
    values = {"name": "Ada Byron", "email": "ada@example.org"}
    records = [Record(RecordKey("a", number), values) for number in "12"]
    with Store(tmp_path) as store:
        engine = Engine(store, Settings())
        [_, match] = engine.apply([Switch(bundles()[2]), *map(Put, records)])[-2:]
        engine.apply([Switch(rules=Rules(threshold=match.score + 0.01)), Rematch()])
        [review] = engine.apply([Put(Record(records[0].key, values | {"updated_at": "today"}))])
    assert isinstance(review, ReviewEvent) and not review.retracted
    assert (review.left_values["updated_at"], review.score) == ("today", match.score)


def test_records_deleted_in_one_call_leave_in_one_step(tmp_path):
    [(record, _)] = people(1, 1)
    with Deduplicator(tmp_path) as store:
        keys = store.add([{"id": number, **record.values} for number in range(150)]).keys
        events = store.delete(*keys[::2], keys[0], ("nowhere", "1"))
        [move] = [event for event in events if isinstance(event, EntityEvent)]
        assert (move.records, move.entity_id) == (keys[::2], None)
        assert len(store.entity(keys[1]).records) == len(store) == 75
