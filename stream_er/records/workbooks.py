"""Rows from Excel and OpenDocument workbooks."""

import logging
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import Any, BinaryIO

from stream_er.errors import InputError
from stream_er.records import headers
from stream_er.records.parsing import find_column
from stream_er.records.scalars import scalar_text

_log = logging.getLogger(__name__)
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
EXACT_BELOW = 10**15  # a spreadsheet keeps 15 digits of a number


def workbook_rows(
    raw: BinaryIO, name: str, sheet: str | None, id_column: str
) -> Iterator[tuple[int, dict[str, Any]]]:
    """One sheet's rows with their numbers. Cells keep their types, and formulas give values."""
    rows = (
        (number, list(map(_whole, cells)))
        for number, cells in enumerate(_sheet_cells(raw, name, sheet), 1)
        if any(map(scalar_text, cells))
    )
    first_rows = list(islice(rows, headers.SAMPLE_ROWS))
    if not first_rows:
        return
    texts = [list(map(scalar_text, cells)) for _, cells in first_rows]
    position = headers.header_position(texts, id_column)
    number, header = first_rows[position]
    headers.check_header(texts, position, id_column, f"{name}, row {number}")
    # A table need not start in column A.
    margin = min(next(place for place, text in enumerate(row) if text) for row in texts[position:])
    names = headers.unique_names(texts[position][margin:])
    id_name = find_column(names, id_column)
    for number, cells in chain(first_rows[position + 1 :], rows):
        if cells == header and len(names) > 1:
            continue
        row = dict(zip(names, cells[margin:], strict=True))
        record_id = row[id_name] if id_name else None
        if any(map(scalar_text, cells[:margin])):
            raise InputError(f"{name}, row {number}: a cell lies to the left of the table")
        if isinstance(record_id, float) and abs(record_id) >= EXACT_BELOW:
            raise InputError(f"{name}, row {number}: the id has lost digits: save ids as text")
        yield number, row


def _sheet_cells(raw: BinaryIO, name: str, sheet: str | None) -> list[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(raw)
        read = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
        if sheet is None:
            filled = [
                about.name
                for about in book.sheets_metadata
                if (about.typ, about.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
                and read(about.name).height
            ]
            if not filled:
                raise InputError(f"{name}: the workbook is empty")
            sheet, *others = sorted(filled, key=lambda title: -read(title).height)
            # A shorter sheet of one column, beside a table, is taken for notes on it.
            if others and (read(sheet).width == 1 or any(read(n).width > 1 for n in others)):
                raise InputError(f"{name} has the sheets {filled}: choose one with --sheet")
            if others:
                _log.warning("%s: read the sheet %r, and not %s", name, sheet, others)
        elif sheet not in book.sheet_names:
            raise InputError(f"{name} has no sheet {sheet!r}: it has {book.sheet_names}")
        return read(sheet).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{name}: not a readable workbook: {error}") from None


def _whole(cell: Any) -> Any:
    """A workbook keeps every number as a float."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_BELOW
    return int(cell) if is_whole else cell
