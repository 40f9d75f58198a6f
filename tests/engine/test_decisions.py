"""Splits, joins and undos, on the random logs' tangled stores."""

import random

import pytest

from stream_er.engine import Engine, View
from stream_er.engine.events import EntityEvent, RefusalEvent
from stream_er.engine.holding import MAX_LABELS
from stream_er.engine.log import Delete, Join, Judge, Put, Rematch, Split, Switch, Undo
from stream_er.queries import consistency, lookup
from stream_er.queries.history import history
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.records.causes import Attribution
from stream_er.settings import Settings
from stream_er.storage import Store, state
from tests.engine.consumer import Consumer
from tests.engine.test_random_logs import RULES, bundles, random_log, replay


class Steward:
    """Applies entries, and knows the entities only from their events."""

    def __init__(self, store, log):
        self.store, self.consumer, self.log = store, Consumer(), []
        self.engine = Engine(store, Settings())
        self.apply(*log)

    def apply(self, *entries):
        self.log += entries
        self.consumer.is_deciding = isinstance(entries[0], Split | Join | Undo)
        events = self.engine.apply(entries)
        self.consumer(events)
        self.store.commit()
        assert self.ids == dict(lookup.assignments(View(self.engine))) or self.engine.rematching
        return events

    def decide(self, entry):
        """Gives the decision's number."""
        [move] = [e for e in self.apply(entry) if isinstance(e, EntityEvent | RefusalEvent)]
        assert isinstance(move, EntityEvent), move
        return move.event_id

    @property
    def ids(self):
        return dict(self.consumer.entity_of)

    @property
    def entities(self):
        return {name: sorted(keys) for name, keys in sorted(self.consumer.members.items())}

    @property
    def facts(self):
        judgements = [*self.store.scan(state.JUDGEMENTS), *self.store.scan(state.HOLDS)]
        return self.ids, judgements, set(self.consumer.matches)

    def decide_at_random(self, dice):
        """Gives the number, after checking that just the smaller part has moved."""
        before, entities, answers = self.ids, self.entities, set(self.engine.judgements)
        several = [members for members in entities.values() if len(members) > 1]
        if several and (dice.random() < 0.6 or len(entities) < 2):
            members = dice.choice([*several, max(several, key=len)])
            ours = dice.sample(members, dice.choice([1, dice.randrange(1, len(members))]))
            theirs, entry = sorted(set(members) - set(ours)), Split(ours, by="ines")
        else:
            pair = dice.sample(list(entities), 2)
            ours, theirs = (entities[name] for name in sorted(pair, key=lambda e: -int(e[1:])))
            entry = Join(*dice.sample([dice.choice(ours), dice.choice(theirs)], 2), by="ines")
        moved, stayed = sorted([ours, theirs], key=len)
        number = self.decide(entry)
        given = self.ids[moved[0]]
        assert self.ids == before | dict.fromkeys(moved, given)
        assert given == before[stayed[0]] if isinstance(entry, Join) else given not in entities

        labels = set(self.engine.judgements) - answers
        reversed_ = {frozenset((j.left, j.right)) for j in answers - set(self.engine.judgements)}
        assert labels and len(labels) <= MAX_LABELS + len(reversed_)
        for label in labels:
            assert (label.left in moved) != (label.right in moved)
            assert label.label == ("match" if isinstance(entry, Join) else "distinct")
        return number


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "state") as opened:
        yield opened


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize(("seed", "copies"), [(0, 0), (2, 90)])
def test_a_decision_moves_no_other_record_and_is_undone_exactly(store, seed, copies, rules):
    dice, steward = random.Random(seed), Steward(store, random_log(seed, RULES[rules], 80, copies))
    made = []
    for _ in range(60):
        if made and dice.random() < 0.45:
            number, before = made.pop()
            steward.decide(Undo(number))
            assert steward.facts == before
        else:
            before = steward.facts
            made.append((steward.decide_at_random(dice), before))
        if dice.random() < 0.1:
            steward.engine = Engine(store, Settings())
    assert consistency.check(store.directory) == []


@pytest.mark.parametrize(("seed", "rules"), [(3, "plain"), (4, "one-unique")])
def test_decisions_among_other_changes_keep_the_store_sound(store, tmp_path, seed, rules):
    dice, log = random.Random(seed), random_log(seed, RULES[rules], 170)
    steward, made, undone = Steward(store, log[:50]), [], 0
    for entry in log[50:]:
        steward.apply(entry)
        if steward.engine.active.is_behind or len(steward.ids) < 2:
            continue
        if dice.random() < 0.3:
            made.append(steward.decide_at_random(dice))
        if made and dice.random() < 0.25:
            number, before = made.pop(dice.randrange(len(made))), steward.ids
            move = View(steward.engine).history.move(number)
            events = steward.apply(Undo(number))
            moves = [event for event in events if isinstance(event, EntityEvent)]
            assert len({event.entity_id for event in moves}) <= 1
            if moves and move.change == "merged":
                assert moves[0].entity_id == f"e{move.previous}"
            if any(isinstance(event, RefusalEvent) for event in events):
                assert steward.ids == before
            undone += bool(moves)
    assert undone
    assert consistency.check(store.directory) == []
    whole = replay(tmp_path / "whole", steward.log, 0, 0)
    assert replay(tmp_path / "restarted", steward.log, 0.5, 0.3) == whole

    steward.apply(*map(Delete, steward.ids))
    for prefix in state.MENTIONS, state.JUDGEMENTS, state.HOLDS:
        assert not list(store.scan(prefix))
    assert consistency.check(store.directory) == []


ADA = {"name": "Adelheid Quarrington", "email": "adelheid@example.org", "phone": "202 555 0143"}
OTTO = {"name": "Otto Zbigniewicz", "email": "otto.z@example.net", "phone": "303 555 0977"}


def copies(values, source, count, start=0):
    return [Put(Record(RecordKey(source, str(n)), values)) for n in range(start, start + count)]


@pytest.mark.parametrize("count", [7, 300])
def test_a_split_outlasts_updates_deletes_and_rematches(store, count):
    steward, odd = Steward(store, copies(ADA, "a", count)), RecordKey("a", "2")
    steward.decide(Split([odd]))
    for entries in (
        [Switch(bundles()[1]), Rematch()],
        [Put(Record(odd, ADA | {"city": "Marlowe"}))],
        [Delete(other) for other in steward.engine.judgements.of(odd)][:MAX_LABELS],
        [Switch(bundles()[0]), Rematch()],
    ):
        steward.apply(*entries)
        assert sorted(steward.entities.values(), key=len)[:-1] == [[odd]]


def test_an_undo_takes_later_arrivals_along_whatever_the_model_now_says(store):
    steward = Steward(store, copies(ADA, "a", 3) + copies(OTTO, "o", 2))
    ada, otto = (steward.ids[RecordKey(source, "0")] for source in "ao")
    number = steward.decide(Join(RecordKey("a", "0"), RecordKey("o", "0")))
    steward.apply(*copies(OTTO, "o", 4, start=2))
    steward.decide(Undo(number))
    assert steward.ids == {key: ada if key.source == "a" else otto for key in steward.ids}

    # Once it is someone else's, only the undo itself can put the record back.
    before, odd = steward.ids, RecordKey("a", "1")
    number = steward.decide(Split([odd]))
    steward.apply(Put(Record(odd, {"name": "Wilhelmina Fairweather"})))
    steward.decide(Undo(number))
    assert steward.ids == before and not list(steward.engine.judgements)


def test_an_answer_outranks_what_a_split_only_held_in_place(store):
    ada, otto, bridge = (RecordKey(source, "0") for source in "aob")
    steward = Steward(store, copies(ADA, "a", 1) + copies(OTTO, "o", 1))
    steward.apply(Put(Record(bridge, {"city": "Marlowe"})))
    steward.apply(*(Judge(Judgement(key, bridge, "match")) for key in (ada, otto)))
    third = copies({"name": "Wilhelmina Fairweather"}, "w", 1)[0]
    steward.apply(third, Judge(Judgement(third.record.key, bridge, "match")))
    steward.decide(Split([bridge]))
    assert len(steward.entities) == 2

    steward.decide(Judge(Judgement(ada, third.record.key, "distinct")))
    assert steward.ids[ada] != steward.ids[third.record.key]


def test_a_decision_that_cannot_hold_is_refused_with_its_reason(store):
    steward = Steward(store, copies(ADA, "a", 3) + copies(OTTO, "o", 2))
    a0, a1, o0, o1 = (RecordKey(source, number) for source in "ao" for number in "01")
    split = steward.decide(Split([a0]))
    rejoin = steward.decide(Join(a0, a1))
    join = steward.decide(Join(a0, o0))
    steward.apply(Judge(Judgement(a1, o1, "match", "kim")))
    before = steward.facts
    for entry, reason in [
        (Split([]), "at least one"),
        (Split([RecordKey("a", "9")]), "no record a:9"),
        (Split(list(steward.ids)), "whole entity"),
        (Split([a0], note="x" * 2001), "at most 2,000"),
        (Split([a0], by=7), "malformed"),
        (Join(a0, o1), "in one entity already"),
        (Undo(1), "no split or join 1"),
        (Undo(split), f"join {rejoin} has changed"),
        (Undo(join), "judged match by kim"),
    ]:
        [refusal] = steward.apply(entry)
        assert reason in refusal.reason and steward.facts == before


def test_history_names_the_cause_of_each_merge_and_split(store):
    steward = Steward(store, copies(ADA, "a", 1) + copies(OTTO, "o", 1))
    ada, otto, new = (RecordKey(source, "0") for source in "aon")
    ruled = Rules(same_if=frozenset({"card", "code"}))
    steward.apply(Judge(Judgement(ada, otto, "match", "kim", 1)))
    steward.apply(Judge(Judgement(ada, otto, None, "ines", 2)))
    steward.apply(Put(Record(ada, ADA | {"card": "1"})), Put(Record(otto, OTTO | {"card": "1"})))
    steward.apply(Switch(rules=ruled), Rematch(at=3))
    steward.apply(Put(Record(otto, OTTO | {"code": "2"}), 4))
    steward.apply(Put(Record(new, {"card": "1", "code": "2"}), 5))

    def causes():
        view = View(steward.engine)
        return [(i.kind, i.why) for i in history(view, view.row_of(ada))[::-1] if i.why]

    assert causes() == [
        ("merged", Attribution("judgement", 1, by="kim")),
        ("split", Attribution("judgement", 2, by="ines")),
        ("merged", Attribution("rematch", 3, "rules")),
        ("split", Attribution("update", 4, record=otto)),
        ("merged", Attribution("new_record", 5, record=new)),
    ]
    steward.apply(Delete(new, 6))
    assert causes()[-2:] == [
        ("merged", Attribution("new_record", 5)),
        ("split", Attribution("delete", 6)),
    ]
