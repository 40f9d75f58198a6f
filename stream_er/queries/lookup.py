"""Entities by record or by id, and search without inserting."""

import re
from collections.abc import Iterator

import msgspec
import numpy as np

from stream_er.engine import Engine, state
from stream_er.engine.reporting import entity_id, probability
from stream_er.entities.golden import GoldenValue, golden_record
from stream_er.entities.rivals import CONFLICT_SCORE
from stream_er.entities.statuses import REVIEW_SCORE
from stream_er.errors import UnknownRecordError
from stream_er.records import Record, RecordKey
from stream_er.settings.sections import GoldenSettings
from stream_er.values import Kind, normalise


class Entity(msgspec.Struct, frozen=True):
    id: str
    records: list[Record]  # oldest first
    golden: dict[str, GoldenValue]


class Hit(msgspec.Struct, frozen=True):
    record: Record
    entity_id: str
    score: float  # the probability of a match


def assignments(engine: Engine) -> Iterator[tuple[RecordKey, str]]:
    """Every record's key with its entity id, in order of last change."""
    rows, keys = engine.catalog.live_rows(), engine.catalog.keys
    for row, entity in zip(rows.tolist(), engine.resolver.entities[rows].tolist(), strict=True):
        yield keys[row], entity_id(entity)


def founders(engine: Engine) -> list[int]:
    """The oldest row of each entity."""
    rows = engine.catalog.live_rows()
    return rows[np.unique(engine.resolver.entities[rows], return_index=True)[1]].tolist()


def row_in_entity(engine: Engine, wanted_id: str) -> int:
    """A row of the entity, or of its successor if the id has retired in a merge."""
    entity = int(wanted_id[1:]) if re.fullmatch("e[1-9][0-9]{0,17}", wanted_id) else None
    if entity is None or entity > engine.resolver.last_entity:
        raise UnknownRecordError(f"the store has no entity {wanted_id!r}")
    while successor := engine.store.get(state.numbered(state.SUCCESSORS, entity)):
        entity = int.from_bytes(successor)
    rows = np.flatnonzero(engine.resolver.entities == entity)
    if not len(rows):
        raise UnknownRecordError(f"the entity {wanted_id} has been deleted")
    return int(rows[0])


def entity_at(engine: Engine, row: int, settings: GoldenSettings) -> Entity:
    rows, schema = engine.resolver.members(row), engine.model.encoder.schema
    records = engine.catalog.records(rows)

    def is_filler(source: str, column: str, value: str) -> bool:
        field = schema.field(source, column)
        # Matching ignores a quantity of zero, but it is still the record's value.
        is_kept = field.kind is Kind.IGNORED or field.kind is Kind.NUMBER and "0" in value
        return not is_kept and not normalise([value], field)[0]

    golden = golden_record(
        list(zip(records, engine.catalog.times[rows].tolist(), strict=True)),
        settings,
        lambda source, column: schema.field(source, column).name,
        is_filler,
    )
    return Entity(entity_id(engine.resolver.entities[row]), records, golden)


def search(engine: Engine, record: Record) -> list[Hit]:
    """The stored records that plausibly match, best first."""
    scored = engine.active.matcher.search([record])
    scores = np.where(scored["conflict"], scored["score"].clip(max=CONFLICT_SCORE), scored["score"])
    ranked = sorted(zip(scores.tolist(), scored["partner"].tolist(), strict=True), reverse=True)
    entities = engine.resolver.entities
    return [
        Hit(engine.catalog.record(row), entity_id(entities[row]), probability(score))
        for score, row in ranked
        if score >= REVIEW_SCORE
    ]
