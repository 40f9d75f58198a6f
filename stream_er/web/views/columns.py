"""The columns that the search page asks for."""

import msgspec

from stream_er.engine import View

_COLUMNS = 40


class ColumnNames(msgspec.Struct, frozen=True):
    columns: list[str]
    within: list[str]  # a search must give a value for each of these


def column_names(view: View) -> ColumnNames:
    return ColumnNames(recent_columns(view), sorted(view.rules.within))


def recent_columns(view: View) -> list[str]:
    records = view.snapshot().recent_records()
    records.sort(key=lambda record: -len(record.values))
    return list(dict.fromkeys(column for r in records for column in r.values))[:_COLUMNS]
