"""Turns each batch's changes into messages of the golden topic."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
import numpy as np

from stream_er.engine import Engine
from stream_er.engine.events import Event
from stream_er.engine.reporting import entity_id
from stream_er.settings import Settings
from stream_er.storage import state
from stream_er_agents.golden.ballot import Ballot, Offers
from stream_er_agents.golden.changes import Changes
from stream_er_agents.messages.outputs import MAX_VALUE_BYTES
from stream_er_agents.messages.wire import VERSION, KeyValue

_SWEEP_KEY = b"\x01golden"
# Entities of this size keep their ballots, so that an arrival does not read their members.
_LARGE = 16
_KEPT_BALLOTS = 10_000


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


class GoldenPublisher:
    def __init__(self, engine: Engine, settings: Settings, stream: str) -> None:
        self._engine, self._settings, self._stream = engine, settings, stream
        saved = engine.store.get(_SWEEP_KEY)
        self._sweep = msgspec.json.decode(saved, type=_Sweep) if saved else _Sweep()
        self._ballots: OrderedDict[int, Ballot] = OrderedDict()
        self._first_serial = engine.catalog.next_serial
        self._last_entity = engine.resolver.last_entity
        self._follow_model()

    @property
    def is_sweeping(self) -> bool:
        return self._sweep.next <= self._sweep.last

    def messages(self, events: Iterable[Event]) -> list[KeyValue]:
        """Call it after each `apply`. It stages its progress, to commit with the messages."""
        if self._engine.model.version != self._model:
            self._follow_model()
        swept, found = self._advance_sweep(), {}
        if self._settings.kafka.golden:
            changes = Changes(self._engine, events, self._first_serial)
            changes.disturbed.update(swept)
            found = self._count(changes)
            swept = changes.disturbed
        self._first_serial = self._engine.catalog.next_serial
        self._last_entity = self._engine.resolver.last_entity
        return [_message(entity, found.get(entity)) for entity in sorted(swept | found.keys())]

    def _follow_model(self) -> None:
        """A model names the fields and knows the fillers, so a new one may change any record."""
        model, settings, recipe = self._engine.model, self._settings, ""
        self._model, self._offers = model.version, Offers(model.encoder.schema, settings.golden)
        if settings.kafka.golden:
            parts = model.encoder.schema, settings.golden, self._stream
            recipe = hashlib.sha256(state.encode(parts)).hexdigest()
        if recipe != self._sweep.recipe:
            self._ballots.clear()
            self._sweep = _Sweep(recipe, 1, self._engine.resolver.last_entity)
            self._stage_sweep()

    def _advance_sweep(self) -> set[int]:
        sweep = self._sweep
        step = range(sweep.next, sweep.last + 1)[: self._settings.kafka.rematch_step]
        if step:
            sweep.next += len(step)
            self._stage_sweep()
        return set(step)

    def _stage_sweep(self) -> None:
        self._engine.store.staged[_SWEEP_KEY] = msgspec.json.encode(self._sweep)

    def _count(self, changes: Changes) -> dict[int, Ballot]:
        """The ballots of the changed entities that still have members."""
        for entity in changes.disturbed:
            self._ballots.pop(entity, None)
        uncounted = dict(self._uncounted_rows(changes))
        catalog, rows = self._engine.catalog, [row for part in uncounted.values() for row in part]
        times, serials = catalog.times[rows].tolist(), catalog.serials[rows].tolist()
        offers = iter(self._offers.of(catalog.records(rows), times, serials))
        ballots = {}
        for entity, part in uncounted.items():
            ballot = self._ballots.pop(entity, None) or Ballot(self._settings.golden)
            for member in islice(offers, len(part)):
                ballot.add(member)
            ballots[entity] = ballot
            if ballot.size >= _LARGE:
                self._ballots[entity] = ballot
        while len(self._ballots) > _KEPT_BALLOTS:
            self._ballots.popitem(last=False)
        return ballots

    def _uncounted_rows(self, changes: Changes) -> Iterator[tuple[int, list[int]]]:
        catalog, resolver, rows = self._engine.catalog, self._engine.resolver, changes.rows
        if unplaced := list(changes.disturbed - changes.retired - rows.keys()):
            found = np.flatnonzero(np.isin(resolver.entities, unplaced))
            rows.update(zip(resolver.entities[found].tolist(), found.tolist(), strict=True))
        for entity, row in rows.items():
            is_known = entity in self._ballots or entity > self._last_entity
            if is_known and entity not in changes.disturbed:
                yield entity, [catalog.row_by_key[key] for key in changes.joined[entity]]
            else:
                yield entity, resolver.members(row).tolist()


def _message(entity: int, ballot: Ballot | None) -> KeyValue:
    name = entity_id(entity)
    if ballot is None:
        return name.encode(), None
    values = dict(sorted(ballot.values.items()))
    value = msgspec.json.encode(_Golden(VERSION, name, ballot.size, values))
    if len(value) > MAX_VALUE_BYTES:
        value = msgspec.json.encode(_Golden(VERSION, name, ballot.size, None))
    return name.encode(), value
