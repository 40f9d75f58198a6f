"""Nested objects and lists as flat columns."""

from collections.abc import Mapping
from typing import Any

from stream_er.errors import InputError
from stream_er.records import limits
from stream_er.records.scalars import scalar_text

_SCALARS = frozenset({str, int, float, bool, type(None)})


def flatten(data: Mapping[Any, Any]) -> dict[str, list[Any]]:
    """Every single value under its dotted column, in order and not yet turned into text.

    A list adds nothing to the name, so a column gathers the values of all the list's items.
    """
    columns: dict[str, list[Any]] = {}
    # Each step is counted, so that a huge structure is refused without being walked to its end.
    steps_left = limits.MAX_RECORD_BYTES // 2

    def visit(column: str, value: Any, depth: int) -> None:
        nonlocal steps_left
        steps_left -= 1
        if steps_left < 0:
            raise InputError(limits.TOO_LARGE)
        if type(value) in _SCALARS or not _is_nested(value):
            if value is not None:
                columns.setdefault(column, []).append(value)
        elif depth > limits.MAX_DEPTH:
            raise InputError(limits.TOO_DEEP)
        elif isinstance(value, Mapping):
            prefix = f"{column}." if depth > 1 else ""
            for name, item in value.items():
                visit(checked_name(prefix + scalar_text(name)), item, depth + 1)
        else:
            # A set has no order of its own, and the same record must give the same text.
            items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
            for item in items:
                visit(column, item, depth + 1)

    visit("", data, 1)
    return columns


def checked_name(column: str) -> str:
    if len(column) > limits.MAX_KEY_LENGTH:
        raise InputError(
            f"a column name is longer than the limit of {limits.MAX_KEY_LENGTH} characters"
        )
    return column


def _is_nested(value: Any) -> bool:
    is_array = getattr(value, "ndim", 0) > 0
    return is_array or isinstance(value, Mapping | list | tuple | set | frozenset)
