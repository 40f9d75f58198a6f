"""Rows from data frames. Neither pandas nor polars is imported: they need not be installed."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stream_er.errors import InputError
from stream_er.records.headers import unique_names

BATCH_ROWS = 1024  # how many rows are Python objects at one time
_INFINITIES = pa.array([2**63 - 1, 1 - 2**63])  # as DuckDB and PostgreSQL write such times
_UNREADABLE = (OverflowError, ValueError, KeyError)


def frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    """Each row of a pandas, polars or Arrow table, ready for `to_record`."""
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return _pandas_rows(frame)  # Arrow would refuse a column of mixed types
    try:
        batches = pa.RecordBatchReader.from_stream(frame)
    except (TypeError, pa.ArrowInvalid):
        kind = type(frame).__name__
        raise InputError(f"expected a pandas, polars or Arrow data frame, not {kind}") from None
    return arrow_rows(batches)


def arrow_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[dict[str, Any]]:
    done = 0
    for batch in batches:
        names = unique_names(batch.schema.names)
        for start in range(0, batch.num_rows, BATCH_ROWS):
            part = batch.slice(start, BATCH_ROWS)
            try:
                columns = list(map(_arrow_values, part.columns))
            except _UNREADABLE:
                _refuse_first_unreadable(part, done)
                raise
            for values in zip(*columns, strict=True):
                yield dict(zip(names, values, strict=True))
            done += part.num_rows


def _refuse_first_unreadable(batch: pa.RecordBatch, rows_before: int) -> None:
    """Arrow converts whole columns, and does not say at which cell it failed."""
    for row in range(batch.num_rows):
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            try:
                _arrow_values(column.slice(row, 1))
            except _UNREADABLE as error:
                cause = f"a value that cannot be read as {column.type}"
                if isinstance(error, OverflowError):
                    cause = "a date that is infinite, or outside the years 1 to 9999: make it null"
                raise InputError(f"row {rows_before + row + 1}: {name!r} holds {cause}") from None


def _arrow_values(column: pa.Array) -> list[Any]:
    kind = column.type
    if pa.types.is_float32(kind) or pa.types.is_float16(kind):
        # Kept narrow, so that 0.1 prints as 0.1 and a rounded id can be told.
        return list(column.to_numpy(zero_copy_only=False))
    if pa.types.is_timestamp(kind) and kind.unit == "ns":  # finer than Python's datetime
        if pc.any(pc.is_in(column.cast(pa.int64()), _INFINITIES)).as_py():
            raise OverflowError
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    return column.to_pylist(maps_as_pydicts="strict")


def _pandas_rows(frame: Any) -> Iterator[dict[str, Any]]:
    # A named index is data, often the id. An unnamed one only numbers the rows.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    names = unique_names(map(_pandas_name, [*levels, *frame.columns]))
    for start in range(0, len(frame), BATCH_ROWS):
        part = frame.iloc[start : start + BATCH_ROWS]
        columns = [*map(part.index.get_level_values, levels), *(c for _, c in part.items())]
        for values in zip(*map(_pandas_values, columns), strict=True):
            yield dict(zip(names, values, strict=True))


def _pandas_name(label: Any) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return ".".join(filter(None, map(str, parts)))


def _pandas_values(column: Any) -> list[Any]:
    if column.dtype.kind == "f" and (size := getattr(column.dtype, "itemsize", 8)) < 8:
        return list(column.to_numpy(dtype=f"f{size}", na_value=float("nan")))
    return column.tolist()
