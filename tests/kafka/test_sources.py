"""How a message of a user's topic is read, with no broker."""

import base64
import json
from decimal import Decimal
from functools import partial

import pytest

from stream_er.engine.log import Delete
from stream_er.errors import InputError, SettingsError
from stream_er.records import Record, RecordKey
from stream_er.settings import load_settings
from stream_er_agents.errors import RegistryError
from tests.kafka.decoding import decode, event
from tests.kafka.registry import avro_record, person_class

SEVEN = RecordKey("crm", "7")
KEY = {"id": 7}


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
        (KEY, b"null", {"format": "debezium"}),
    ],
)
def test_deletes(key, value, options):
    entry = decode(key, value, **options)
    assert entry.key == SEVEN and (isinstance(entry, Delete) or entry.values is None)


@pytest.mark.parametrize("value", [{"ts_ms": 5}, {"op": "m", "message": {"prefix": "p"}}])
def test_heartbeats_and_log_messages_are_about_no_record(value):
    assert decode({"serverName": "db"}, value, format="debezium") is None


@pytest.mark.parametrize(
    ("kind", "name", "value", "text"),
    [
        ("int32", "io.debezium.time.Date", -1, "1969-12-31"),
        ("int32", "io.debezium.time.Date", -2147472692, "infinity"),
        ("int32", "io.debezium.time.Date", -625821272, "-infinity"),
        ("int32", "io.debezium.time.Date", -735160, "-043-03-15"),
        ("int64", "io.debezium.time.MicroTimestamp", 568971820800000000, "20000-01-01"),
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
    assert decode(KEY, wrapped, format="debezium").values == {"x": text}


def test_the_wrapper_comes_off_json_that_is_not_strict():
    wrapped = {"schema": None, "payload": {"name": "Ada", "height": float("nan")}}
    assert decode(KEY, wrapped, id_from="key").record.values == {"name": "Ada"}


def test_a_value_that_an_update_left_out_comes_from_before():
    update = event("u", {"bio": "__debezium_unavailable_value"}, {"bio": "Long"})
    assert decode(KEY, update, format="debezium").values == {"bio": "Long"}


DEBEZIUM = {"format": "debezium"}
UNAVAILABLE = "__debezium_unavailable_value"


@pytest.mark.parametrize(
    "placeholder",
    [
        UNAVAILABLE.encode().hex(),
        base64.b64encode(UNAVAILABLE.encode()).decode(),
        [UNAVAILABLE],
        list(UNAVAILABLE.encode()),
        ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
        {UNAVAILABLE: UNAVAILABLE},
        json.dumps({UNAVAILABLE: UNAVAILABLE}, separators=(",", ":")),
    ],
)
def test_each_type_has_its_own_placeholder(placeholder):
    change = decode(KEY, event("u", {"name": "Ada", "x": placeholder}), **DEBEZIUM)
    assert (change.values, change.kept) == ({"name": "Ada"}, ("x",))


@pytest.mark.parametrize("options", [{}, DEBEZIUM])
@pytest.mark.parametrize("added", [{}, {"__op": "u", "__source_ts_ms": 5, "__deleted": "false"}])
def test_a_flattened_row_is_read_as_its_envelope_is(options, added):
    row = {"id": 7, "bio": UNAVAILABLE, "born": 3650, "birth_year": 1979, "more": '{"a": [1, 2]}'}
    change = decode(KEY, row | added, types={"born": "date"}, **options)
    assert (change.key, change.kept) == (SEVEN, ("bio",))
    assert change.values == {"born": "1979-12-30", "birth_year": "1979", "more.a": "1, 2"}


def test_a_document_stays_text_if_it_is_declared_plain_or_is_too_large_to_take_apart():
    wide, deep = json.dumps(dict.fromkeys(range(3000), 1)), "[" * 40 + "1" + "]" * 40
    row = {"wide": wide, "deep": deep, "plain": '{"a": 1}', "note": "[sic] no document"}
    assert decode(KEY, event("c", dict(row)), types={"plain": "plain"}, **DEBEZIUM).values == row


@pytest.mark.parametrize("options", [DEBEZIUM, DEBEZIUM | {"id_field": "id"}])
def test_a_key_of_oracles_number_type_needs_no_schema(options):
    key = {"ID": {"scale": 0, "value": "Bw=="}}
    change = decode(key, event("c", key | {"NAME": "Ada"}), **options)
    assert (change.key, change.values) == (SEVEN, {"NAME": "Ada"})
    assert decode(key, None, **options).key == SEVEN


@pytest.mark.parametrize(
    ("key", "is_kept"),
    [
        ({"email": "ada@example.org"}, True),
        ({"login": "ada@example.org"}, True),
        ({"ssn": "078-05-1120"}, True),
        ({"customer_id": "7"}, False),
        ({"login": "ada"}, False),
    ],
)
def test_a_natural_key_is_evidence_and_a_serial_one_is_not(key, is_kept):
    expected = {"city": "Leeds"} | (key if is_kept else {})
    row, [column] = key | {"city": "Leeds"}, key
    assert decode(key, event("c", row), **DEBEZIUM).values == expected
    assert decode(None, row, id_field=column).record.values == expected


@pytest.mark.parametrize(
    ("key", "value", "options", "reason"),
    [
        (None, event("t"), DEBEZIUM, "truncated"),
        (KEY, {"name": "Zeb"}, DEBEZIUM, "not a Debezium change event"),
        (KEY, KEY | {"ddl": "Zeb", "source": {}}, DEBEZIUM, "not a Debezium change event"),
        (KEY, KEY | {"birth_date": 3650, "__op": "c"}, {}, "under the input's types"),
        (KEY, KEY | {"no": 0, "__deleted": "true"}, {"id_field": "no"}, "does not say its 'no'"),
        (b"\0\0\7", {"name": "Zeb"}, {"id_from": "key", "key_format": "integer"}, "no integer"),
        (KEY, event("c", '{"name": "Zeb"}'), DEBEZIUM, "holds no row"),
        (None, event("c", {"name": "Zeb"}), DEBEZIUM, "key is absent"),
        (KEY, event("c", {"birth_date": 3650}), DEBEZIUM, "under the input's types"),
        (KEY, event("c", {"x": 10**12}), DEBEZIUM | {"types": {"x": "date"}}, "does not fit"),
        (None, event("d", before=KEY), DEBEZIUM | {"id_field": "no"}, "does not say its 'no'"),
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


@pytest.mark.parametrize("number", [7, 2**24 + 2, 2**55, 2**56 - 1])
def test_a_binary_key_is_no_schema_id(registry, number):
    """From 2**55 on, its second to fifth bytes are no id that the registry can even look for."""
    key, value = number.to_bytes(8), registry.serializer(avro_record("Row", id="int"))(KEY)
    avro = partial(decode, key, url=registry.url, format="avro")
    assert avro(value).record.key == SEVEN
    assert avro(value, id_from="key", key_format="integer").record.key.id == str(number)
    assert avro(None, id_from="key", key_format="binary").key.id == key.hex()
    assert set(registry.paths) == {"/schemas/ids/1"}
    with pytest.raises(InputError):
        avro(value, id_from="key")
    with pytest.raises(InputError):
        decode(None, key, registry.url, format="avro")


def test_protobuf_as_confluents_serializer_writes_it(registry):
    Person = person_class()
    person = Person(id=0, name="Ada", tags=["a", "b"], tier=1, labels={"team": "x"})
    person.home.city = "Leeds"
    person.born.year, person.born.month, person.born.day = 1815, 12, 10
    person.seen.FromSeconds(86460)
    person.phone.value = "555"
    value = registry.protobuf_serializer(Person)(person)
    assert decode(None, value, registry.url, format="protobuf").record == Record(
        RecordKey("crm", "0"),
        {
            **{"name": "Ada", "tags": "a, b", "tier": "GOLD", "labels.team": "x", "phone": "555"},
            **{"home.city": "Leeds", "born": "1815-12-10", "seen": "1970-01-02T00:01:00"},
        },
    )
    with pytest.raises(InputError, match="does not fit"):
        decode(None, value[:-1], registry.url, format="protobuf")


def test_json_schema_as_confluents_serializer_writes_it(registry):
    key = registry.json_serializer("key")(KEY)
    value = registry.json_serializer()(event("c", {"id": 7, "name": "Ada"}))
    change = decode(key, value, registry.url, format="debezium_json_schema")
    assert (change.key, change.values) == (SEVEN, {"name": "Ada"})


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
        (b"\0\0\0\0\x08\0", "cannot be read as PROTOBUF"),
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
