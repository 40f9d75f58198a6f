from datetime import UTC, date, datetime
from decimal import Decimal

import msgspec
import numpy as np
import pandas as pd
import pytest

from stream_er.errors import InputError
from stream_er.records import Record, RecordKey, parse_json, to_record
from stream_er.records.record import MAX_DEPTH, MAX_FIELDS, MAX_KEY_LENGTH, MAX_RECORD_BYTES


def record(data, **options):
    return to_record(data, default_source="feed", **options)


def nested(depth):
    return {"a": nested(depth - 1) if depth > 1 else "x"}


@pytest.mark.parametrize("extra", [{}, {"nested": []}], ids=["flat", "nested"])
def test_keys_are_found_in_any_case_and_blanks_are_left_out(extra):
    data = {"ID": " 007", "Source": "crm", "name": " Ada ", "a": " ", "b": None, "n": 1.0, **extra}
    assert record(data) == Record(RecordKey("crm", "007"), {"name": "Ada", "n": "1"})


def test_defaults_and_named_columns():
    assert record({"id": "", "source": None}, default_id="k").key == RecordKey("feed", "k")
    assert record({"meta": {"no": 4}, "id": "x"}, id_column="meta.no") == Record(
        RecordKey("feed", "4"), {"id": "x"}
    )
    assert record({"ID": "1", "id": "2"}).key.id == "2"


@pytest.mark.parametrize("number", [0, -5, 2**53 + 1, 2**64 - 1, 10**30 + 1])
def test_integer_ids_keep_every_digit(number):
    assert record(parse_json(b'{"id": %d}' % number)).key.id == str(number)


def test_a_whole_float_id_has_no_fraction():
    assert record({"id": 7.0}).key.id == "7"


@pytest.mark.parametrize(
    "bad",
    [None, " ", float("nan"), 2.0**53, np.float32(2**24), True, [1, 2], {"a": 1}, "a\0", "\ud800"],
    ids=ascii,
)
def test_unusable_ids_are_refused_without_quoting_values(bad):
    with pytest.raises(InputError, match="id") as raised:
        record({"id": bad, "name": "Quillet"})
    assert "Quillet" not in str(raised.value)


def test_nesting_flattens_and_loses_nothing():
    data = {
        "id": 1,
        "a.b": "first",
        "a": {"b": "second", "c": {}},
        "tags": ["x", None, 2, ["y"]],
        "homes": [{"city": "York"}, {"city": "Cork", "id": 9}],
    }
    assert record(data).values == {
        "a.b": "first, second",
        "tags": "x, 2, y",
        "homes.city": "York, Cork",
        "homes.id": "9",
    }


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("100", [100, 100.0, Decimal("100.00"), Decimal("1E+2"), np.int8(100)]),
        ("0.1", [0.1, np.float32(0.1), np.float64(0.1), Decimal("0.10")]),
        ("0.0000001", [1e-7, Decimal("1E-7")]),
        ("true", [True, np.True_]),
        ("2020-01-02", [date(2020, 1, 2), pd.Timestamp("2020-01-02"), np.datetime64("2020-01-02")]),
        ("2020-01-02T03:00:00+00:00", [datetime(2020, 1, 2, 3, tzinfo=UTC)]),
        ("a, b", [("a", "b"), {"b", "a"}, np.array(["a", "b"]), b"a, b"]),
        (None, [float("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "ns"), Decimal("NaN"), []]),
    ],
)
def test_a_value_has_one_text_whatever_its_type(text, forms):
    assert {record({"id": 1, "v": form}).values.get("v") for form in forms} == {text}


def test_surrogates_nuls_and_nan_give_a_record_that_can_be_stored():
    found = record(parse_json(rb'{"id": 1, "a\ud800": "x\udc00", "b": "y\u0000z", "c": NaN}'))
    assert found.values == {"a\ufffd": "x\ufffd", "b": "y z"}
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(found), type=Record) == found


@pytest.mark.parametrize(
    "data",
    [b"", b"Quillet", b'["Quillet"]', b'{"a": "Quillet', b'{"a": "Quillet\xff"}', b"[" * 100_000],
    ids=range(6),
)
def test_bad_json_is_refused_without_quoting_values(data):
    with pytest.raises(InputError) as raised:
        parse_json(data)
    assert "Quillet" not in str(raised.value)


@pytest.mark.parametrize(
    ("within", "past"),
    [
        (
            {"v": "é" * (MAX_RECORD_BYTES // 2 - 1)},
            {"v": "é" * (MAX_RECORD_BYTES // 2)},
        ),
        (
            dict.fromkeys(range(MAX_FIELDS), 1),
            dict.fromkeys(range(MAX_FIELDS + 1), 1),
        ),
        (nested(MAX_DEPTH), nested(MAX_DEPTH + 1)),
        ({"k" * MAX_KEY_LENGTH: 1}, {"k" * (MAX_KEY_LENGTH + 1): 1}),
        ({"id": "k" * MAX_KEY_LENGTH, "v": 1}, {"id": "k" * (MAX_KEY_LENGTH + 1)}),
    ],
)
def test_limits(within, past):
    assert record({"id": 1, **within}).values
    with pytest.raises(InputError, match="limit"):
        record({"id": 1, **past})
