"""The settings' rules and dropped columns, on a worker."""

from stream_er.records import Record, RecordKey
from tests.kafka.harness import copy_of


def test_rules_hold_and_a_dropped_column_reaches_no_topic(service, records):
    settings = {"rules__same_if": "badge", "rules__must_agree": "plan", "input__drop": "secret"}
    worker = service.worker(**settings)
    first, stranger = records[0], Record(RecordKey("crm", "x"), {"surname": "Okonkwo"})
    twin = copy_of(first, "twin")
    sent = zip((first, stranger, twin), ({"plan": "gold"}, {}, {"plan": "tin"}), strict=True)
    extra = {"badge": "B-77", "secret": "hush-hush"}
    service.send_records([Record(r.key, r.values | own | extra) for r, own in sent])
    service.send(service.topics.records, {"secret": "hush-hush", "problem": "no id"})
    service.settle()
    entities = service.entities()
    assert entities[first.key] != entities[twin.key] and len(set(entities.values())) == 2
    review = service.values(service.topics.review)[-1]
    assert review["reason"] == "same_if badge links them, but must_agree plan keeps them apart"
    [letter] = service.values(service.topics.dead_letters)
    assert not letter["value"]
    for topic in service.topics.log, service.topics.changelog, service.topics.review:
        written = b"".join(message.value or b"" for message in service.messages(topic))
        assert b"B-77" in written and b"hush" not in written

    worker.stop()
    service.worker(rules__same_if="badge")
    service.until(lambda: len(set(service.entities().values())) == 1)
    assert service.entities() == service.entities_from_events()
