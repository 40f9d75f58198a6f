"""From a message or a row to a `Record`.

No error quotes a value, because errors reach logs and topics that erasure does not.
"""

import json
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import msgspec

from stream_er.errors import InputError
from stream_er.records.record import (
    MAX_DEPTH,
    MAX_FIELDS,
    MAX_KEY_LENGTH,
    MAX_RAW_BYTES,
    MAX_RECORD_BYTES,
    TOO_DEEP,
    TOO_LARGE,
    TOO_MANY_FIELDS,
    Record,
    RecordKey,
)
from stream_er.records.scalars import clean_text, key_text, scalar_text

NO_COLUMN = "\0"  # a name that no column has
_decode_json = msgspec.json.Decoder().decode
_SCALARS = frozenset({str, int, float, bool, type(None)})
_PLAIN_SCALARS = frozenset({float, bool, date, datetime})
# A flat record within these bounds is within every limit, so the fast path checks no other.
_FAST_FIELDS = 256
_FAST_NAME_LENGTH = 128
_FAST_CHARACTERS = MAX_RECORD_BYTES // 4 - _FAST_FIELDS * _FAST_NAME_LENGTH


def parse_json(data: bytes) -> dict[str, Any]:
    """One JSON object."""
    if len(data) > MAX_RAW_BYTES:
        raise InputError(TOO_LARGE)
    try:
        try:
            parsed = _decode_json(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            # Python and JavaScript write NaN and lone surrogates, which msgspec refuses.
            parsed = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise json_error(error) from None
    if type(parsed) is not dict:
        raise InputError("the JSON is not an object, such as {...}")
    return parsed


def json_error(error: ValueError | RecursionError) -> InputError:
    if isinstance(error, RecursionError):
        return InputError(TOO_DEEP)
    if isinstance(error, json.JSONDecodeError):
        return InputError(
            f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        )
    if isinstance(error, UnicodeDecodeError):
        return InputError("not valid JSON: the text is not UTF-8")
    return InputError("not valid JSON: a number has too many digits")


def to_record(
    data: Mapping[Any, Any],
    *,
    default_source: str,
    id_column: str = "id",
    source_column: str = "source",
    default_id: str | None = None,
) -> Record:
    """The record that `data` holds. The defaults stand in for an absent or blank id or source."""
    try:
        names = tuple(data.keys())
    except AttributeError:
        raise InputError(f"a record must be a mapping, not {type(data).__name__}") from None
    plan = _flat_plan(names, id_column, source_column) if len(names) <= _FAST_FIELDS else None
    if plan and (values := _flat_values(data, plan)) is not None:
        record_id, source = values.pop(plan[0], ""), values.pop(plan[1], "")
        if len(record_id) + len(source) > MAX_KEY_LENGTH:
            record_id, source, values = _nested_parts(data, id_column, source_column)
    else:
        record_id, source, values = _nested_parts(data, id_column, source_column)
    record_id = record_id or key_text(default_id, "id")
    if not record_id:
        raise InputError(f"the record has no id: {id_column!r} is absent or blank")
    return Record(RecordKey(source or _default_source(default_source), record_id), values)


def find_column(names: Iterable[str], wanted: str) -> str | None:
    """The name that is `wanted`, or failing that differs from it only in letter case."""
    folded = wanted.strip().casefold()
    found = [name for name in names if name.strip().casefold() == folded]
    if wanted in found:
        return wanted
    if len(found) > 1:
        raise InputError(f"{len(found)} columns could be {wanted!r}: name the one that is meant")
    return found[0] if found else None


@lru_cache(maxsize=256)
def _default_source(source: str) -> str:
    if text := key_text(source, "source"):
        return text
    raise InputError("the record has no source")


@lru_cache(maxsize=256)
def _flat_plan(
    names: tuple[Any, ...], id_column: str, source_column: str
) -> tuple[str, str] | None:
    """The id's and the source's columns, if all the names can be used as they stand."""
    for name in names:
        if type(name) is not str or len(name) > _FAST_NAME_LENGTH or name != clean_text(name):
            return None
    return (
        find_column(names, id_column) or id_column,
        find_column(names, source_column) or source_column,
    )


def _flat_values(data: Mapping[str, Any], key_columns: tuple[str, str]) -> dict[str, str] | None:
    """The values of a flat record with nothing unusual in it, or `None` for any other."""
    values = {}
    for name, value in data.items():
        kind = type(value)
        if kind is str:
            if value := value.strip():
                values[name] = value
        elif kind is int and value.bit_length() <= 64:
            values[name] = str(value)
        elif kind in _PLAIN_SCALARS and name not in key_columns:
            if value := scalar_text(value):
                values[name] = value
        elif value is not None:
            return None
    # One pass in C over all the text is much quicker than a check of each value.
    text = "".join(values.values())
    if len(text) > _FAST_CHARACTERS or "\0" in text:
        return None
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return None
    return values


def _nested_parts(
    data: Mapping[Any, Any], id_column: str, source_column: str
) -> tuple[str, str, dict[str, str]]:
    columns = flatten(data)
    record_id = _take_key(columns, id_column, "id")
    source = _take_key(columns, source_column, "source")
    values = {}
    size = 0
    for name, items in columns.items():
        texts: list[str] = []
        for item in items:
            if text := scalar_text(item):
                size += len(text.encode()) + (len(", ") if texts else len(name.encode()))
                if size > MAX_RECORD_BYTES:
                    raise InputError(TOO_LARGE)
                texts.append(text)
        if texts:
            values[name] = ", ".join(texts)
            if len(values) > MAX_FIELDS:
                raise InputError(TOO_MANY_FIELDS)
    return record_id, source, values


def _take_key(columns: dict[str, list[Any]], wanted: str, part: str) -> str:
    name = find_column(columns, wanted)
    if name is None:
        return ""
    items = columns.pop(name)
    if len(items) > 1:
        raise InputError(f"the {part} must be one value, and {wanted!r} holds {len(items)}")
    return key_text(items[0], part)


def flatten(data: Mapping[Any, Any]) -> dict[str, list[Any]]:
    """Every single value under its dotted column, in order and not yet turned into text.

    A list adds nothing to the name, so a column gathers the values of all the list's items.
    """
    columns: dict[str, list[Any]] = {}
    # Each step is counted, so that a huge structure is refused without being walked to its end.
    steps_left = MAX_RECORD_BYTES // 2

    def visit(column: str, value: Any, depth: int) -> None:
        nonlocal steps_left
        steps_left -= 1
        if steps_left < 0:
            raise InputError(TOO_LARGE)
        if type(value) in _SCALARS or not is_nested(value):
            if value is not None:
                columns.setdefault(column, []).append(value)
        elif depth > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        elif isinstance(value, Mapping):
            prefix = f"{column}." if depth > 1 else ""
            for name, item in value.items():
                visit(_checked_name(prefix + scalar_text(name)), item, depth + 1)
        else:
            # A set has no order of its own, and the same record must give the same text.
            items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
            for item in items:
                visit(column, item, depth + 1)

    visit("", data, 1)
    return columns


def _checked_name(column: str) -> str:
    if len(column) > MAX_KEY_LENGTH:
        raise InputError(f"a column name is longer than the limit of {MAX_KEY_LENGTH} characters")
    return column


def is_nested(value: Any) -> bool:
    is_array = getattr(value, "ndim", 0) > 0
    return is_array or isinstance(value, Mapping | list | tuple | set | frozenset)
