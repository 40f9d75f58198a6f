"""From what a caller hands over to records and keys, under the `[input]` settings."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from stream_er.errors import InputError
from stream_er.records import Record, RecordKey, to_record
from stream_er.records.files import read_records
from stream_er.records.parsing import find_column, flatten
from stream_er.settings.sections import InputSettings

Key = RecordKey | tuple[str, str | int]


def as_key(key: Key) -> RecordKey:
    if isinstance(key, RecordKey):
        return key
    if not isinstance(key, tuple | list) or len(key) != 2:
        raise InputError("a record's key is a pair: (source, id)")
    return to_record({"source": key[0], "id": key[1]}, default_source="").key


def read_file(path: Path, settings: InputSettings) -> Iterator[Record]:
    return read_records(path, **msgspec.structs.asdict(settings))


def refuse_namesakes(paths: Sequence[Path], settings: InputSettings) -> None:
    """Two files with one name are one source, and the second would replace the first's records."""
    stems = Counter(path.stem for path in {path.resolve() for path in paths})
    first_with: dict[RecordKey, Path] = {}
    for path in (path for path in paths if stems[path.stem] > 1):
        for key in (record.key for record in read_file(path, settings)):
            if key.source == path.stem and not path.samefile(first_with.setdefault(key, path)):
                raise InputError(
                    f"{first_with[key]} and {path} both take the source {key.source!r} from their "
                    f"name, and both have the id {key.id!r}: rename one, or add a source column"
                )


def to_records(rows: Any, source: str, settings: InputSettings) -> list[Record]:
    """Rows with no id at all get one from their content and position, as a file's rows do."""
    if hasattr(rows, "columns"):
        from stream_er.records.frames import frame_rows

        rows = frame_rows(rows)
    rows = [rows] if isinstance(rows, Mapping | Record) else list(rows)
    dicts = [row for row in rows if isinstance(row, Mapping)]
    makes_ids = settings.id_column == "id" and not any(map(_has_id, dicts))
    records = []
    for number, row in enumerate(rows, 1):
        try:
            if not isinstance(row, Mapping | Record):
                raise InputError(f"expected a dict, not {type(row).__name__}")
            records.append(
                _checked(row)
                if isinstance(row, Record)
                else to_record(
                    row,
                    default_source=source,
                    id_column=settings.id_column,
                    source_column=settings.source_column,
                    default_id=str(number) if makes_ids else None,
                )
            )
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None
    if not dicts or not makes_ids:
        return records
    prefix = hashlib.sha256(msgspec.msgpack.encode(records)).hexdigest()[:12]
    return [
        made if made is row else Record(RecordKey(made.key.source, f"{prefix}-{n}"), made.values)
        for n, (row, made) in enumerate(zip(rows, records, strict=True), 1)
    ]


def _checked(record: Record) -> Record:
    """Making a `Record` checks no types, and the store could not read a wrong one back."""
    key, values = record.key, record.values
    if not isinstance(key, RecordKey) or not isinstance(values, dict):
        raise InputError("a Record is a RecordKey and a dict")
    if not {str}.issuperset(map(type, (key.source, key.id, *values, *values.values()))):
        raise InputError("a Record holds only text: pass a dict to have its values converted")
    return record


def _has_id(row: Mapping[str, Any]) -> bool:
    return "id" in row or find_column(flatten(row), "id") is not None
