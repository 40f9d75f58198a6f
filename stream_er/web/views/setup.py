"""The rules in force, and how the model reads each column."""

import msgspec

from stream_er.engine import View
from stream_er.queries.columns import ColumnReading, read_columns
from stream_er.records import Rules
from stream_er.settings import Settings


class Setup(msgspec.Struct, frozen=True):
    model: str
    rules: Rules
    next_rules: Rules | None  # those that a rematch under way will bring
    dropped: frozenset[str]  # columns that are never stored
    columns: list[ColumnReading]  # weightiest first


def describe_setup(view: View, settings: Settings) -> Setup:
    following = view.next_rules if view.next_rules != view.rules else None
    dropped = view.dropped.union(settings.input.drop)
    return Setup(view.model.version, view.rules, following, dropped, read_columns(view))
