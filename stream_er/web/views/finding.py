"""Records for a line of text: an entity's id, a record's key, or some words."""

from contextlib import suppress

import msgspec
from anyascii import anyascii

from stream_er.engine import View
from stream_er.engine.reporting import entity_id
from stream_er.errors import UnknownRecordError
from stream_er.queries.lookup import row_in_entity
from stream_er.records import Record, RecordKey

_SHOWN = 50
_COLUMNS = 40


class Found(msgspec.Struct, frozen=True):
    record: Record
    entity_id: str


def find(view: View, text: str) -> list[Found]:
    rows = dict.fromkeys([*_named(view, text), *_with_words(view, text)])
    entities = view.entities
    return [Found(view.record(r), entity_id(entities[r])) for r in list(rows)[:_SHOWN]]


def recent_columns(view: View) -> list[str]:
    records = view.snapshot().recent_records()
    records.sort(key=lambda record: -len(record.values))
    return list(dict.fromkeys(column for r in records for column in r.values))[:_COLUMNS]


def _named(view: View, text: str) -> list[int]:
    with suppress(UnknownRecordError):
        return view.members(row_in_entity(view, text))[:_SHOWN].tolist()
    # Either part of a key may hold a colon.
    keys = (RecordKey(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == ":")
    return [view.row_by_key[key] for key in keys if key in view.row_by_key]


def _with_words(view: View, text: str) -> list[int]:
    """Through the matching tables, so that the cost does not grow with the store.

    The text is tried in each column, since columns of different kinds are keyed differently.
    """
    probes = [Record(RecordKey("", ""), {column: text}) for column in recent_columns(view)]
    rows = sorted(set(view.search(probes)["partner"].tolist()))
    words = _folded(text).split()
    held = (_folded(" ".join(record.values.values())) for record in view.records(rows))
    ranked = [
        (-sum(word in values for word in words), row)
        for row, values in zip(rows, held, strict=True)
    ]
    return [row for count, row in sorted(ranked) if count]


def _folded(text: str) -> str:
    return anyascii(text).lower()
