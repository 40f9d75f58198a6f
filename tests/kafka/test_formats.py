"""One table's history, in every format, gives the same entities and golden records."""

import json
from contextlib import closing
from datetime import date, timedelta
from functools import partial

from stream_er.synthetic import people
from tests.kafka.harness import Service
from tests.kafka.registry import avro_record, message_class

EPOCH = date(1970, 1, 1)
PEOPLE = people(400, 5)
TEXTS = sorted({name for record, _ in PEOPLE for name in record.values if "birth" not in name})


def history():
    """Each change as Debezium's operation, the id, and the row that follows it."""
    births = {}
    rows = []
    for number, (record, entity) in enumerate(PEOPLE):
        born = births.setdefault(entity, EPOCH + timedelta(days=53 * len(births) - 7000))
        texts = {name: record.values.get(name) for name in TEXTS}
        rows.append({"id": number, **texts, "birth_date": born})
    yield from (("r" if row["id"] < 100 else "c", row["id"], row) for row in rows)
    yield from (("u", n, rows[n + 200] | {"id": n}) for n in range(20))
    yield from (("d", n, None) for n in range(10, 40))


def as_json(data):
    return json.dumps(data, default=str).encode()


def plain(write_key, write_value):
    for _, number, row in history():
        yield write_key({"id": number}), row and write_value(row)


def change_events(write_key, write_value):
    for operation, number, row in history():
        after = row and row | {"birth_date": (row["birth_date"] - EPOCH).days}
        before = None if row else {"id": number}
        event = {"before": before, "after": after, "source": {"table": "people"}, "op": operation}
        yield write_key({"id": number}), write_value(event)
        if operation == "d":
            yield write_key({"id": number}), None


def wrapped_change_events():
    def struct(*fields, **more):
        return {"type": "struct", "fields": fields, **more}

    def wrap(schema, payload):
        return as_json({"schema": schema, "payload": payload})

    key = {"field": "id", "type": "int32"}
    born = {"field": "birth_date", "type": "int32", "name": "io.debezium.time.Date"}
    columns = [key, *({"field": name, "type": "string"} for name in TEXTS), born]
    rows = [struct(*columns, field=side) for side in ("before", "after")]
    envelope = struct(*rows, {"field": "op", "type": "string"})
    return change_events(partial(wrap, struct(key)), partial(wrap, envelope))


def avro_row(date_type):
    texts = dict.fromkeys(TEXTS, ["null", "string"])
    return avro_record("Value", id="int", **texts, birth_date=["null", date_type])


def protobuf_change_events(registry):
    """With no `optional`, so a NULL is an empty text, and the key 0 has no bytes at all."""

    def message(name, /, **types):
        fields = (
            f'field {{ name: "{field}" number: {number} {kind} }}'
            for number, (field, kind) in enumerate(types.items(), 1)
        )
        return f'message_type {{ name: "{name}" {" ".join(fields)} }}'

    number, text, row = "type: TYPE_INT32", "type: TYPE_STRING", 'type_name: "Value"'
    file = 'name: "people.proto" syntax: "proto3"' + message("Key", id=number)
    file += message("Value", id=number, **dict.fromkeys(TEXTS, text), birth_date=number)
    file += message("Envelope", before=row, after=row, op=text)
    Key, Envelope = (message_class(name, file) for name in ("Key", "Envelope"))
    key, value = registry.protobuf_serializer(Key, "key"), registry.protobuf_serializer(Envelope)
    return change_events(
        lambda data: key(Key(**data)),
        lambda data: value(Envelope(before=data["before"], after=data["after"], op=data["op"])),
    )


def outcome(brokers, directory, messages, registry, **input_settings):
    with closing(Service(brokers, directory)) as service:
        topic = service.create_topic("people")
        for delivery in [service.producer.send(topic, value, key) for key, value in messages]:
            delivery.get()
        before = service.cluster.config(topic)
        service.worker(
            state=topic,
            kafka__inputs=json.dumps({"crm": {"topic": topic, **input_settings}}),
            kafka__schema_registry=registry.url,
            kafka__golden="true",
        )
        service.settle(topic)
        assert service.values(service.topics.dead_letters) == []
        assert service.cluster.config(topic) == before
        return service.entities(), service.golden()


def test_every_format_gives_the_same_entities_as_plain_json(brokers, tmp_path, registry):
    run = partial(outcome, brokers, tmp_path, registry=registry)
    entities, golden = expected = run(plain(as_json, as_json))
    assert {key.source for key in entities} == {"crm"}
    assert {int(key.id) for key in entities} == {*range(10), *range(40, 400)}
    assert set(golden) == set(entities.values())
    assert 100 < len(golden) < len(entities) - 20

    assert run(wrapped_change_events(), format="debezium") == expected
    untyped = partial(run, types={"birth_date": "date"})
    assert untyped(change_events(as_json, as_json), format="debezium") == expected
    assert untyped(protobuf_change_events(registry), format="debezium_protobuf") == expected
    events = change_events(registry.json_serializer("key"), registry.json_serializer())
    assert untyped(events, format="debezium_json_schema") == expected

    key = registry.serializer(avro_record("Key", id="int"))
    value = registry.serializer(avro_row({"type": "int", "logicalType": "date"}))
    assert run(plain(key, value), format="avro") == expected
    row = avro_row({"type": "int", "connect.name": "io.debezium.time.Date"})
    envelope = avro_record("Envelope", before=["null", row], after=["null", "Value"], op="string")
    events = change_events(key, registry.serializer(envelope))
    assert run(events, format="debezium_avro") == expected
