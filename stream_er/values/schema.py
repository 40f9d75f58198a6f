"""Which field each column holds."""

from collections.abc import Mapping, Sequence

import msgspec

from stream_er.records import Record
from stream_er.values.kinds import Kind


class Field(msgspec.Struct, frozen=True):
    """What a column means. Columns whose fields have one name are compared with each other."""

    name: str
    kind: Kind


class Schema(msgspec.Struct, frozen=True):
    """Travels in a model bundle, so it holds no record's values."""

    columns: dict[str, Field] = {}

    def field(self, source: str, column: str) -> Field:
        return self.columns.get(column) or Field(column.lower(), Kind.TEXT)


def infer_schema(records: Sequence[Record], kinds: Mapping[str, str]) -> Schema:
    return Schema()
