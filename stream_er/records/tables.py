"""Tables: rows that arrive together, and how each row gets its key."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import accumulate
from typing import Any

import msgspec

from stream_er.errors import InputError
from stream_er.records.parsing import find_column, flatten, to_record
from stream_er.records.record import Record, RecordKey

Key = RecordKey | tuple[str, str | int]

DEFAULT_SOURCE = "records"
_MADE_ID = re.compile(r"row-[0-9a-f]{16}(-\d+)?")
_ID_LIKE = re.compile(
    r"[a-z]I[Dd]$|(?i:(^|[\W_])(id|uuid|guid|pk)$|^id[\W_]"
    r"|^(account|client|contact|customer|member|record|user)[\W_]?(id|key|no|number|ref)$)"
)
_PUNCTUATION = re.compile(r"[\W_]+")
_encode_sorted = msgspec.msgpack.Encoder(order="sorted").encode


class InputSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[input]` section of the settings."""

    id_column: str = "id"
    source_column: str = "source"
    # For text files. Unset, each is worked out from the file.
    encoding: str | None = None
    delimiter: str | None = None
    # For workbooks. Unset takes the only sheet that has a table.
    sheet: str | None = None
    # Columns that are taken out of every record before anything stores it.
    drop: frozenset[str] = frozenset()
    # Keep the id as a value too, for one that is evidence, such as an email address.
    keep_id: bool = False

    def drops(self, column: str) -> bool:
        return _is_among(column, self.drop)

    def read(self, data: Mapping[Any, Any], source: str, default_id: str | None = None) -> Record:
        """The record to store for one object. The arguments stand in for what it lacks."""
        record = to_record(
            data,
            default_source=source,
            default_id=default_id,
            id_column=self.id_column,
            source_column=self.source_column,
        )
        return self.to_store(record)

    def to_store(self, record: Record, id_column: str | None = None) -> Record:
        """The record as `drop` and `keep_id` have it."""
        if not (self.drop or self.keep_id):
            return record
        values = record.values
        if self.keep_id and record.key.id != MadeIds.PENDING:
            values = {id_column or self.id_column: record.key.id} | values
        return Record(record.key, {c: text for c, text in values.items() if not self.drops(c)})


@lru_cache(maxsize=4096)
def _is_among(column: str, names: frozenset[str]) -> bool:
    """Whatever its letter case and punctuation. An object's name stands for all that it holds."""
    parts = [_PUNCTUATION.sub("", part.casefold()) for part in column.split(".")]
    wanted = {_PUNCTUATION.sub("", name.casefold()) for name in names}
    return not wanted.isdisjoint(accumulate(parts))


class InputTable(ABC):
    """A file, a data frame or a list of rows."""

    # Whether its keys are checked against the store's, as those of an export should be.
    is_export = True

    def __init__(self, name: str, source: str, settings: InputSettings) -> None:
        self.name = name  # for messages
        self.source = source  # of the rows that name none
        self.settings = settings
        # These are known once the records have been read.
        self.columns: set[str] = (
            set()
        )  # but for the key's, and with those that are blank or dropped
        self.has_source_column = False
        self.id_like_columns: list[str] = []  # see `MadeIds`
        self._named: set[Any] = set()

    def _admitted(self, row: Mapping[Any, Any], record: Record) -> Record:
        """Note a row's columns, and give its record as it is to be stored."""
        if not self.columns.issuperset(record.values) or not self._named.issuperset(row):
            self._named.update(row)
            names = self.settings
            keys = {find_column(map(str, row), c) for c in (names.id_column, names.source_column)}
            self.columns.update(record.values, (c for c in map(str, row) if c not in keys))
            self.columns.update(names.to_store(record).values)
        return self.settings.to_store(record)

    @abstractmethod
    def records(self) -> Iterable[Record]: ...


class MadeIds:
    """Ids for a table that has none. They come from a row's values and not from its position,
    so that the table can be sent again with rows added or moved. Identical rows are numbered.
    """

    PENDING = "row-?"  # the id of a record until `assign` gives it one

    def __init__(self) -> None:
        self._copies: Counter[tuple[str, str]] = Counter()
        self._unique: dict[str, set[str]] = {}

    @staticmethod
    def is_made(record_id: str) -> bool:
        return bool(_MADE_ID.fullmatch(record_id))

    @property
    def id_like_columns(self) -> list[str]:
        """The columns that are named like an id, and have had a different value in each row."""
        return [column for column, values in self._unique.items() if len(values) > 1]

    def assign(self, record: Record) -> Record:
        source, values = record.key.source, record.values
        if not self._copies:
            self._unique = {column: set() for column in values if _ID_LIKE.search(column)}
        for column, seen in list(self._unique.items()):
            if column in values and values[column] not in seen:
                seen.add(values[column])
            else:
                del self._unique[column]
        made = f"row-{hashlib.sha256(_encode_sorted(values)).hexdigest()[:16]}"
        self._copies[source, made] = copy = self._copies[source, made] + 1
        return Record(RecordKey(source, made if copy == 1 else f"{made}-{copy}"), values)


class Rows(InputTable):
    """What the library is handed: a data frame, or dicts and `Record`s, or one of those."""

    def __init__(self, rows: Any, source: str, settings: InputSettings) -> None:
        is_frame = hasattr(rows, "columns")
        super().__init__("the frame" if is_frame else "the rows", source, settings)
        if is_frame:
            from stream_er.records.frames import frame_rows

            rows = frame_rows(rows)
        rows = [rows] if isinstance(rows, Mapping | Record) else list(rows)
        dicts = [row for row in rows if isinstance(row, Mapping)]
        self.has_source_column = bool(dicts) and _has(dicts[0], settings.source_column)
        # A program that names the source, or sends one record, means the keys that it sends.
        self.is_export = is_frame or (
            len(dicts) > 1 and source == DEFAULT_SOURCE and not self.has_source_column
        )
        has_ids = settings.id_column != "id" or any(_has(row, "id") for row in dicts)
        made = None if has_ids else MadeIds()
        self._records = []
        for number, row in enumerate(rows, 1):
            try:
                self._records.append(self._record(row, made))
            except InputError as error:
                raise InputError(f"row {number}: {error}") from None
        self.id_like_columns = made.id_like_columns if made else []

    def records(self) -> list[Record]:
        return self._records

    def _record(self, row: Any, made: MadeIds | None) -> Record:
        if isinstance(row, Record):
            return self._admitted({}, _checked(row))
        if not isinstance(row, Mapping):
            raise InputError(f"expected a dict, not {type(row).__name__}")
        record = to_record(
            row,
            default_source=self.source,
            id_column=self.settings.id_column,
            source_column=self.settings.source_column,
            default_id=MadeIds.PENDING if made else None,
        )
        record = self._admitted(row, record)
        return made.assign(record) if made else record


def as_key(key: Key) -> RecordKey:
    if isinstance(key, RecordKey):
        return key
    if not isinstance(key, tuple | list) or len(key) != 2:
        raise InputError("a record's key is a pair: (source, id)")
    return to_record({"source": key[0], "id": key[1]}, default_source="").key


def _checked(record: Record) -> Record:
    """Making a `Record` checks no types, and the store could not read a wrong one back."""
    key, values = record.key, record.values
    if not isinstance(key, RecordKey) or not isinstance(values, dict):
        raise InputError("a Record is a RecordKey and a dict")
    if not {str}.issuperset(map(type, (key.source, key.id, *values, *values.values()))):
        raise InputError("a Record holds only text: pass a dict to have its values converted")
    return record


def _has(row: Mapping[str, Any], column: str) -> bool:
    return column in row or find_column(flatten(row), column) is not None
