"""A change to a database row, as the log holds it.

Debezium's events do not always say enough to make a `Put` or a `Delete`. The resolver completes
them from the store: see `sources.rows`.
"""

import msgspec

from stream_er.records import RecordKey


class RowChange(msgspec.Struct, frozen=True, tag="row", omit_defaults=True):
    key: RecordKey  # its id is blank in a delete that does not say it
    values: dict[str, str] | None  # `None` for a delete
    at: float = 0.0
    kept: tuple[str, ...] = ()  # columns that have not changed, and whose values are left out
    primary_key: str = ""  # the row's, if the record's id is another column
    former_id: str = ""  # the record's id before this change, if the event says
    # A new primary key comes as a delete and an insert. Both hold the old key and the new.
    move: tuple[str, str] | None = None
    origin: tuple[str, int] | None = None


def values_of(columns: tuple[str, ...], values: dict[str, str]) -> dict[str, str]:
    """A column that holds an object is stored as several, which all start with its name."""
    inside = tuple(f"{column}." for column in columns)
    return {c: text for c, text in values.items() if c in columns or c.startswith(inside)}
