"""Random logs under the user's rules, checked by an oracle that knows only what was planted."""

import random
from collections import defaultdict
from dataclasses import replace

import pytest

from stream_er.engine import Engine, View
from stream_er.engine.events import RefusalEvent
from stream_er.engine.log import Delete, Expire, Judge, Load, Put, Rematch, Switch
from stream_er.engine.rule_index import MAX_UNLIKE
from stream_er.matching import Model
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.synthetic import people
from tests.engine.consumer import Consumer
from tests.engine.test_random_logs import Truth, bundles, local, packed, replay
from tests.entities.oracle import partition

RULES = {
    "must-agree": Rules(must_agree={"passport", "plan"}),
    "same-if": Rules(same_if={"passport", "plan+badge"}, threshold=0.9),
    "within": Rules(within={"tenant"}, same_if={"badge"}, ignore={"email"}),
    "all": Rules(
        unique_sources=frozenset("a"),
        must_agree={"plan"},
        same_if={"passport", "badge"},
        within={"tenant"},
        threshold=0.2,
    ),
}
PLANTED = {"passport": 9, "badge": 14, "plan": 3, "tenant": 2}  # how many values each has


def planted(dice, source, counts=PLANTED):
    """Each value ends in its number, whichever way it and its header are spelt."""
    values = {}
    for column, count in counts.items():
        header = column.upper() if source == "b" else column
        if dice.random() < 0.7:
            values[header] = dice.choice(["kx 4{}", "KX4{}", "Kx 4{}"]).format(
                dice.randrange(count)
            )
        elif column != "tenant" and dice.random() < 0.5:
            values[header] = dice.choice(["N/A", "unknown", "000-00-0000"])
    return values


def value_of(values, column):
    text = values.get(column) or values.get(column.upper(), "")
    return text.partition("4")[2] if text.lower().startswith("kx") else None


def random_log(seed, rules, length, copies=0):
    dice = random.Random(seed)
    pool = [record.values for record, _ in people(12, seed, duplicates=0.8)]
    keys = [RecordKey(source, str(number)) for source in "abc" for number in range(8)]
    log = [Switch(rules=rules)]
    for number in range(copies):  # one large entity, and a few that must stay out of it
        keys.append(key := RecordKey("bc"[number % 2], f"copy-{number}"))
        own = {"passport": "kx40"} if number % 3 else {}
        own |= {"plan": f"kx4{int(number % 11 == 0)}"} if number > 70 else {}
        log.append(Put(Record(key, pool[0] | own | {"tenant": "kx40"}), length))
    for now in range(length):
        key = dice.choice(keys[:24] if dice.random() < 0.7 else keys)
        record = Record(key, dice.choice([pool[0], *pool]) | planted(dice, key.source))
        label = dice.choice(["match", "distinct", None])
        entries = {
            50: [Put(record, now)],
            8: [Load(packed(record), now), Rematch()],
            10: [Delete(key)],
            6: [Judge(Judgement(key, dice.choice(keys[:24]), label))],
            1: [Expire(now - 40)],
            3: [Switch(dice.choice(bundles()), dice.choice([rules, rules, *RULES.values()]))],
            9: [Rematch(dice.choice([5, 2000]))],
        }
        log += entries[dice.choices(list(entries), list(entries))[0]]
    return [*log, Rematch()]


def check_rules(rules, truth, consumer):
    """Gives how many times a rule had something to decide."""
    values = {key: truth.records[key][0] for key in consumer.entity_of}
    group_of = {key: group for group in partition(consumer.entity_of) for key in group}
    judged = {key: {key} for key in values}
    for a, b in (ends for ends, label in truth.labels.items() if label == "match"):
        judged |= dict.fromkeys(judged[a] | judged[b], judged[a] | judged[b])
    for (a, b), label in truth.labels.items():
        assert (a in group_of[b]) == (label == "match")

    distinct = [ends for ends, label in truth.labels.items() if label == "distinct"]

    def held(group, column):
        return {value_of(values[key], column) for key in group} - {None}

    def tenant(key):
        return [value_of(values[key], column) for column in rules.within]

    def terms(key):
        source = key.source in rules.unique_sources and key.source
        return source, [value_of(values[key], column) for column in rules.must_agree]

    def clash(ours, theirs):
        sets = [(held(ours, column), held(theirs, column)) for column in rules.must_agree]
        sources = {key.source for key in ours} & {key.source for key in theirs}
        return (
            any(a - b and b - a for a, b in sets)
            or sources & rules.unique_sources
            or any(ends & ours and ends & theirs for ends in distinct)
        )

    for group in set(group_of.values()):
        for column in rules.must_agree:  # no more values than one judgement has put together
            assert any(held(judged[key], column) == held(group, column) for key in group)
    for ends in [*consumer.matches, *consumer.reviews]:
        a, b = ends
        assert tenant(a) == tenant(b) or truth.labels.get(ends) == "match"

    arrival = {key: place for place, key in enumerate(truth.records)}
    holders, decided = defaultdict(list), 0
    for key in values:
        for rule in rules.same_if:
            if all(own := [value_of(values[key], column) for column in rule.split("+")]):
                holders[rule, *own, *tenant(key)].append(key)
    for keys in holders.values():
        decided += len(keys) - 1
        keys.sort(key=arrival.get)
        for place, key in enumerate(keys):  # the holders that the guide says it is linked with
            twins = [other for other in keys[:place] if terms(other) == terms(key)]
            for other in {*keys[:place][-8:], *twins[-1:]} - group_of[key]:
                assert clash(group_of[key], group_of[other])
    return decided + sum(len(held(values, column)) for column in rules.must_agree)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize(
    ("seed", "shards", "copies"), [(0, 1, 0), (1, 3, 0), (2, 1, 95), (3, 2, 95)]
)
def test_no_log_breaks_a_rule(tmp_path, rules, seed, shards, copies):
    dice, truth, consumer, decided = random.Random(seed), Truth(), Consumer(), 0
    with Store(tmp_path) as store:
        engine = Engine(store, Settings(), local(shards))
        for entry in random_log(seed, RULES[rules], 120 if shards > 1 else 200, copies):
            events = engine.apply([entry])
            assert any(isinstance(event, RefusalEvent) for event in events) == truth.apply(entry)
            consumer(events)
            if dice.random() < 0.05:
                store.commit()
                engine = Engine(store, Settings(), local(shards))
            decided += check_rules(engine.rules, truth, consumer)
    assert decided > 100


@pytest.mark.parametrize("rules", RULES)
def test_cuts_and_restarts_change_no_event(tmp_path, rules):
    log = random_log(4, RULES[rules], 100, 95)
    assert replay(tmp_path / "restarted", log, 0.5, 0.3) == replay(tmp_path / "whole", log, 0, 0)


def strangers(count, **values):
    found = {entity: record for record, entity in people(2 * count, 5, duplicates=0)}
    return [Put(Record(r.key, r.values | values)) for r in list(found.values())[:count]]


@pytest.mark.parametrize("shards", [1, 2])
def test_a_value_of_many_unlike_records_is_not_followed_while_that_lasts(tmp_path, caplog, shards):
    log, consumer = strangers(MAX_UNLIKE + 30, badge="B-77"), Consumer()
    own = [
        Put(Record(RecordKey("own", str(n)), p.record.values | {"ticket": "T-5"}))
        for n, p in enumerate(log[:2])
    ]
    with Store(tmp_path / "store") as store:
        engine = Engine(store, Settings(), local(shards))
        consumer(engine.apply([Switch(rules=Rules(same_if={"badge", "ticket"})), *own, *log[:50]]))
        assert len(consumer.members) == 1
        consumer(engine.apply(log[50:]))
        assert len(consumer.members) > MAX_UNLIKE
        assert "share one value of badge" in caplog.text and "B-77" not in caplog.text
        assert len({consumer.entity_of[put.record.key] for put in own}) == 1
        consumer(engine.apply([Delete(put.record.key) for put in log[60:]]))
        assert len(consumer.members) == 1
    whole = [Switch(rules=Rules(same_if="badge")), *log, *(Delete(p.record.key) for p in log[60:])]
    assert replay(tmp_path / "cut", whole, 0.5, 0.1) == replay(tmp_path / "whole", whole, 0, 0)


@pytest.mark.parametrize(
    "rules", [Rules(same_if="badge", must_agree="plan"), Rules(must_agree="plan")]
)
def test_a_flood_of_one_entity_is_followed_and_seldom_reclustered(tmp_path, rules):
    [put] = strangers(1, badge="B-77", plan="gold")
    with Store(tmp_path) as store:
        engine = Engine(store, Settings())
        engine.apply([Switch(rules=rules)])
        engine.apply([Put(Record(RecordKey("a", str(n)), put.record.values)) for n in range(2000)])
        assert len(View(engine).members(0)) == 2000
        assert engine.resolver.debt == 0  # which counts the rows reclustered past an allowance


def test_the_threshold_moves_links_and_no_score(tmp_path):
    starter = Model.starter()
    unsure = replace(starter.classifier, head=starter.classifier.head * 0.1)
    [put] = strangers(1)
    log = [put, Put(Record(RecordKey("b", "1"), put.record.values))]
    with Store(tmp_path) as store:
        engine, consumer = Engine(store, Settings()), Consumer()
        consumer(engine.apply([Switch(replace(starter, classifier=unsure).to_bytes()), *log]))
        [match], score = consumer.matches.values(), View(engine).all_pairs()["score"].tolist()
        consumer(engine.apply([Switch(rules=Rules(threshold=match.score + 0.01)), Rematch()]))
        [review] = consumer.reviews.values()
        assert len(consumer.members) == 2 and review.score == match.score
        assert View(engine).all_pairs()["score"].tolist() == score
        consumer(engine.apply([Switch(rules=Rules(threshold=match.score - 0.01)), Rematch()]))
        assert len(consumer.members) == 1
