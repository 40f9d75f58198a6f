"""Records and rows from a file of any supported format."""

import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO
from urllib.parse import unquote
from weakref import finalize

import msgspec

from stream_er.errors import InputError
from stream_er.records.csv_files import csv_rows
from stream_er.records.json_files import json_rows
from stream_er.records.parsing import NO_COLUMN, find_column, flatten, to_record
from stream_er.records.record import Record, RecordKey
from stream_er.records.tables import InputSettings, InputTable, MadeIds
from stream_er.records.text_files import open_text
from stream_er.records.workbooks import WORKBOOK_STARTS, workbook_rows

_Rows = Iterator[tuple[int, dict[str, Any]]]
_STANDARD_INPUT = Path("-")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'[\s\ufeff]*(\[\s*)?\{\s*"')
_PARQUET_START = b"PAR1\x15"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_COMPRESSED_SUFFIXES = (".gz", ".zst")
_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}  # by a file's first bytes
_OTHER_COMPRESSED_STARTS = (b"BZh91AY", b"\xfd7zXZ")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")  # a long number, as a spreadsheet saves it
_TOTALS = frozenset({"total", "total:", "totals", "subtotal", "grand total"})


class InputFile(InputTable):
    """A file, a folder of Parquet files or, for `-`, standard input. It can be read many times.

    Given a `source`, a column that is merely called "source" is a value like any other.
    """

    def __init__(
        self, path: str | PathLike[str], settings: InputSettings, source: str | None = None
    ) -> None:
        self.path = Path(path)
        if self.path != _STANDARD_INPUT:
            try:  # also so that a misspelt name stops a run before it has done anything
                self._first_stamps = self._stamps()
            except OSError as error:
                raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        self._plain_path = self.path
        if self.path.suffix.lower() in _COMPRESSED_SUFFIXES:
            self._plain_path = self.path.with_suffix("")
        if source is not None and settings.source_column == "source":
            settings = msgspec.structs.replace(settings, source_column=NO_COLUMN)
        name = "standard input" if self.path == _STANDARD_INPUT else str(self.path)
        super().__init__(name, self._own_source() if source is None else source, settings)
        self._copy: BinaryIO | None = None
        self._place = name  # where the row that was last read is, up to its number

    def records(self) -> Iterator[Record]:
        """One record for each row that is not blank, including rows that repeat an id."""
        return (record for _, record in self.rows_and_records())

    def rows_and_records(self) -> Iterator[tuple[dict[str, Any], Record]]:
        id_column, source_column = self.settings.id_column, self.settings.source_column
        made = None
        for number, (line, row) in enumerate(self.rows()):
            try:
                if not number:
                    self.has_source_column = _has_column(row, source_column, default="source")
                    made = None if _has_column(row, id_column, default="id") else MadeIds()
                record = to_record(
                    row,
                    default_source=self.source,
                    id_column=id_column,
                    source_column=source_column,
                    default_id=MadeIds.PENDING if made else None,
                )
                record = self._admitted(row, record)
                if made is None:
                    _check_id(record)
                elif record.key.id == MadeIds.PENDING:
                    record = made.assign(record)
                else:
                    raise InputError("this record has an id and the first has none: give each one")
            except InputError as error:
                raise InputError(f"{self._place} {line}: {error}") from None
            yield row, record
        self.id_like_columns = made.id_like_columns if made else []

    def rows(self) -> _Rows:
        """Each row that is not blank, as the file has it, with its first line or its number."""
        try:
            if self.path != _STANDARD_INPUT and self.path.is_dir():
                yield from self._folder_rows()
            else:
                with self._opened() as raw:
                    yield from self._file_rows(raw)
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror or error}") from None
        except UnicodeError:
            cause = "the text is cut short, or needs input.encoding set"
            raise InputError(f"{self.name}: {cause}") from None

    def has_changed(self) -> bool:
        """Whether reading it again may give other rows than the first time."""
        return self._copy is None and self._stamps() != self._first_stamps

    def _stamps(self) -> list[tuple[int, int]]:
        stats = map(Path.stat, [self.path, *sorted(self.path.rglob("*"))])
        return [(stat.st_size, stat.st_mtime_ns) for stat in stats]

    def _own_source(self) -> str:
        if self.path == _STANDARD_INPUT:
            return "stdin"
        stem = self.path.resolve().stem if self.path.name in ("", "..") else self._plain_path.stem
        return stem.encode(errors="backslashreplace").decode()

    def _file_rows(self, raw: BinaryIO) -> _Rows:
        start, suffix, settings = _first_bytes(raw), self._plain_path.suffix.lower(), self.settings
        self._place = f"{self.name}, row"
        if not start:
            raise InputError(f"{self.name}: the file is empty")
        if start.startswith(_OTHER_COMPRESSED_STARTS):
            raise InputError(f"{self.name}: this is compressed, but not by gzip or zstd: unpack it")
        if start.startswith(WORKBOOK_STARTS):
            yield from workbook_rows(raw, self.name, settings.sheet, settings.id_column)
        elif start.startswith(_PARQUET_START) or suffix == ".parquet":
            yield from _parquet_rows(raw, self.name)
        else:
            self._place = f"{self.name}, line"
            with open_text(raw, self.name, settings.encoding) as file:
                if suffix in _JSON_SUFFIXES or _JSON_START.match(file.read(1024)):
                    yield from _without_blanks(json_rows(file, settings.id_column))
                else:
                    yield from csv_rows(file, settings.delimiter, settings.id_column)

    def _folder_rows(self) -> _Rows:
        """As Spark and Hive write them: `_SUCCESS` is no part, and `year=2020/` is a column."""
        if (self.path / "_delta_log").exists() or (self.path / ".hoodie").exists():
            cause = "a Delta or Hudi table keeps old rows among its files: export it as Parquet"
            raise InputError(f"{self.name}: {cause}")
        parts = [
            path
            for path in sorted(self.path.rglob("*"))
            if not path.is_dir()
            and not any(name.startswith(("_", ".")) for name in path.relative_to(self.path).parts)
        ]
        if not parts:
            raise InputError(f"{self.name}: the folder has no Parquet files")
        for part in parts:
            folders = (name.partition("=") for name in part.relative_to(self.path).parent.parts)
            partition = {
                unquote(column): None if value == _NULL_PARTITION else unquote(value)
                for column, is_partition, value in folders
                if is_partition
            }
            self._place = f"{part}, row"
            with part.open("rb") as raw:
                for number, row in _parquet_rows(raw, str(part)):
                    yield number, row | {k: v for k, v in partition.items() if k not in row}

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """The plain bytes. The readers seek, so a pipe or a compressed file is first copied."""
        if self._copy is None and self.path == _STANDARD_INPUT:
            self._copy = self._unpacked(self._copied(sys.stdin.buffer))
        elif self._copy is None:
            with self.path.open("rb") as raw:
                plain = self._unpacked(raw if raw.seekable() else self._copied(raw))
                if plain is raw:
                    yield raw
                    return
                self._copy = plain
        # A handle of its own, which a reader may close.
        with open(self._copy.fileno(), "rb", closefd=False) as raw:  # noqa: PTH123
            yield raw

    def _unpacked(self, raw: BinaryIO) -> BinaryIO:
        start = _first_bytes(raw)
        for magic, codec in _CODECS.items():
            if start.startswith(magic):
                import pyarrow as pa

                with pa.CompressedInputStream(raw, codec) as plain:
                    return self._copied(plain)
        return raw

    def _copied(self, stream: BinaryIO) -> BinaryIO:
        copy = TemporaryFile()  # noqa: SIM115  # it has no name, so it outlasts not even a crash
        finalize(self, copy.close)
        shutil.copyfileobj(stream, copy)
        copy.flush()
        return copy


def input_files(
    paths: Sequence[str | PathLike[str] | InputFile],
    settings: InputSettings,
    source: str | Sequence[str] | None = None,
) -> list[InputFile]:
    """`source` is one name for all of the files, or one for each."""
    names: Sequence[str | None] = [source] if isinstance(source, str) else source or ()
    names = names or [None]
    if len(names) not in (1, len(paths)):
        raise InputError(f"{len(paths)} files have {len(names)} sources: name one, or one for each")
    return [
        path if isinstance(path, InputFile) else InputFile(path, settings, name)
        for path, name in zip(paths, cycle(names))
    ]


def refuse_shared_ids(files: Sequence[InputFile]) -> None:
    """Two files with one name are one source, and the second would replace the first's records."""
    distinct = {file.path.resolve(): file for file in files}.values()
    sources = Counter(file.source for file in distinct)
    first_with: dict[RecordKey, InputFile] = {}
    for file in (file for file in distinct if sources[file.source] > 1):
        for key in (record.key for record in file.records()):
            is_given = key.source == file.source and not MadeIds.is_made(key.id)
            if is_given and first_with.setdefault(key, file) is not file:
                raise InputError(
                    f"{first_with[key].name} and {file.name} both take the source {key.source!r}, "
                    f"and both have the id {key.id!r}: rename one, or give `resolve` a "
                    "--source for each"
                )


def read_records(path: Path, **settings: Any) -> Iterator[Record]:
    """A file's records. The keywords are those of `InputSettings`."""
    return InputFile(path, InputSettings(**settings)).records()


def read_rows(path: Path, **settings: Any) -> _Rows:
    """A file's rows. Here `id_column` only helps to tell the header from a title."""
    return InputFile(path, InputSettings(**settings)).rows()


def _first_bytes(raw: BinaryIO) -> bytes:
    raw.seek(0)
    start = raw.read(8)
    raw.seek(0)
    return start


def _parquet_rows(raw: BinaryIO, name: str) -> _Rows:
    # Imported here because Arrow is slow to load, and text files do not need it.
    import pyarrow as pa
    import pyarrow.parquet as pq

    from stream_er.records.frames import BATCH_ROWS, arrow_rows

    try:
        # With a buffer, a row group is read in pieces. In nanoseconds, the INT96 times that
        # Spark and Hive write would wrap around before 1677 and after 2262.
        with pq.ParquetFile(
            raw, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        ) as file:
            rows = arrow_rows(file.iter_batches(BATCH_ROWS, use_threads=False))
            yield from _without_blanks(enumerate(rows, 1))
    except InputError as error:
        raise InputError(f"{name}, {error}") from None
    except (pa.ArrowException, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name}: not a readable Parquet file: {cause}") from None


def _without_blanks(rows: _Rows) -> _Rows:
    for line, row in rows:
        if any(value is not None and value != "" for value in row.values()):
            yield line, row


def _has_column(row: dict[str, Any], column: str, default: str) -> bool:
    """Only the default column may be absent: any other was asked for by name."""
    if find_column({*row, *flatten(row)}, column) is not None:
        return True
    if column not in (default, NO_COLUMN):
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
