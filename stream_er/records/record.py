"""What a record is, how large it may be, and what people say about two of them."""

import math
from typing import Annotated, Literal

import msgspec

Label = Literal["match", "distinct"]
COLUMN_RULES = ("match_on", "ignore", "must_agree", "same_if", "within")  # those of `Rules`

# Past a limit a record is refused, never cut short.
# Column names and values together, as UTF-8. A record must fit in a Kafka message of 1 MB.
MAX_RECORD_BYTES = 512 * 1024
# One record's text before it is parsed: escapes such as \u00e9 triple the size of a letter.
MAX_RAW_BYTES = 4 * MAX_RECORD_BYTES
# Columns that hold a value, after flattening.
MAX_FIELDS = 2000
# Objects and lists inside one another. The record itself is the first level.
MAX_DEPTH = 32
# Characters in an id, a source or a flattened column name.
MAX_KEY_LENGTH = 1024

TOO_LARGE = f"the record is larger than the limit of {MAX_RECORD_BYTES // 1024} KiB"
TOO_MANY_FIELDS = f"the record has more fields than the limit of {MAX_FIELDS}"
TOO_DEEP = f"the record is nested deeper than the limit of {MAX_DEPTH} levels"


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
    """What the user knows about the sources and their columns."""

    link_only: bool = False  # compare records across sources only
    unique_sources: frozenset[str] = frozenset()  # these hold each entity at most once
    match_on: frozenset[str] = frozenset()  # compare only these columns
    ignore: frozenset[str] = frozenset()  # compare all but these
    must_agree: frozenset[str] = frozenset()  # no entity holds two values of any of these
    same_if: frozenset[str] = frozenset()  # one value makes one entity; "a+b" needs both
    within: frozenset[str] = frozenset()  # compare only records that are equal in all of these
    # The probability from which a pair is a link.
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.5
    read_as: dict[str, str] = {}  # by column, another source's column that holds the same

    def __post_init__(self) -> None:
        for name in COLUMN_RULES:
            given = getattr(self, name)
            columns = frozenset([given] if isinstance(given, str) else given)
            msgspec.structs.force_setattr(self, name, columns)

    def __hash__(self) -> int:
        return hash((*msgspec.structs.astuple(self)[:-1], *sorted(self.read_as.items())))

    @property
    def link_log_odds(self) -> float:
        return math.log(self.threshold / (1 - self.threshold))
