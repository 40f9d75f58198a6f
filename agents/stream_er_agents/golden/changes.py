"""Which entities a batch has changed, and how."""

from collections import defaultdict
from collections.abc import Iterable

from stream_er.engine import View
from stream_er.engine.events import EntityEvent, Event
from stream_er.entities.graph import NONE
from stream_er.records import RecordKey


class Changes:
    """`first_serial` is the serial number that was next before the batch."""

    def __init__(self, view: View, events: Iterable[Event], first_serial: int) -> None:
        self.joined: dict[int, set[RecordKey]] = defaultdict(set)
        self.disturbed: set[int] = set()  # lost a member, or a member's values changed
        self.retired: set[int] = set()
        for event in events:
            if isinstance(event, EntityEvent):
                self._add_move(event)
        self.rows: dict[int, int] = {}  # a member's row, where one is at hand
        entities = view.entities
        for entity, keys in self.joined.items():
            if entity not in self.disturbed:
                self.rows[entity] = view.row_by_key[next(iter(keys))]
        # An update that moves no record has no event, but it does take a new row.
        rows = view.live_rows(first_serial)
        rows = rows[rows < view.matched_rows]
        for row, entity in zip(rows.tolist(), entities[rows].tolist(), strict=True):
            if entity != NONE:
                self.rows[entity] = row
                if view.keys[row] not in self.joined.get(entity, ()):
                    self.disturbed.add(entity)

    def _add_move(self, event: EntityEvent) -> None:
        if event.entity_id:
            self.joined[int(event.entity_id[1:])].update(event.records)
        if event.previous_id:
            self.disturbed.add(previous := int(event.previous_id[1:]))
            if event.change in ("merged", "deleted"):
                self.retired.add(previous)
