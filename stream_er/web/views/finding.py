"""Records for a line of text: an entity's id, a record's key, or some words."""

from contextlib import suppress

import msgspec
from anyascii import anyascii

from stream_er.engine import Engine
from stream_er.engine.reporting import entity_id
from stream_er.errors import UnknownRecordError
from stream_er.queries.lookup import row_in_entity
from stream_er.records import Record, RecordKey
from stream_er.training.snapshot import Snapshot

_SHOWN = 50
_COLUMNS = 40


class Found(msgspec.Struct, frozen=True):
    record: Record
    entity_id: str


def find(engine: Engine, text: str) -> list[Found]:
    rows = dict.fromkeys([*_named(engine, text), *_with_words(engine, text)])
    entities = engine.resolver.entities
    return [Found(engine.catalog.record(r), entity_id(entities[r])) for r in list(rows)[:_SHOWN]]


def recent_columns(engine: Engine) -> list[str]:
    records = Snapshot.of(engine.store, None, engine.model).recent_records()
    records.sort(key=lambda record: -len(record.values))
    return list(dict.fromkeys(column for r in records for column in r.values))[:_COLUMNS]


def _named(engine: Engine, text: str) -> list[int]:
    with suppress(UnknownRecordError):
        return engine.resolver.members(row_in_entity(engine, text))[:_SHOWN].tolist()
    # Either part of a key may hold a colon.
    keys = (RecordKey(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == ":")
    return [engine.catalog.row_by_key[key] for key in keys if key in engine.catalog.row_by_key]


def _with_words(engine: Engine, text: str) -> list[int]:
    """Through the matching tables, so that the cost does not grow with the store.

    The text is tried in each column, since columns of different kinds are keyed differently.
    """
    probes = [Record(RecordKey("", ""), {column: text}) for column in recent_columns(engine)]
    rows = sorted(set(engine.active.matcher.search(probes)["partner"].tolist()))
    words = _folded(text).split()
    held = (_folded(" ".join(record.values.values())) for record in engine.catalog.records(rows))
    ranked = [
        (-sum(word in values for word in words), row)
        for row, values in zip(rows, held, strict=True)
    ]
    return [row for count, row in sorted(ranked) if count]


def _folded(text: str) -> str:
    return anyascii(text).lower()
