"""CSV files that are safe to open in a spreadsheet, and are never seen half written."""

import csv
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from os import fsync
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO

# Leading apostrophes count too, so that escaping can always be undone.
_FORMULA = re.compile(r"'*(\s*[-=+@＝＋－＠]|[\t\r])")
_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")
_PART = 500  # rows written at a time


def escape_cell(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    if text[:1].isalnum():  # most cells, and far quicker than the pattern
        return text
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_cell(text: str) -> str:
    """The inverse of `escape_cell`."""
    return text[1:] if text.startswith("'") and escape_cell(text[1:]) == text else text


def write_csv(path: Path | str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes UTF-8 to `path`, or to standard output for `-`. A failure keeps the old file."""
    table = chain([header], rows)
    path = Path(path)
    if str(path) in ("-", "/dev/stdout"):
        sys.stdout.flush()
        _write_table(sys.stdout.buffer, table)
    elif path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as file:
            _write_table(file, table)
    else:
        _replace_file(path, table)


def _replace_file(path: Path, table: Iterator[Sequence[object]]) -> None:
    target = path.resolve()  # a symbolic link stays one
    draft = target.with_name(f".stream-er-{secrets.token_hex(8)}.tmp")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # the name the user gave
    try:
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            _write_table(file, table)
            fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _write_table(file: BinaryIO, table: Iterator[Sequence[object]]) -> None:
    """Ends rows with LF. Told to do that itself, `csv` would not quote a cell that holds a CR."""
    while part := list(islice(table, _PART)):
        lines: list[str] = []
        csv.writer(SimpleNamespace(write=lines.append)).writerows(
            [escape_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in part
        )
        file.write("".join([line[:-2] + "\n" for line in lines]).encode(errors="replace"))
    file.flush()
