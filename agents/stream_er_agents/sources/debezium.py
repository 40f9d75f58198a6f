"""Debezium's change events: what each one says about a row."""

import base64
from functools import lru_cache
from typing import Any, NamedTuple

from stream_er.errors import InputError
from stream_er.values import Kind
from stream_er.values.headers import read_header

# Stands in for a large value that an update left as it was.
_UNAVAILABLE = "__debezium_unavailable_value"
_AS_BYTES = _UNAVAILABLE.encode()
_PLACEHOLDERS = (_UNAVAILABLE, [_UNAVAILABLE], _AS_BYTES, base64.b64encode(_AS_BYTES).decode())

Row = dict[str, Any]


class RowChange(NamedTuple):
    before: Row  # often empty, or the key's columns alone
    after: Row | None  # `None` for a delete


def is_change_event(data: Row) -> bool:
    return "op" in data and ("after" in data or "before" in data) and "source" in data


def read_change(event: Row) -> RowChange | None:
    """`None` for a heartbeat or a message of the database's log, which are about no row."""
    operation = event.get("op")
    if operation == "m" or event.keys() == {"ts_ms"}:
        return None
    if operation == "t":
        raise InputError("the table was truncated, and its records were kept: delete them by id")
    if operation not in ("c", "r", "u", "d"):
        raise InputError("not a Debezium change event: it has no known 'op'")
    before, after = event.get("before") or {}, event.get("after")
    if not isinstance(before, dict) or operation != "d" and not isinstance(after, dict):
        raise InputError("the change event holds no row: flatten MongoDB's events first")
    return RowChange(before, None if operation == "d" else after)


def restore_unavailable(row: Row, before: Row) -> None:
    for column, value in row.items():
        if value in _PLACEHOLDERS:
            if before.get(column) is None or before[column] in _PLACEHOLDERS:
                raise InputError(
                    f"the event leaves out the value of {column!r}: "
                    "set the table's REPLICA IDENTITY to FULL"
                )
            row[column] = before[column]


def refuse_bare_dates(row: Row, declared: dict[str, Any]) -> None:
    """With no schema, only the user can say whether a number is days or microseconds."""
    for column, value in row.items():
        if type(value) is int and column not in declared and _names_a_date(column):
            raise InputError(
                f"{column!r} holds a number, and the event has no schema to say of what: "
                "give the column under the input's types"
            )


@lru_cache(maxsize=1024)
def _names_a_date(column: str) -> bool:
    return read_header(column).field.kind in (Kind.DATE, Kind.BIRTH_DATE)
