"""Writing CSV, Excel and Parquet files: safe to open in a spreadsheet, and never half written."""

import csv
import math
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from io import BytesIO
from itertools import chain, islice
from os import fsync
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, BinaryIO

from stream_er.errors import InputError
from stream_er.records.scalars import scalar_text
from stream_er.records.workbooks import EXACT_BELOW

_Rows = Iterable[Sequence[Any]]
# Leading apostrophes count too, so that escaping can always be undone.
_FORMULA = re.compile(r"'*(\s*[-=+@＝＋－＠]|[\t\r])")
_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")
_CODECS = {".gz": "gzip", ".zst": "zstd"}
_PART = 500  # rows written at a time
_SHEET_LIMITS = "Excel holds 1,048,576 rows, 16,384 columns and 32,767 characters in a cell"
_TIME_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}


def escape_cell(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    if text[:1].isalnum():  # most cells, and far quicker than the pattern
        return text
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_cell(text: str) -> str:
    """The inverse of `escape_cell`."""
    return text[1:] if text.startswith("'") and escape_cell(text[1:]) == text else text


def write_table(path: Path, header: Sequence[str], rows: _Rows) -> None:
    """In the format that the file's ending names, or else as CSV. `None` is an empty cell."""
    writers = {".xlsx": _write_workbook, ".parquet": _write_parquet}
    writers.get(path.suffix.lower(), write_csv)(path, header, rows)


def write_csv(path: Path | str, header: Sequence[str], rows: _Rows) -> None:
    """Writes UTF-8 to `path`, or to standard output for `-`. A failure keeps the old file."""
    path, table = Path(path), chain([header], rows)
    with writing(path) as file:
        if codec := _CODECS.get(path.suffix.lower()):
            import pyarrow as pa

            # Arrow closes what it writes to, and the file has yet to be synced.
            sink = SimpleNamespace(write=file.write, closed=False, close=file.flush)
            with pa.CompressedOutputStream(pa.PythonFile(sink, "w"), codec) as packed:
                packed.writelines(_csv_parts(table))
        else:
            file.writelines(_csv_parts(table))


def _csv_parts(table: Iterator[Sequence[Any]]) -> Iterator[bytes]:
    """Ends rows with LF. Told to do that itself, `csv` would not quote a cell that holds a CR."""
    while part := list(islice(table, _PART)):
        lines: list[str] = []
        csv.writer(SimpleNamespace(write=lines.append)).writerows(
            [escape_cell(_text(cell)) for cell in row] for row in part
        )
        yield "".join([line[:-2] + "\n" for line in lines]).encode(errors="replace")


def _write_workbook(path: Path, header: Sequence[str], rows: _Rows) -> None:
    import xlsxwriter

    packed = BytesIO()
    # The rows wait in a folder of our own, so that a failure leaves none of them behind.
    with writing(path) as file, TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(packed, options) as book:
                _fill_sheet(book, path, header, rows)
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps
        file.write(packed.getbuffer())


def _fill_sheet(book: Any, path: Path, header: Sequence[str], rows: _Rows) -> None:
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    formats = {kind: book.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()}
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(header) - 1, 18)  # a date that does not fit is shown as ####
    for number, row in enumerate(chain([header], rows)):
        for column, cell in enumerate(row):
            # Never `write`, which makes formulas and links of text.
            if isinstance(cell, bool):
                failure = sheet.write_boolean(number, column, cell)
            elif _fits_a_number_cell(cell):
                failure = sheet.write_number(number, column, cell)
            elif type(cell) in formats and _fits_a_date_cell(cell):
                failure = sheet.write_datetime(number, column, cell, formats[type(cell)])
            elif (text := _text(cell)).startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take this for its own markup, and not escape it.
                failure = sheet.write_rich_string(number, column, text[:1], text[1:2], text[2:])
            else:
                failure = text and sheet.write_string(
                    number, column, text, None if number else bold
                )
            if failure:
                raise InputError(f"{path}, row {number + 1}: {_SHEET_LIMITS}: write CSV or Parquet")
    sheet.autofilter(0, 0, number, len(header) - 1)


def _fits_a_number_cell(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return len(cell.as_tuple().digits) <= 15 and cell.is_finite()
    return (
        math.isfinite(cell)
        if type(cell) is float
        else type(cell) is int and abs(cell) < EXACT_BELOW
    )


def _fits_a_date_cell(cell: date | time) -> bool:
    """Excel has no time zones, and its calendar is wrong until March 1900."""
    return getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 2000) > 1900


def _write_parquet(path: Path, header: Sequence[str], rows: _Rows) -> None:
    """A column keeps its type. One that mixes types is text, which only its last row can tell."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def as_text(cells: Iterable[Any]) -> pa.Array:
        return pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())

    def as_array(cells: Sequence[Any]) -> pa.Array:
        if len({type(cell) for cell in cells} - {type(None)}) > 1 and not all(
            cell is None or _fits_a_number_cell(cell) for cell in cells
        ):
            return as_text(cells)  # Arrow would turn a time among dates into a date
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError, UnicodeEncodeError):
            return as_text(cells)

    def joined(parts: list[pa.Array]) -> pa.ChunkedArray:
        try:
            tables = [pa.table({"cells": part}) for part in parts]
            column = pa.concat_tables(tables, promote_options="permissive")["cells"]
            return column.cast(pa.string()) if pa.types.is_null(column.type) else column
        except pa.ArrowException:
            return pa.chunked_array([as_text(part.to_pylist()) for part in parts], pa.string())

    unread = iter(rows)
    columns: list[list[pa.Array]] = [[pa.nulls(0)] for _ in header]
    while part := list(islice(unread, _PART)):
        for parts, cells in zip(columns, zip(*part, strict=True), strict=True):
            parts.append(as_array(cells))
    with writing(path) as file:
        pq.write_table(pa.table(list(map(joined, columns)), names=list(header)), file)


def _text(cell: Any) -> str:
    return cell if type(cell) is str else scalar_text(cell)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. Errors name `path`."""
    try:
        if str(path) in ("-", "/dev/stdout"):
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as file:
                yield file
        else:
            target = path.resolve()  # a symbolic link stays one
            draft = target.with_name(f".stream-er-{secrets.token_hex(8)}.tmp")
            try:
                with draft.open("xb") as file:
                    if target.exists():
                        shutil.copymode(target, draft)
                    yield file
                    file.flush()
                    fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        name = "standard output" if str(path) == "-" else str(path)
        raise OSError(error.errno, error.strerror or str(error), name) from None
