"""Rows from JSON Lines, from a JSON array, or from indented objects one after another."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from stream_er.errors import InputError
from stream_er.records import headers
from stream_er.records.parsing import json_error, parse_json
from stream_er.records.record import MAX_RAW_BYTES, TOO_LARGE
from stream_er.records.text_files import check_decoded, error_at, read_lines

_Rows = Iterator[tuple[int, dict[str, Any]]]
_ONE_LINE_OBJECT = re.compile(r"[\s\ufeff]*\{[^\r\n]*\}[ \t]*[\r\n]")
_GAP = re.compile(r"[\s\ufeff,]*")
_BLOCK = 64 * 1024


def json_rows(file: TextIO, id_column: str) -> _Rows:
    file.seek(0)
    by_line = _ONE_LINE_OBJECT.match(file.read(_BLOCK))
    rows = _line_objects(file) if by_line else _spread_objects(file)
    first_rows = list(islice(rows, 2))
    if len(first_rows) == 1 and _is_envelope(first_rows[0][1], id_column):
        cause = "one object wraps a list of records: save that list alone, or as JSON Lines"
        raise error_at(file.name, first_rows[0][0], cause)
    yield from first_rows
    yield from rows


def _is_envelope(row: dict[str, Any], id_column: str) -> bool:
    """Such as `{"results": [{...}, {...}]}`, which would otherwise be read as one record."""
    return not headers.names_column(list(row), id_column) and any(
        isinstance(value, list) and value and isinstance(value[0], dict) for value in row.values()
    )


def _line_objects(file: TextIO) -> _Rows:
    for number, line in enumerate(read_lines(file), 1):
        if line.strip():
            try:
                row = parse_json(line.encode())
            except InputError as error:
                raise error_at(file.name, number, error) from None
            yield number, row


def _spread_objects(file: TextIO) -> _Rows:
    """Decodes from a sliding window, since an array's lines say nothing about its items."""
    decode = json.JSONDecoder().raw_decode
    file.seek(0)
    text, position, line = "", 0, 1
    in_array = False
    while True:
        # The window always holds a whole record, so a failure to decode is the file's fault.
        if len(text) - position <= MAX_RAW_BYTES and (more := file.read(2 * MAX_RAW_BYTES)):
            text, position = text[position:] + more, 0
            check_decoded(text, file, line)
        if position == len(text):
            break
        if (gap := _GAP.match(text, position)) and gap.end() > position:
            end = gap.end()
        elif text[position] == ("]" if in_array else "["):
            in_array, end = not in_array, position + 1
        else:
            try:
                row, end = decode(text, position)
            except json.JSONDecodeError as error:
                cut_short = error.pos - position > MAX_RAW_BYTES or (
                    error.msg.startswith("Unterminated") and file.read(1)
                )
                if cut_short:
                    raise error_at(file.name, line, TOO_LARGE) from None
                line += text.count("\n", position, error.pos)
                raise error_at(file.name, line, json_error(error)) from None
            except (ValueError, RecursionError) as error:
                raise error_at(file.name, line, json_error(error)) from None
            if not isinstance(row, dict):
                raise error_at(file.name, line, "each record must be a JSON object, such as {...}")
            yield line, row
        line += text.count("\n", position, end)
        position = end
    if in_array:
        raise error_at(file.name, line, "the array is not closed: the file may have been cut short")
