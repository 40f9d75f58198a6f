"""What an alert says beyond its pair. `Consumer` checks entity ids and reasons in every log."""

import msgspec
import pytest

from stream_er.engine import Engine, View
from stream_er.engine.agreeing import agreeing_fields
from stream_er.engine.events import MatchEvent, ReviewEvent
from stream_er.engine.log import Delete, Expire, Judge, Put, Rematch, Switch
from stream_er.engine.pair_events import probability
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.synthetic import people
from stream_er.values import Schema
from tests.engine.test_random_logs import bundles

A, B, C = (RecordKey("crm", name) for name in "abc")
ADA = {
    "first_name": "Adelheid",
    "surname": "Quarrington",
    "email": "adelheid.quarrington@example.org",
    "phone": "+1 202 555 0143",
    "city": "Marlowe",
}
OTTO = {"first_name": "Otto", "surname": "Brandvold", "email": "ob77@example.net", "city": "Leith"}


@pytest.fixture
def engine(tmp_path):
    with Store(tmp_path) as store:
        yield Engine(store, Settings())


def alerts(engine, *entries):
    return [event for event in engine.apply(entries) if isinstance(event, MatchEvent)]


def told(engine, *entries):
    return [(alert.cause, alert.reason, alert.entity_id) for alert in alerts(engine, *entries)]


def test_an_alert_names_its_entity_and_the_fields_that_agree(engine):
    moved = ADA | {"email": ADA["email"].upper(), "city": "Leith"}
    [alert] = alerts(engine, Put(Record(C, OTTO)), Put(Record(A, ADA)), Put(Record(B, moved)))
    assert (alert.cause, alert.entity_id, alert.reason) == ("new_record", "e2", None)
    assert alert.agreeing_fields == ("email", "given_name", "phone", "surname")


def test_a_column_that_is_not_compared_does_not_agree(engine):
    rules = Switch(rules=Rules(ignore=frozenset({"city"})))
    [alert] = alerts(engine, rules, Put(Record(A, ADA)), Put(Record(B, ADA)))
    assert alert.agreeing_fields == ("email", "given_name", "phone", "surname")


def test_fields_agree_across_schemas_and_fillers_do_not():
    left = Record(A, ADA | {"dob": "n/a"})
    right = Record(B, {"name": "Quarrington, Adelheid", "town": "MARLOWE", "dob": "n/a"})
    other = Record(C, {"name": "Otto Quarrington", "e-mail": ADA["email"]})
    assert agreeing_fields([left, left], [right, other], Schema()) == [("city", "name"), ("email",)]


def test_each_alert_has_its_cause_and_each_retraction_its_reason(engine):
    assert told(engine, Put(Record(A, ADA), 1), Put(Record(B, OTTO), 2)) == []
    assert told(engine, Put(Record(B, ADA), 2)) == [("update", None, "e1")]
    assert told(engine, Judge(Judgement(A, B, "distinct"))) == [
        ("judgement", "judged_distinct", None)
    ]
    assert told(engine, Judge(Judgement(A, B, None))) == [("judgement", None, "e1")]
    across = Switch(rules=Rules(link_only=True))
    assert told(engine, across, Rematch()) == [("rematch", "separated", None)]
    assert told(engine, Switch(rules=Rules()), Rematch()) == [("rematch", None, "e1")]
    assert told(engine, Expire(2)) == [("delete", "deleted", None)]

    shop = RecordKey("shop", "1")
    engine.apply([Put(Record(C, ADA), 3), Put(Record(shop, ADA), 3)])
    assert told(engine, across, Rematch()) == [("rematch", "still_together", "e1")]
    assert told(engine, Delete(C)) == [("delete", "deleted", None)]


def test_a_retraction_after_an_update_has_the_new_values_score(engine):
    engine.apply([Put(Record(A, ADA)), Put(Record(B, ADA))])
    [alert] = alerts(engine, Put(Record(B, OTTO)))
    assert (alert.cause, alert.reason) == ("update", "separated") and alert.score < 0.1


def test_a_retraction_in_a_rematch_has_the_new_models_score(engine):
    engine.apply([Put(record) for record, _ in people(200, 3, noise=2)])
    events = engine.apply([Switch(bundles()[2], Rules(link_only=True)), Rematch()])
    ended = [e for e in events if isinstance(e, MatchEvent | ReviewEvent) and e.retracted]
    view = View(engine)
    sides = (
        [view.record(view.row_of(getattr(e, end))) for e in ended] for end in ("left", "right")
    )
    scores = list(map(probability, view.score_records(*sides)["score"]))
    assert len(ended) > 50 and [event.score for event in ended] == scores
    assert {event.model for event in ended} == {view.model.version}


def test_an_alert_of_the_first_release_is_read():
    sent = b"""{"version": 1, "event": "match", "event_id": 12, "score": 0.99,
    "left": {"source": "crm", "id": "a"}, "right": {"source": "crm", "id": "b"},
    "model": "3-ab12cd34", "retracted": false}"""
    assert msgspec.json.decode(sent, type=MatchEvent) == MatchEvent(
        12, A, B, 0.99, "3-ab12cd34", False
    )
