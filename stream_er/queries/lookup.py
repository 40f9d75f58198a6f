"""Entities by record or by id, and search without inserting."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.pair_events import probability
from stream_er.engine.reporting import entity_id
from stream_er.entities.golden import GoldenValue, field_name, field_names, golden_record
from stream_er.entities.statuses import JUDGED_SCORE, REVIEW_SCORE
from stream_er.errors import UnknownRecordError
from stream_er.kernels import distinct
from stream_er.records import Record, RecordKey
from stream_er.settings.sections import GoldenSettings

_CHUNK = 500  # entities that are read and normalised together


class Entity(msgspec.Struct, frozen=True):
    id: str
    records: list[Record]  # oldest first
    golden: dict[str, GoldenValue]


class Hit(msgspec.Struct, frozen=True):
    record: Record
    entity_id: str
    score: float  # the probability of a match


def assignments(view: View) -> Iterator[tuple[RecordKey, str]]:
    """Every record's key with its entity id, in order of last change."""
    rows = view.live_rows()
    # A memoryview gives Python's integers one at a time, where `tolist` would hold them all.
    keys = map(view.keys.__getitem__, rows.data)
    return zip(keys, map(entity_id, view.entities[rows].data), strict=True)


def entity_count(view: View) -> int:
    return len(distinct(view.entities[view.live_rows()]))


def founders(view: View) -> list[int]:
    """The oldest row of each entity."""
    rows = view.live_rows()
    return rows[np.unique(view.entities[rows], return_index=True)[1]].tolist()


def row_in_entity(view: View, wanted_id: str) -> int:
    """A row of the entity, or of its successor if the id has retired in a merge."""
    entity = int(wanted_id[1:]) if re.fullmatch("e[1-9][0-9]{0,17}", wanted_id) else None
    if entity is None or entity > view.last_entity:
        raise UnknownRecordError(f"the store has no entity {wanted_id!r}")
    rows = np.flatnonzero(view.entities == view.current_entity(entity))
    if not len(rows):
        raise UnknownRecordError(f"the entity {wanted_id} has been deleted")
    return int(rows[0])


def entity_at(view: View, row: int, settings: GoldenSettings) -> Entity:
    return next(_entities_at(view, [row], settings, field_name))


def entities(
    view: View, settings: GoldenSettings, name_of: Callable[[str], str] = field_name
) -> Iterator[Entity]:
    """Every entity, in order of id. `name_of` gives a column's name in the golden record."""
    rows = founders(view)
    for start in range(0, len(rows), _CHUNK):
        yield from _entities_at(view, rows[start : start + _CHUNK], settings, name_of)


def _entities_at(
    view: View, rows: Sequence[int], settings: GoldenSettings, name_of: Callable[[str], str]
) -> Iterator[Entity]:
    groups = list(map(view.members, rows))
    all_rows = np.concatenate(groups)
    records = view.records(all_rows)
    names = field_names(records, view.schema.field, name_of)
    timed = zip(records, view.times[all_rows].tolist(), strict=True)
    for entity, group in zip(view.entities[rows].tolist(), groups, strict=True):
        members = list(islice(timed, len(group)))
        golden = golden_record(members, settings, names)
        yield Entity(entity_id(entity), [record for record, _ in members], golden)


def search(view: View, record: Record) -> list[Hit]:
    """The stored records that plausibly match, best first. A rule outranks a score here too."""
    scored = view.search([record])
    linked, barred = view.rule_index.rulings(record, scored["partner"], view.matched_rows)
    scores = dict(scored[["partner", "score"]].tolist()) | dict.fromkeys(linked, JUDGED_SCORE)
    ranked = sorted(((s, row) for row, s in scores.items() if row not in barred), reverse=True)
    entity_of = view.entities
    return [
        Hit(view.record(row), entity_id(entity_of[row]), probability(score))
        for score, row in ranked
        if score >= REVIEW_SCORE + min(0, view.link_score)
    ]
