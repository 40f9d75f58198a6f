"""Records and rows from a file of any supported format, in bounded memory."""

import hashlib
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stream_er.errors import InputError
from stream_er.records.csv_files import csv_rows
from stream_er.records.json_files import json_rows
from stream_er.records.parsing import find_column, flatten, to_record
from stream_er.records.record import Record
from stream_er.records.text_files import open_text

_Rows = Iterator[tuple[int, dict[str, Any]]]
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'[\s\ufeff]*(\[\s*)?\{\s*"')
_PARQUET_START = b"PAR1\x15"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMPRESSED_STARTS = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")  # a long number, as a spreadsheet saves it
_TOTALS = frozenset({"total", "total:", "totals", "subtotal", "grand total"})


def read_records(
    path: Path,
    *,
    id_column: str = "id",
    source_column: str = "source",
    encoding: str | None = None,
    delimiter: str | None = None,
) -> Iterator[Record]:
    """One record for each row that is not blank, including rows that repeat an id."""
    source = path.stem.encode(errors="backslashreplace").decode()
    id_prefix = None
    rows = read_rows(path, encoding=encoding, delimiter=delimiter, id_column=id_column)
    for number, (line, row) in enumerate(rows, 1):
        try:
            if number == 1:
                _has_column(row, source_column, default="source")
                if not _has_column(row, id_column, default="id"):
                    id_prefix = _content_hash(path)
            made_id = id_prefix and f"{id_prefix}-{number}"
            record = to_record(
                row,
                default_source=source,
                id_column=id_column,
                source_column=source_column,
                default_id=made_id,
            )
            if made_id and record.key.id != made_id:
                raise InputError("this record has an id and the first has none: give each one")
            if not made_id:
                _check_id(record)
        except InputError as error:
            unit = "row" if _is_parquet(path) else "line"
            raise InputError(f"{path}, {unit} {line}: {error}") from None
        yield record


def read_rows(
    path: Path, *, encoding: str | None = None, delimiter: str | None = None, id_column: str = "id"
) -> _Rows:
    """Each row that is not blank, with the line on which it starts (in Parquet, its number).

    Cells are as the file has them. `id_column` only helps to tell the header from a title.
    """
    try:
        if _is_parquet(path):
            yield from _without_blanks(_parquet_rows(path))
            return
        with open_text(path, encoding) as file:
            if path.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(file.read(1024)):
                yield from _without_blanks(json_rows(file, id_column))
            else:
                yield from csv_rows(file, delimiter, id_column)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeError:
        raise InputError(f"{path}: the text is cut short, or needs input.encoding set") from None


def _is_parquet(path: Path) -> bool:
    """Also refuses what no reader can take, with the remedy."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise InputError(f"{path}: expected a file, not a folder or a pipe")
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise InputError(f"{path}: the file is empty")
    if start.startswith(_WORKBOOK_STARTS):
        raise InputError(f"{path}: this is a workbook or a zip archive: save the table as CSV")
    if start.startswith(_COMPRESSED_STARTS):
        raise InputError(f"{path}: this file is compressed: unpack it first")
    return start.startswith(_PARQUET_START) or path.suffix.lower() == ".parquet"


def _parquet_rows(path: Path) -> _Rows:
    # Imported here because Arrow is slow to load, and text files do not need it.
    import pyarrow as pa
    import pyarrow.parquet as pq

    from stream_er.records.frames import BATCH_ROWS, arrow_rows

    try:
        # With a buffer, a row group is read in pieces instead of whole.
        with (
            path.open("rb") as raw,
            pq.ParquetFile(raw, buffer_size=1 << 20, pre_buffer=False) as file,
        ):
            batches = file.iter_batches(BATCH_ROWS, use_threads=False)
            yield from enumerate((row for batch in batches for row in arrow_rows(batch)), 1)
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: not a readable Parquet file: {cause}") from None


def _without_blanks(rows: _Rows) -> _Rows:
    for line, row in rows:
        if any(value is not None and value != "" for value in row.values()):
            yield line, row


def _has_column(row: dict[str, Any], column: str, default: str) -> bool:
    """Only the default column may be absent: any other was asked for by name."""
    if find_column({*row, *flatten(row)}, column) is not None:
        return True
    if column != default:
        raise InputError(f"there is no column {column!r} to take the {default} from")
    return False


def _check_id(record: Record) -> None:
    """Refuses what a spreadsheet leaves in an id column that is not an id."""
    if "+" in record.key.id and _ROUNDED_ID.fullmatch(record.key.id):
        raise InputError("the id was rounded to a form like 1.2E+15: save ids as text")
    if record.key.id.lower() in _TOTALS and not any(
        map(str.isalpha, "".join(record.values.values()))
    ):
        raise InputError("this row is a total and not a record: remove it")


def _content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
