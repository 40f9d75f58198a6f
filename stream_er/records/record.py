"""What a record is, and what people say about two of them."""

from typing import Literal

import msgspec

Label = Literal["match", "distinct"]


class RecordKey(msgspec.Struct, frozen=True, order=True, gc=False):
    """A record's identity. Both parts are text, so `007` and `7` differ."""

    source: str
    id: str

    def __str__(self) -> str:
        return f"{self.source}:{self.id}"


class Record(msgspec.Struct, frozen=True, gc=False):
    """A key, and values by column. Nested values are flattened, and empty ones left out."""

    key: RecordKey
    values: dict[str, str]


class PackedRecord(msgspec.Struct, frozen=True, gc=False):
    """A record whose values are still MessagePack, for storing it without reading them."""

    key: RecordKey
    values: msgspec.Raw

    def unpack(self) -> Record:
        return Record(self.key, msgspec.msgpack.decode(self.values))


class Judgement(msgspec.Struct, frozen=True):
    """A person's label for a pair, which outranks any score. No label undoes an earlier one."""

    left: RecordKey
    right: RecordKey
    label: Label | None
    by: str = ""
    at: float = 0.0  # seconds since the epoch


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the user knows about the sources."""

    link_only: bool = False  # compare records across sources only
    unique_sources: frozenset[str] = frozenset()  # these hold each entity at most once
