"""Which row of a table is its header, and what its columns are called."""

import logging
import re
from collections.abc import Iterable, Sequence
from statistics import median_high

from stream_er.errors import InputError
from stream_er.records.record import MAX_FIELDS, TOO_MANY_FIELDS
from stream_er.records.scalars import clean_text

SAMPLE_ROWS = 50  # from which a file's layout is worked out
_log = logging.getLogger(__name__)
# A number, a date, a phone number or an email address.
_VALUE = re.compile(r"[-+(]?\d[-\d\s.,:/()]*|\S+@\S+\.\w+")


def header_position(rows: Sequence[Sequence[str]], id_column: str) -> int:
    """Of a table's first rows that are not blank, the first that is not a title or a note."""
    for position, row in enumerate(rows[:-1]):
        below = rows[position + 1 :]
        width = median_high(map(_reach, below))
        if _reach(row) >= width or names_column(row, id_column):
            return position
        # The rows below reach past this one. It is a faulty header if it names most of them.
        names_most = 2 * sum(1 for cell in row if cell.strip()) > width
        if names_most and not any(names_column(other, id_column) for other in below[:5]):
            return position
    return len(rows) - 1


def check_header(rows: Sequence[Sequence[str]], position: int, id_column: str, place: str) -> None:
    """Refuses a header that would lose a record or misname columns. `place` is for messages."""
    header, below = rows[position], rows[position + 1] if position + 1 < len(rows) else [""]
    if len(header) > MAX_FIELDS:
        raise InputError(f"{place}: {TOO_MANY_FIELDS}")
    if not names_column(header, id_column):
        if _spans_columns(header, below):
            cause = "the header may take two rows: keep one row, with a name for every column"
            raise InputError(f"{place}: {cause}")
        if _holds_values(header):
            cause = "put a header that names each column in words above it"
            raise InputError(f"{place}: this looks like a record: {cause}")
    if position:
        _log.warning("%s is the header, and what is above it is skipped", place)


def names_column(row: Sequence[str], column: str) -> bool:
    return column.strip().casefold() in (cell.strip().casefold() for cell in row)


def _holds_values(row: Sequence[str]) -> bool:
    """Whether a supposed header looks like a record, which would be lost if taken for one."""
    return any(_VALUE.fullmatch(cell.strip()) for cell in row)


def _spans_columns(row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether `row` looks like merged cells over groups of the names in the row below."""
    has_gap = not all(cell.strip() for cell in row[1 : _reach(row)])
    return has_gap and all(cell.strip() for cell in below) and not _holds_values(below)


def unique_names(header: Iterable[str]) -> list[str]:
    """A blank third name becomes `column_3`, and a second `phone` becomes `phone_2`."""
    given = [clean_text(name) for name in header]
    taken = set(given)
    names: dict[str, None] = {}
    for position, name in enumerate(given, 1):
        if not name or name in names:
            stem, number = (name, 2) if name else ("column", position)
            while (name := f"{stem}_{number}") in taken:
                number += 1
            taken.add(name)
        names[name] = None
    return list(names)


def _reach(row: Sequence[str]) -> int:
    """How many cells there are up to the last filled one. Spreadsheets pad a title's row."""
    return max(position for position, cell in enumerate(row, 1) if cell.strip())
