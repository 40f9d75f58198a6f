"""How a message of a user's topic is read, with no broker."""

import base64
import json
from decimal import Decimal
from types import SimpleNamespace

import pytest

from stream_er.engine.log import Delete
from stream_er.errors import InputError, SettingsError
from stream_er.records import Record, RecordKey
from stream_er.settings import Settings, load_settings
from stream_er.settings.kafka import InputTopic, KafkaSettings
from stream_er_agents.errors import RegistryError
from stream_er_agents.sources.decoders import Decoders
from tests.kafka.registry import avro_record

SEVEN = RecordKey("crm", "7")
KEY = {"id": 7}


def decode(key, value, url=None, headers=(), **options):
    kafka = KafkaSettings(inputs={"crm": InputTopic("t", **options)}, schema_registry=url)
    decoders = Decoders(Settings(kafka=kafka))
    key, value = (
        part if part is None or isinstance(part, bytes) else json.dumps(part).encode()
        for part in (key, value)
    )
    message = SimpleNamespace(key=key, value=value, offset=0, timestamp=1, headers=headers)
    decoders.fetch_schemas(decoders.missing_schemas("t", [message]))
    return decoders.by_topic["t"].decode(message, "s")


def event(op, after=None, before=None):
    return {"before": before, "after": after, "source": {"table": "people"}, "op": op}


def test_the_topic_is_the_source_whatever_the_value_says():
    put = decode(b"emea", {"person": {"no": 7}, "source": "fair"}, id_field="person.no")
    assert put.record == Record(SEVEN, {"source": "fair"})


@pytest.mark.parametrize(
    ("key", "record_id", "kept"),
    [
        (b"7", "7", {"shop": "a"}),
        (b'"007"', "007", {"id": "7", "shop": "a"}),
        ({"schema": {"type": "int32"}, "payload": 7}, "7", {"shop": "a"}),
        ({"shop": "a", "id": 7}, '["7","a"]', {}),
    ],
)
def test_a_key_gives_a_record_and_its_tombstone_one_id(key, record_id, kept):
    put = decode(key, {"id": 7, "shop": "a"}, id_from="key")
    assert put.record == Record(RecordKey("crm", record_id), kept)
    assert decode(key, None, id_from="key").key == put.record.key


@pytest.mark.parametrize(
    ("key", "value", "options"),
    [
        (KEY, event("d", before={"id": 7, "name": ""}), {"format": "debezium"}),
        (KEY, {"schema": None, "payload": None}, {"format": "debezium"}),
        (None, event("d", before={"no": 7}), {"format": "debezium", "id_field": "no"}),
        (None, {"id": 7, "__deleted": "true"}, {}),
        (KEY, None, {}),
    ],
)
def test_deletes(key, value, options):
    assert decode(key, value, **options) == Delete(SEVEN, origin=("s", 0))


@pytest.mark.parametrize("value", [{"ts_ms": 5}, {"op": "m", "message": {"prefix": "p"}}])
def test_heartbeats_and_log_messages_are_about_no_record(value):
    assert decode({"serverName": "db"}, value, format="debezium") is None


@pytest.mark.parametrize(
    ("kind", "name", "value", "text"),
    [
        ("int32", "io.debezium.time.Date", -1, "1969-12-31"),
        ("int32", "org.apache.kafka.connect.data.Date", 365, "1971-01-01"),
        ("int64", "io.debezium.time.Timestamp", 1529476623000, "2018-06-20T06:37:03"),
        ("int64", "io.debezium.time.MicroTimestamp", 86400 * 10**6, "1970-01-02"),
        ("int64", "io.debezium.time.MicroTimestamp", 9223372036825200000, "infinity"),
        ("int64", "io.debezium.time.NanoTimestamp", 1500 * 10**6, "1970-01-01T00:00:01.500000"),
        ("int64", "io.debezium.time.MicroTime", 3661 * 10**6, "01:01:01"),
        ("int32", "io.debezium.time.Year", 1984, "1984"),
        ("bytes", "org.apache.kafka.connect.data.Decimal", "+y4=", "-12.34"),
        ("struct", "io.debezium.data.VariableScaleDecimal", {"scale": 1, "value": "BNI="}, "123.4"),
        ("bytes", None, base64.b64encode(b"Ada").decode(), "Ada"),
    ],
)
def test_logical_types(kind, name, value, text):
    column = {"field": "x", "type": kind, "name": name, "parameters": {"scale": "2"}}
    after = {"field": "after", "type": "struct", "fields": [column]}
    wrapped = {"schema": {"type": "struct", "fields": [after]}, "payload": event("c", {"x": value})}
    assert decode(KEY, wrapped, format="debezium").record.values == {"x": text}


def test_the_wrapper_comes_off_json_that_is_not_strict():
    wrapped = {"schema": None, "payload": {"name": "Ada", "height": float("nan")}}
    assert decode(KEY, wrapped, id_from="key").record.values == {"name": "Ada"}


def test_a_value_that_an_update_left_out_comes_from_before():
    update = event("u", {"bio": "__debezium_unavailable_value"}, {"bio": "Long"})
    assert decode(KEY, update, format="debezium").record.values == {"bio": "Long"}


DEBEZIUM = {"format": "debezium"}


@pytest.mark.parametrize(
    ("key", "value", "options", "reason"),
    [
        (None, event("t"), DEBEZIUM, "truncated"),
        (KEY, {"id": 7, "name": "Zeb"}, DEBEZIUM, "not a Debezium change event"),
        (KEY, event("c", '{"name": "Zeb"}'), DEBEZIUM, "holds no row"),
        (None, event("c", {"name": "Zeb"}), DEBEZIUM, "key is absent"),
        (KEY, event("c", {"birth_date": 3650}), DEBEZIUM, "under the input's types"),
        (KEY, event("c", {"x": 10**12}), DEBEZIUM | {"types": {"x": "date"}}, "does not fit"),
        (KEY, event("u", {"bio": "__debezium_unavailable_value"}), DEBEZIUM, "REPLICA IDENTITY"),
        (KEY, event("u", {"no": 2}, {"no": 1}), DEBEZIUM | {"id_field": "no"}, "changes 'no'"),
        (KEY, event("d", before=KEY), DEBEZIUM | {"id_field": "no"}, "does not say its 'no'"),
        (KEY, {"schema": {"fields": 3}, "payload": {}}, DEBEZIUM, "not one of Kafka Connect's"),
        (KEY, event("c", {"id": 7}), {"id_from": "key"}, "set the input's format"),
        (KEY, b"\0\0\0\0\1\2", {}, "if this is Avro"),
        (b"emea", None, {}, "tombstone's key has no 'id'"),
        (b"\0\0\0\7", {"name": "Zeb"}, {"id_from": "key"}, "neither text nor JSON"),
    ],
)
def test_what_could_be_misread_is_refused(key, value, options, reason):
    with pytest.raises(InputError, match=reason) as refusal:
        decode(key, value, **options)
    assert "Zeb" not in str(refusal.value)


def test_avro_with_a_reference_a_decimal_and_a_plain_key(registry):
    address = avro_record("Address", since={"type": "int", "connect.name": "io.debezium.time.Date"})
    price = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
    serialize = registry.serializer(avro_record("Row", home="Address", price=price), address)
    value = serialize({"home": {"since": 1}, "price": Decimal("12.50")})
    put = decode(b"7", value, registry.url, format="avro", id_from="key")
    assert put.record == Record(SEVEN, {"home.since": "1970-01-02", "price": "12.5"})


def test_the_registry_gets_the_credentials_in_its_url(registry):
    value = registry.serializer(avro_record("Row", id="int"))(KEY)
    decode(None, value, registry.url.replace("//", "//ada:secret@"), format="avro")
    assert registry.authorizations == [f"Basic {base64.b64encode(b'ada:secret').decode()}"]


def test_bad_avro_is_refused(registry):
    good = registry.serializer(avro_record("Row", id="string"))({"id": "seven"})
    registry.answers["/schemas/ids/8"] = {"schemaType": "PROTOBUF", "schema": "message Row {}"}
    for value, reason in [
        (good[:-1], "does not fit"),
        (good + b"\0", "does not fit"),
        (b'{"id": 7}', "has no schema id"),
        (b"\0\0\0\0\x09\0", "has no schema 9"),
        (b"\0\0\0\0\x08\0", "not an Avro schema"),
    ]:
        with pytest.raises(InputError, match=reason):
            decode(None, value, registry.url, format="avro")
    with pytest.raises(InputError, match="in a header"):
        decode(None, good, registry.url, [("__value_schema_id", b"")], format="avro")


@pytest.mark.parametrize(
    "outage", [(503, "down"), (401, {"error_code": 401}), (404, "no such page"), (200, "a portal")]
)
def test_only_a_definite_answer_refuses_a_message(registry, outage):
    registry.outage = outage
    with pytest.raises(RegistryError):
        decode(None, b"\0\0\0\0\1\0", registry.url, format="avro")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('a = {topic = "t", format = "avro"}', "set kafka.schema_registry"),
        ('a = {topic = "t"}\nb = {topic = "t"}', "two inputs read"),
        ('a = {topic = "t", format = "xml"}', "expected one of"),
    ],
)
def test_wrong_inputs_are_named(tmp_path, text, problem):
    (tmp_path / "settings.toml").write_text(f"[kafka.inputs]\n{text}\n")
    with pytest.raises(SettingsError, match=problem):
        load_settings(tmp_path / "settings.toml")
