"""Kafka Connect's and Debezium's logical types, which travel as bare numbers and bytes.

Left alone, a birth date would be compared as a count of days, and a price as Base64.
"""

import base64
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from stream_er.errors import InputError

Converter = Callable[[Any], Any]

_EPOCH = datetime(1970, 1, 1)
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
_ENDLESS = 9 * 10**18  # PostgreSQL's "infinity" arrives as a number just above this
# Its infinite dates overflow, and differently in a snapshot, where a time zone may add a day.
_ENDLESS_DAYS = {-2147472692: "infinity", -2147472691: "-infinity"} | {
    days + shift: text
    for days, text in ((-622191234, "infinity"), (-625821272, "-infinity"))
    for shift in (-1, 0, 1)
}
_POSTGRES_DAYS = range(-2440588, 2145042906)  # from 4713 BC to the year 5874897
_MAX_DECIMAL_BYTES = 1024
_CONNECT = "org.apache.kafka.connect.data."
# What Debezium sends for a large value that an update left as it was.
UNAVAILABLE = "__debezium_unavailable_value"
UNAVAILABLE_NUMBERS = list(UNAVAILABLE.encode())  # for an array of numbers or dates


def _date(days: int) -> str:
    if days in _ENDLESS_DAYS:
        return _ENDLESS_DAYS[days]
    if days not in _POSTGRES_DAYS:
        raise ValueError("no date")
    return str(np.datetime64(days, "D"))  # Python's own dates have only the years 1 to 9999


def _elapsed(unit: str, count: int) -> timedelta:
    return timedelta(microseconds=count * 10**6 // _PER_SECOND[unit])


def _timestamp(unit: str, count: int) -> datetime | str:
    if abs(count) > _ENDLESS:
        return "infinity" if count > 0 else "-infinity"
    try:
        return _EPOCH + _elapsed(unit, count)
    except OverflowError:  # the day will do for such a year
        return _date(_elapsed(unit, count).days)


def _time(unit: str, count: int) -> str:
    elapsed = _elapsed(unit, count)
    # MySQL's TIME may be negative, or longer than a day.
    return str(elapsed) if elapsed.days else (_EPOCH + elapsed).time().isoformat()


def _of_integers(convert: Callable[[int], Any]) -> Converter:
    """Avro's reader has already converted the types that Avro itself knows."""

    def convert_any(value: Any) -> Any:
        if type(value) is list:
            return [convert_any(item) for item in value]
        return convert(value) if type(value) is int else value

    return convert_any


def _binary(value: Any) -> Any:
    return base64.b64decode(value, validate=True) if isinstance(value, str) else value


def _decimal(scale: int, value: Any) -> Any:
    if not isinstance(unscaled := _binary(value), bytes):
        return value
    if len(unscaled) > _MAX_DECIMAL_BYTES:
        raise ValueError("too many digits")
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}e{-scale}")


def _variable_decimal(value: Any) -> Any:
    return _decimal(int(value["scale"]), value["value"])


def bare_decimal(value: Any) -> Any:
    """The one logical type that its shape gives away. Oracle's NUMBER keys are of it."""
    if type(value) is dict and value.keys() == {"scale", "value"} and type(value["scale"]) is int:
        with suppress(ArithmeticError, ValueError):
            return _variable_decimal(value) if type(value["value"]) is str else value
    return value


# By the names that the `types` setting takes.
DECLARED: dict[str, Converter] = {
    "plain": lambda value: value,
    "date": _of_integers(_date),
    **{f"timestamp_{unit}": _of_integers(partial(_timestamp, unit)) for unit in _PER_SECOND},
    **{f"time_{unit}": _of_integers(partial(_time, unit)) for unit in _PER_SECOND},
}
_NAMED: dict[str, Converter] = {
    "io.debezium.time.Date": DECLARED["date"],
    "io.debezium.time.Timestamp": DECLARED["timestamp_ms"],
    "io.debezium.time.MicroTimestamp": DECLARED["timestamp_us"],
    "io.debezium.time.NanoTimestamp": DECLARED["timestamp_ns"],
    "io.debezium.time.Time": DECLARED["time_ms"],
    "io.debezium.time.MicroTime": DECLARED["time_us"],
    "io.debezium.time.NanoTime": DECLARED["time_ns"],
    "io.debezium.data.VariableScaleDecimal": _variable_decimal,
    f"{_CONNECT}Date": DECLARED["date"],
    f"{_CONNECT}Timestamp": DECLARED["timestamp_ms"],
    f"{_CONNECT}Time": DECLARED["time_ms"],
}


def connect_converter(schema: Mapping[str, Any]) -> Converter | None:
    """For the `schema` of a JSON message. `None` means that nothing in it needs converting."""
    name, kind = schema.get("name"), schema["type"]
    if name == f"{_CONNECT}Decimal":
        return partial(_decimal, int(schema["parameters"]["scale"]))
    if name in _NAMED:
        return _NAMED[name]
    if kind == "struct":
        return by_field({item["field"]: connect_converter(item) for item in schema["fields"]})
    if kind == "array":
        return _by_item(connect_converter(schema["items"]))
    return _binary if kind == "bytes" else None


def avro_converter(schema: Any, named: dict[str, Converter | None]) -> Converter | None:
    """For an Avro schema that Connect wrote. `named` gathers the records defined so far."""
    if isinstance(schema, str):
        return named.get(schema.rpartition(".")[2])
    if isinstance(schema, list):
        branches = [avro_converter(branch, named) for branch in schema if branch != "null"]
        return branches[0] if len(branches) == 1 else None
    converter = _NAMED.get(schema.get("connect.name"))
    if schema["type"] == "record":
        fields = {item["name"]: avro_converter(item["type"], named) for item in schema["fields"]}
        converter = named[schema["name"].rpartition(".")[2]] = converter or by_field(fields)
    elif schema["type"] == "array":
        converter = _by_item(avro_converter(schema["items"], named))
    return converter


def by_field(converters: Mapping[str, Converter | None]) -> Converter | None:
    needed = {name: converter for name, converter in converters.items() if converter}

    def convert(row: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(row, dict):
            raise InputError("the message does not fit its schema")
        for name, converter in needed.items():
            if row.get(name) is not None:
                try:
                    row[name] = converter(row[name])
                except (ArithmeticError, LookupError, TypeError, ValueError):
                    raise InputError(f"the value of {name!r} does not fit its type") from None
        return row

    return convert if needed else None


def _by_item(converter: Converter | None) -> Converter | None:
    if converter is None:
        return None

    def convert(items: list[Any]) -> list[Any]:
        if items == UNAVAILABLE_NUMBERS:
            return items
        return [None if item is None else converter(item) for item in items]

    return convert
