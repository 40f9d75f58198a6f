"""The library as people use it. Only clear cases, so that no test depends on a model's scores."""

import time
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.stability import copies_of
from stream_er import Deduplicator, Record, RecordKey, Rules
from stream_er.engine.events import EntityEvent, RefusalEvent
from stream_er.errors import ContradictionError, InputError, StoreError, UnknownRecordError
from stream_er.matching import Model
from stream_er.matching.classifier import CONSTANT
from stream_er.records import Judgement
from stream_er.settings.sections import GoldenSettings, ModelSettings, Settings, StoreSettings
from stream_er.synthetic import companies, people
from tests.engine.consumer import Consumer
from tests.entities.oracle import partition

UNA = {
    "first_name": "Una",
    "surname": "Pellworth",
    "dob": "1979-03-25",
    "street": "12 Larkspur Road",
    "city": "Dunmere",
    "phone": "020 7946 0958",
}
TWIN = UNA | {"first_name": "Gertrude"}
HAL = {
    "first_name": "Halvard",
    "surname": "Vennick",
    "dob": "1954-11-02",
    "street": "807 Quarry Bank",
    "city": "Oxcombe",
    "phone": "0113 496 0177",
}
PINNED = Settings(model=ModelSettings(pinned=True))


def key(name):
    """The first letter is the source."""
    return RecordKey(name[0], name[1:])


def add(store, rules=None, **named):
    return store.add([Record(key(name), values) for name, values in named.items()], rules=rules)


def groups(store):
    found = partition(store.assignments())
    return {" ".join(sorted(k.source + k.id for k in group)) for group in found}


def moves(events):
    return [event.change for event in events if isinstance(event, EntityEvent)]


def test_an_update_splits_and_merges_and_an_unchanged_record_does_nothing(deduplicator):
    add(deduplicator, a1=UNA, a2=UNA, a3=UNA, a4=HAL)
    una, hal = deduplicator.entity(key("a1")).id, deduplicator.entity(key("a4")).id
    added = add(deduplicator, a1=HAL, a2=UNA)
    assert (added.new, added.updated, added.unchanged) == (0, 1, 1)
    assert moves(added.events) == ["split"]
    assert deduplicator.assignments() == {
        key("a1"): hal,
        key("a2"): una,
        key("a3"): una,
        key("a4"): hal,
    }
    assert add(deduplicator, a1=HAL).events == []


def test_the_last_row_with_a_key_wins_and_the_others_are_counted(deduplicator):
    add(deduplicator, a1=UNA)
    added = deduplicator.add([Record(key("a1"), HAL), Record(key("a1"), UNA)])
    assert (added.updated, added.unchanged, added.repeated) == (0, 1, 1)
    assert deduplicator.entity(key("a1")).records[0].values == UNA


def test_one_id_in_two_sources_is_two_records(deduplicator):
    deduplicator.add([UNA | {"id": 7, "source": "crm"}, HAL | {"id": 7, "source": "shop"}])
    assert groups(deduplicator) == {"crm7", "shop7"}
    deduplicator.delete(("crm", 7))
    assert groups(deduplicator) == {"shop7"}


def always_scoring(log_odds, folder):
    model, bundle = Model.starter(), folder / "constant.bundle"
    head = np.zeros_like(model.classifier.head)
    head[CONSTANT] = log_odds
    bundle.write_bytes(replace(model, classifier=model.classifier.with_head(head)).to_bytes())
    return Settings(model=ModelSettings(str(bundle)))


def test_a_deleted_record_leaves_the_tables_and_the_review_queue(tmp_path):
    consumer = Consumer()
    with Deduplicator(tmp_path, always_scoring(-0.5, tmp_path), on_events=consumer) as store:
        add(store, a1=UNA, a2=TWIN)
        gone = store.entity(key("a2")).id
        assert len(consumer.reviews) == 1
        assert moves(store.delete(key("a2"))) == ["deleted"]
        assert store.delete(key("a2")) == []
        assert not consumer.reviews and not store.questions(5)
        assert key("a2") not in [hit.record.key for hit in store.search(TWIN)]
        with pytest.raises(UnknownRecordError, match="deleted"):
            store.entity(gone)
        add(store, a2=TWIN)
        assert store.entity(key("a2")).id != gone


def test_a_record_that_fits_both_twins_stays_alone_and_goes_to_review(tmp_path):
    consumer = Consumer()
    with Deduplicator(tmp_path, Settings(), on_events=consumer) as store:
        add(store, a1=UNA, a2=TWIN, a3={c: v for c, v in UNA.items() if c != "first_name"})
        assert groups(store) == {"a1", "a2", "a3"}
        assert {frozenset((key("a3"), key(twin))) for twin in ("a1", "a2")} <= set(consumer.reviews)
        assert store.explain(key("a1"), key("a2")).reason == "low_score"
        assert store.explain(key("a1"), key("a3")).reason == "outweighed"


def test_a_better_partner_that_arrives_later_displaces_a_worse_one(deduplicator):
    rules = Rules(link_only=True, unique_sources=frozenset("ab"))
    worse = {"first_name": "Una", "surname": "Pelworth", "dob": "1979-03-25", "city": "Dunmere"}
    add(deduplicator, rules, a1=UNA, b1=worse)
    assert groups(deduplicator) == {"a1 b1"}
    add(deduplicator, b2=UNA)
    assert groups(deduplicator) == {"a1 b2", "b1"}
    explanation = deduplicator.explain(key("a1"), key("b1"))
    assert explanation.reason == "better_rival" and "b:2" in explanation.summary
    assert deduplicator.explain(key("b1"), key("b2")).reason == "same_source"


def test_link_only_compares_across_sources_alone(deduplicator):
    add(deduplicator, Rules(link_only=True), a1=UNA, a2=UNA, a3=HAL, b1=HAL)
    assert groups(deduplicator) == {"a1", "a2", "a3 b1"}
    add(deduplicator, Rules())
    assert groups(deduplicator) == {"a1 a2", "a3 b1"}


def test_judgements_hold_transitively_and_can_be_undone(deduplicator):
    add(deduplicator, a1=UNA, a2=HAL, a3={"surname": "Zybrandt"})
    retired = deduplicator.entity(key("a3")).id
    deduplicator.judge(key("a1"), key("a2"), "match", by="ines")
    deduplicator.judge(key("a2"), key("a3"), "match")
    assert deduplicator.entity(retired) == deduplicator.entity(key("a1"))
    with pytest.raises(ContradictionError, match="joined by other"):
        deduplicator.judge(key("a1"), key("a3"), "distinct")
    assert groups(deduplicator) == {"a1 a2 a3"}
    explanation = deduplicator.explain(key("a1"), key("a3"))
    assert explanation.summary == "linked: a:1 = a:2 = a:3"
    assert explanation.steps[0].judgement.by == "ines" and explanation.steps[0].judgement.at > 0
    deduplicator.judge(key("a2"), key("a1"), None)
    assert groups(deduplicator) == {"a1", "a2 a3"}
    deduplicator.judge(key("a1"), key("a3"), "distinct")
    with pytest.raises(ContradictionError, match="distinct from"):
        deduplicator.judge(key("a1"), key("a2"), "match")
    assert deduplicator.explain(key("a1"), key("a2")).reason == "judgement"


def test_retraining_keeps_judgements_and_the_ids_of_unchanged_entities(tmp_path):
    with Deduplicator(tmp_path, PINNED) as store:
        store.add(record for record, _ in people(400, 3))
        add(store, a1=UNA, a2=UNA, a3=HAL)
        store.judge(key("a1"), key("a2"), "distinct")
        store.judge(key("a1"), key("a3"), "match")
        before = store.assignments()
        assert store.train().promoted
    with Deduplicator(tmp_path, PINNED) as store:
        after = store.assignments()
        assert {"a1 a3", "a2"} <= groups(store) and len(store.judgements()) == 2
    unchanged = partition(before) & partition(after)
    assert len(unchanged) > 100
    assert all(before[k] == after[k] for group in unchanged for k in group)


def test_explaining_a_link_gives_each_fields_contribution(deduplicator):
    add(deduplicator, a1=UNA, a2=UNA | {"city": "Oxcombe"})
    explanation = deduplicator.explain(key("a1"), key("a2"))
    (step,) = explanation.steps
    assert (explanation.together, explanation.reason) == (True, "linked")
    assert {field.left for field in step.fields} == set(UNA.values())
    assert min(step.fields, key=lambda field: field.log_odds).right == "Oxcombe"


def test_explaining_a_low_score_and_a_pair_that_was_never_compared(tmp_path):
    with Deduplicator(tmp_path, always_scoring(-2, tmp_path)) as store:
        add(store, a1=UNA, a2=UNA, a3={"surname": "Zybrandt"})
        explanation = store.explain(key("a1"), key("a2"))
        assert explanation.reason == "low_score" and explanation.steps[0].score == 0.1192
        assert store.explain(key("a1"), key("a3")).reason == "never_a_candidate"


def test_golden_values_follow_the_settings_and_name_their_record(tmp_path):
    rules = {"phone": "newest", "street": "longest", "city": "source_priority"}
    settings = Settings(golden=GoldenSettings(fields=rules, source_order=("b",)))
    with Deduplicator(tmp_path, settings) as store:
        add(store, a1=UNA | {"street": "12 Larkspur Road West"}, b1=UNA | {"city": "Dunmear"})
        add(store, a2=UNA | {"surname": "Pelworth", "phone": "020 7946 0959"})
        add(store, a3=UNA | {"phone": "n/a"})
        (entity,) = store.entities()
    chosen = {value.column: value for value in entity.golden.values()}
    assert chosen["surname"].value == "Pellworth"
    assert [chosen[column].record for column in rules] == [key("a2"), key("a1"), key("b1")]


def test_retention_deletes_by_age_but_not_what_is_being_added(tmp_path, monkeypatch):
    start = time.time()
    with Deduplicator(tmp_path, Settings(store=StoreSettings(retention_days=10))) as store:
        add(store, a1=UNA, a2=HAL)
        monkeypatch.setattr(time, "time", lambda: start + 6 * 86_400)
        add(store, a3=UNA)
        monkeypatch.setattr(time, "time", lambda: start + 11 * 86_400)
        assert add(store, a2=HAL).new == 1
        assert groups(store) == {"a2", "a3"}
        monkeypatch.setattr(time, "time", lambda: start + 17 * 86_400)
        store.purge()
        assert groups(store) == {"a2"}


@pytest.mark.parametrize("crowd", [0, 1000])
def test_company_names(deduplicator, crowd):
    deduplicator.add(record for record, _ in companies(crowd, 4, columns=("company",)))
    names = ["Quillet Ltd", "Quillet Limited", "Enterprise Tiling", "The Tiling Co"]
    add(deduplicator, **{f"a{n}": {"company": name} for n, name in enumerate(names, 1)})
    assert deduplicator.explain(key("a1"), key("a2")).together
    assert not deduplicator.explain(key("a3"), key("a4")).together


def test_deleting_the_first_100_of_10000_near_copies_leaves_the_entity_standing(tmp_path):
    # A slip in `Una` would make another name, such as a twin's.
    values = UNA | {"first_name": "Rosamund", "email": "rosamund@example.org"}
    copies = copies_of(Record(key("a1"), values), 10_000, slips=1)
    with Deduplicator(tmp_path, PINNED) as store:
        store.add(copies)
        (entity,) = set(store.assignments().values())
        store.delete(*(record.key for record in copies[:100]))
        # A few sets of exact copies hung on the deleted records alone, and have one weak link left.
        assert list(store.assignments().values()).count(entity) > 0.99 * 9_900


def test_a_chain_of_exact_copies_survives_losing_its_middle(tmp_path):
    copies = copies_of(Record(key("a1"), UNA), 600, slips=0)
    with Deduplicator(tmp_path, PINNED) as store:
        store.add(copies)
        store.delete(*(record.key for record in copies[200:300]))
        store.add(Record(copies[400].key, HAL))
        assert sorted(map(len, partition(store.assignments()))) == [1, 499]
        explanation = store.explain(copies[0].key, copies[-1].key)
        assert len(explanation.steps) <= 10 and explanation.summary.endswith("copies:599")


@pytest.mark.parametrize(
    "bad", ["text", Record(key("a2"), {"age": 41}), Record(RecordKey("a", 2), {}), Record("a2", {})]
)
def test_a_bad_row_is_named_and_nothing_is_stored(deduplicator, bad):
    with pytest.raises(InputError, match="row 2"):
        deduplicator.add([Record(key("a1"), UNA), bad])
    assert len(deduplicator) == 0


def test_a_judgement_that_could_not_be_read_back_is_refused(deduplicator):
    add(deduplicator, a1=UNA, a2=HAL)
    (event,) = deduplicator.judge_all([Judgement(key("a1"), key("a2"), "match", by=None)])
    assert isinstance(event, RefusalEvent) and not deduplicator.judgements()


def test_rows_with_no_ids_do_not_overwrite_earlier_ones(deduplicator):
    deduplicator.add([UNA])
    deduplicator.add([HAL])
    assert deduplicator.add([HAL]).unchanged == 1 and len(deduplicator) == 2


def test_a_closed_store_says_so(deduplicator):
    deduplicator.close()
    with pytest.raises(StoreError, match="closed"):
        deduplicator.assignments()
