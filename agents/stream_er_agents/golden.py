"""The golden topic: each entity's current golden record, kept up to date batch by batch.

A new model or other golden rules can change any record, so they start a sweep over all entities.
"""

import hashlib
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
import numpy as np

from stream_er.engine import View
from stream_er.engine.events import EntityEvent, Event
from stream_er.engine.reporting import entity_id
from stream_er.entities.golden import GoldenRecord, field_names
from stream_er.entities.graph import NONE
from stream_er.matching import Model
from stream_er.records import RecordKey
from stream_er.settings import Settings
from stream_er.storage import Store, state
from stream_er_agents.messages.outputs import MAX_VALUE_BYTES
from stream_er_agents.messages.wire import VERSION, KeyValue

SWEEP_KEY = b"\x01golden"
# Entities of this size keep their tallies, so that an arrival does not read their members.
_LARGE = 16
_MOST_KEPT = 10_000


class _Sweep(msgspec.Struct):
    """A pass that writes the entities from `next` to `last` again. It outlives a restart."""

    recipe: str = ""  # a digest of all that golden records depend on; empty while they are off
    next: int = 1
    last: int = 0


class _Golden(msgspec.Struct, gc=False):
    version: int
    entity_id: str
    size: int
    values: dict[str, str] | None


class _EntityChanges:
    """Which entities a batch has changed, and how.

    `first_serial` is the serial number that was next before the batch.
    """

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


class GoldenPublisher:
    """Turns each batch's events into the golden topic's messages."""

    def __init__(self, view: View, store: Store, settings: Settings, stream: str) -> None:
        self._store = store
        self._view, self._settings, self._stream = view, settings, stream
        saved = store.get(SWEEP_KEY)
        self._sweep = msgspec.json.decode(saved, type=_Sweep) if saved else _Sweep()
        self._kept: OrderedDict[int, GoldenRecord] = OrderedDict()
        self._first_serial = view.next_serial
        self._last_entity = view.last_entity
        self._follow_model()

    @property
    def is_sweeping(self) -> bool:
        return self._sweep.next <= self._sweep.last

    def messages(self, events: Iterable[Event]) -> list[KeyValue]:
        """Call it after each `apply`. It stages its progress, to commit with the messages."""
        if self._view.model.version != self._model:
            self._follow_model()
        swept, found = self._advance_sweep(), {}
        if self._settings.kafka.golden:
            changes = _EntityChanges(self._view, events, self._first_serial)
            changes.disturbed.update(swept)
            found = self._count(changes)
            swept = changes.disturbed
        self._first_serial = self._view.next_serial
        self._last_entity = self._view.last_entity
        return [_message(entity, found.get(entity)) for entity in sorted(swept | found.keys())]

    def _follow_model(self) -> None:
        """A model knows the fillers, so a new one may change any record."""
        view, settings, recipe = self._view, self._settings, ""
        self._model = view.model.version
        last = view.last_entity
        if settings.kafka.golden and not isinstance(view.model, Model):
            recipe, last = "upgrading", 0  # only changes, until its successor rewrites the rest
        elif settings.kafka.golden:
            parts = view.schema, settings.golden, self._stream
            recipe = hashlib.sha256(state.encode(parts)).hexdigest()
        if recipe != self._sweep.recipe:
            self._kept.clear()
            self._sweep = _Sweep(recipe, 1, last)
            self._stage_sweep()

    def _advance_sweep(self) -> set[int]:
        sweep = self._sweep
        step = range(sweep.next, sweep.last + 1)[: self._settings.kafka.rematch_step]
        if step:
            sweep.next += len(step)
            self._stage_sweep()
        return set(step)

    def _stage_sweep(self) -> None:
        self._store.staged[SWEEP_KEY] = msgspec.json.encode(self._sweep)

    def _count(self, changes: _EntityChanges) -> dict[int, GoldenRecord]:
        """The golden records of the changed entities that still have members."""
        for entity in changes.disturbed:
            self._kept.pop(entity, None)
        uncounted = dict(self._uncounted_rows(changes))
        view, rows = self._view, [row for part in uncounted.values() for row in part]
        records = view.records(rows)
        names = field_names(records, view.schema.field)
        members = zip(records, view.times[rows].tolist(), view.serials[rows].tolist(), strict=True)
        found = {}
        for entity, part in uncounted.items():
            golden = self._kept.pop(entity, None) or GoldenRecord(self._settings.golden)
            for member in islice(members, len(part)):
                golden.add(*member, names)
            found[entity] = golden
            if golden.size >= _LARGE:
                self._kept[entity] = golden
        while len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        return found

    def _uncounted_rows(self, changes: _EntityChanges) -> Iterator[tuple[int, list[int]]]:
        view, rows = self._view, changes.rows
        if unplaced := list(changes.disturbed - changes.retired - rows.keys()):
            found = np.flatnonzero(np.isin(view.entities, unplaced))
            rows.update(zip(view.entities[found].tolist(), found.tolist(), strict=True))
        for entity, row in rows.items():
            is_known = entity in self._kept or entity > self._last_entity
            if is_known and entity not in changes.disturbed:
                yield entity, [view.row_by_key[key] for key in changes.joined[entity]]
            else:
                yield entity, view.members(row).tolist()


def _message(entity: int, golden: GoldenRecord | None) -> KeyValue:
    name = entity_id(entity)
    if golden is None:
        return name.encode(), None
    values = {field: best.value for field, best in sorted(golden.chosen().items())}
    value = msgspec.json.encode(_Golden(VERSION, name, golden.size, values))
    if len(value) > MAX_VALUE_BYTES:
        value = msgspec.json.encode(_Golden(VERSION, name, golden.size, None))
    return name.encode(), value
