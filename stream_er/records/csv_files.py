"""Rows from CSV and TSV files, as people and spreadsheets save them."""

import csv
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from stream_er.errors import InputError
from stream_er.records import headers
from stream_er.records.record import MAX_RAW_BYTES, TOO_LARGE
from stream_er.records.text_files import error_at, read_lines

_log = logging.getLogger(__name__)
_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)  # Excel's own hint
_WORDS = re.compile(f'[^{_DELIMITERS}"\r\n]+')
_SAMPLE_CHARACTERS = 32 * 1024


def csv_rows(
    file: TextIO, delimiter: str | None, id_column: str
) -> Iterator[tuple[int, dict[str, str]]]:
    path = file.name
    detected = not delimiter
    delimiter = _given_delimiter(delimiter) if delimiter else _detect_delimiter(file)
    # `a, "b, c"` is two cells only if the space is skipped. The file's first lines tell.
    spaced = all(
        f"{delimiter} " in line
        for line in islice(read_lines(file), headers.SAMPLE_ROWS)
        if delimiter in line.rstrip(f"{delimiter}\r\n")
    )
    rows = _split_rows(file, delimiter, spaced)
    first_rows = list(islice(rows, headers.SAMPLE_ROWS))
    if not first_rows:
        return
    sample = [cells for _, cells in first_rows]
    position = headers.header_position(sample, id_column)
    line, header = first_rows[position]
    if detected and len(header) == 1 and any(other in header[0] for other in _DELIMITERS):
        raise error_at(path, line, "the header reads as a single column: set input.delimiter")
    in_prose = spaced or any(cell.startswith(" ") for cell in header)
    if detected and position and in_prose and not headers.names_column(header, id_column):
        cause = "a header below a title, or a value such as Smith, John in a single column?"
        raise error_at(path, line, f"{cause} Remove the title, or set input.delimiter to tab")
    headers.check_header(sample, position, id_column, f"{path}, line {line}")
    names = headers.unique_names(header)
    width = len(names)
    for line, cells in chain(first_rows[position + 1 :], rows):
        if len(cells) != width:
            cells = _fitted(path, line, cells, width)
        if cells != header or width == 1:  # files that were joined repeat their header
            yield line, dict(zip(names, cells))  # noqa: B905  # the keyword costs a tenth of a row


def _given_delimiter(delimiter: str) -> str:
    if delimiter in ("tab", r"\t"):
        return "\t"
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"the delimiter must be one character or 'tab', not {delimiter!r}")
    return delimiter


def _detect_delimiter(file: TextIO) -> str:
    import clevercsv  # slow to load, and most commands read no file

    lines = list(islice(filter(str.strip, read_lines(file)), headers.SAMPLE_ROWS))
    if lines and (hint := _SEP_LINE.fullmatch(lines[0])):
        return _given_delimiter(hint[1])
    # Only the layout is shown to the sniffer, whose patterns for values can take minutes.
    layout = _WORDS.sub("x", "".join(lines))[:_SAMPLE_CHARACTERS]
    # Values such as `a|b|c` can outnumber the real delimiter, but are not in the header.
    candidates = [mark for mark in _DELIMITERS if all(mark in line for line in lines[:5])]
    dialect = clevercsv.Detector().detect(layout or "x", delimiters=candidates or _DELIMITERS)
    if dialect and dialect.delimiter:
        return dialect.delimiter
    return "\t" if ".tsv" in Path(file.name.lower()).suffixes else ","


def _fitted(path: str, line: int, cells: list[str], width: int) -> list[str]:
    """Many programs leave out a row's last empty cells, or add some."""
    counts = f"the header has {width} cells and this row has {len(cells)}"
    if "".join(cells[width:]).strip():
        raise error_at(path, line, f"{counts}: quote values that hold the delimiter")
    if len(cells) == 1 and width > 2:
        raise error_at(path, line, f"{counts}: remove it if it is a note, or mend the row")
    return cells[:width] + [""] * (width - len(cells))


def _split_rows(file: TextIO, delimiter: str, spaced: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    path = file.name
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RAW_BYTES))
    row_lines: list[str] = []
    start = 1

    def lines() -> Iterator[str]:
        size = 0
        for line in read_lines(file):
            size = size + len(line) if row_lines else len(line)
            if size > MAX_RAW_BYTES:
                raise error_at(path, start, f"{TOO_LARGE}, or a quote is not closed")
            row_lines.append(line)
            yield line

    # Without `strict`, an unclosed quote would swallow the rows below it.
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    while True:
        row_lines.clear()
        start = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = _split_loosely(path, start, row_lines, delimiter, spaced)
        if len(row_lines) > 1 and {line.count(delimiter) + 1 for line in row_lines} == {len(cells)}:
            _log.warning("%s, line %d: quotes join lines that look like whole rows", path, start)
        if "".join(cells).strip() and not (start == 1 and _SEP_LINE.fullmatch(row_lines[0])):
            yield start, cells


def _split_loosely(
    path: str, start: int, row_lines: list[str], delimiter: str, spaced: bool
) -> list[str]:
    """Text after a closing quote, as in `"Big" Jim`, is harmless if the row is one line."""
    if '\\"' in row_lines[-1]:
        raise error_at(path, start, 'a quote inside a quoted value must be written "", not \\"')
    # An open quote shows by taking in the empty line that is put after the row.
    rows = list(csv.reader([row_lines[0], "\n"], delimiter=delimiter, skipinitialspace=spaced))
    if len(rows) == 1:
        raise error_at(path, start, "a quote opens in this row and is not closed")
    return rows[0]
