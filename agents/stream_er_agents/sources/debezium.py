"""Debezium's messages, as envelopes or flattened: what each one says about a row."""

import base64
import hashlib
import re
import uuid
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from stream_er.errors import InputError
from stream_er.records.parsing import flatten
from stream_er.values.headers import read_header
from stream_er.values.kinds import DATE_KINDS
from stream_er_agents.messages.wire import Received
from stream_er_agents.sources.logical_types import UNAVAILABLE, UNAVAILABLE_NUMBERS, bare_decimal

_BYTES = UNAVAILABLE.encode()
_UUID = uuid.UUID(bytes=hashlib.md5(_BYTES, usedforsecurity=False).digest(), version=3)
_SINGLE = (UNAVAILABLE, _BYTES, _BYTES.hex(), base64.b64encode(_BYTES).decode(), str(_UUID))
# The placeholder takes the type of its column: text, bytes, hstore, or an array.
_PLACEHOLDERS = (
    *_SINGLE,
    *([item] for item in _SINGLE),
    UNAVAILABLE_NUMBERS,
    {UNAVAILABLE: UNAVAILABLE},
    f'{{"{UNAVAILABLE}":"{UNAVAILABLE}"}}',
)
_OWN_HEADERS = "__debezium."
_OWN_FIELDS = "__"  # starts the names of the fields that flattening adds
_ZERO = re.compile(r"[-0.]*|1970-01-01(T00:00:00(\.0+)?Z?)?")
_MAX_DOCUMENT_FIELDS = 200

Row = dict[str, Any]


class RowEvent(NamedTuple):
    before: Row  # often empty, or the key's columns alone
    after: Row | None  # `None` for a delete
    is_insert: bool = False


TOMBSTONE = RowEvent({}, None)


def is_change_event(data: Row) -> bool:
    return "op" in data and ("after" in data or "before" in data) and "source" in data


def has_own_headers(message: Received) -> bool:
    return any(name.startswith(_OWN_HEADERS) for name, _ in message.headers)


def has_own_fields(row: Row, raw: bytes) -> bool:
    return "__deleted" in row or "__op" in row or _BYTES in raw


def is_about_no_row(data: Row) -> bool:
    """A heartbeat, or a message of the database's log."""
    return data.keys() == {"ts_ms"} or data.get("op") == "m" and "message" in data


def read_envelope(event: Row) -> RowEvent:
    operation = event.get("op")
    if operation == "t":
        raise InputError("the table was truncated, and its records were kept: delete them by id")
    if operation not in ("c", "r", "u", "d"):
        raise InputError("not a Debezium change event: it has no known 'op'")
    before, after = event.get("before") or {}, event.get("after")
    if not isinstance(before, dict) or operation != "d" and not isinstance(after, dict):
        raise InputError("the change event holds no row: flatten MongoDB's events first")
    return RowEvent(before, None if operation == "d" else after, operation in ("c", "r"))


def read_flattened(fields: Row) -> RowEvent:
    """What the transformation ExtractNewRecordState leaves of an envelope."""
    row = {name: value for name, value in fields.items() if not name.startswith(_OWN_FIELDS)}
    if fields.get("__deleted") in (True, "true") or fields.get("__op") == "d":
        return RowEvent(row, None)
    return RowEvent({}, row, fields.get("__op") in ("c", "r"))


def take_unavailable(row: Row, before: Row) -> tuple[str, ...]:
    """Replaces each placeholder from `before`. Gives the columns that it lacks, which leave."""
    lacking = []
    for column in [column for column, value in row.items() if value in _PLACEHOLDERS]:
        if before.get(column) and before[column] not in _PLACEHOLDERS:
            row[column] = before[column]
        else:
            del row[column]
            lacking.append(column)
    return tuple(lacking)


def may_be_filler(text: str) -> bool:
    """In `before`, PostgreSQL's NOT NULL columns outside the key hold their type's zero."""
    return _ZERO.fullmatch(text) is not None


def refuse_bare_dates(row: Row, declared: dict[str, Any]) -> None:
    """With no schema, only the user can say whether a number is days or microseconds."""
    for column, value in row.items():
        if type(value) is int and column not in declared and _names_a_date(column):
            raise InputError(
                f"{column!r} holds a number, and the event has no schema to say of what: "
                "give the column under the input's types"
            )


def unpacked(value: Any) -> Any:
    """A decimal that came with no schema as a number, and json, jsonb or hstore as its fields."""
    if type(value) is list:
        return [item if type(item) is list else unpacked(item) for item in value]
    if type(value) is str and value.startswith(("{", "[")):
        # A document that might take the record past a limit stays one text.
        with suppress(msgspec.DecodeError, InputError, RecursionError, UnicodeError):
            document = msgspec.json.decode(value)
            if len(flatten({"column": [document]})) <= _MAX_DOCUMENT_FIELDS:
                return document
    return bare_decimal(value)


@lru_cache(maxsize=1024)
def _names_a_date(column: str) -> bool:
    header = read_header(column)
    return header.field.kind in DATE_KINDS and not header.concept.endswith("year")
