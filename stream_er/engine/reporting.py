"""Turning the resolver's changes into events and writes to the store."""

from itertools import pairwise
from operator import attrgetter
from typing import Literal

import numpy as np

from stream_er.engine.events import EntityEvent, Event, ModelEvent, RefusalEvent
from stream_er.engine.generation import Generation
from stream_er.engine.pair_events import PairChange, PairEvents
from stream_er.entities import changes as change
from stream_er.entities.graph import NONE
from stream_er.entities.packing import pack
from stream_er.entities.resolver import Resolver
from stream_er.kernels import Array, distinct
from stream_er.records.causes import Attribution
from stream_er.storage import Store, state
from stream_er.storage.catalog import Catalog
from stream_er.storage.history import NAMED_RECORDS, History, Move

_MOVES: dict[int, Literal["created", "changed", "merged", "split", "deleted"]] = {
    change.LEFT: "changed",
    change.SPLIT: "split",
    change.MERGED: "merged",
    change.DELETED: "deleted",
    change.CREATED: "created",
    change.JOINED: "changed",
}


def entity_id(entity: int) -> str:
    return f"e{entity}"


def _id_if_any(entity: int) -> str | None:
    return entity_id(entity) if entity != NONE else None


class Reporter:
    def __init__(self, store: Store, catalog: Catalog, resolver: Resolver, last_event: int) -> None:
        self._store, self._catalog, self._resolver = store, catalog, resolver
        self.last_event, self.history = last_event, History(store)
        self.is_heard = True  # if not, changes are saved and counted, but give no events
        self._events: list[Event] = []

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def refuse(self, reason: str, origin: tuple[str, int] | None) -> None:
        self._events.append(RefusalEvent(self._next_id(), reason, origin))

    def announce_model(self, model: str) -> None:
        self._events.append(ModelEvent(self._next_id(), model))

    def report(
        self, generation: Generation, why: Attribution, replaced: tuple[int, int] | None = None
    ) -> None:
        """Tell what the resolver has changed. `replaced` is an updated record's two rows."""
        lines = self._resolver.take_changes()
        is_stale = lines[:, 1] == change.STALE
        stale, lines = lines[is_stale, 2], lines[~is_stale]
        self._save(distinct(np.append(stale, replaced[1]) if replaced else stale))
        if replaced:
            lines = _without_flicker(lines, *replaced)
        # An order that does not depend on how the graph happens to lie in memory.
        lines = lines[np.lexsort([lines[:, column] for column in (2, 4, 3, 1, 0)])]
        steps, kinds, _, firsts, seconds = lines.T
        # Records that make the same move in one step share an event.
        begins = kinds >= change.MATCH_RETRACTED
        begins[:1] = True
        for column in (steps, kinds, firsts, seconds):
            begins[1:] |= column[1:] != column[:-1]
        starts = np.flatnonzero(begins)
        self._record_moves(lines, starts, generation.model.version, why)
        if self.is_heard:
            moves, pairs = self._tell(lines, starts, generation, replaced)
            told = PairEvents(self._catalog, self._resolver, generation, why.cause).of(pairs)
            self._events += sorted([*moves, *told], key=attrgetter("event_id"))
        else:
            self.last_event += len(starts)

    def _record_moves(self, lines: Array, starts: Array, model: str, why: Attribution) -> None:
        """Keep the merges and splits, under the ids that their events are about to get."""
        keys, kinds = self._catalog.keys, lines[starts, 1]
        for place in np.flatnonzero((kinds == change.SPLIT) | (kinds == change.MERGED)).tolist():
            moved = lines[starts[place] : starts[place + 1] if place + 1 < len(starts) else None]
            step, kind, _, previous, entity = moved[0].tolist()
            if kind == change.MERGED:
                self._store.staged[state.numbered(state.SUCCESSORS, previous)] = entity.to_bytes(8)
            named = [keys[row] for row in moved[:NAMED_RECORDS, 2].tolist()]
            # Arrivals are reported together, and a line's step is the row that arrived.
            own = self.arrival_of(step) if why.cause == "new_record" and not why.record else why
            number, told = self.last_event + 1 + place, (previous, entity, len(moved), named, model)
            self.history.add(
                Move(number, "merged" if kind == change.MERGED else "split", *told, own)
            )

    def arrival_of(self, row: int) -> Attribution:
        at = float(self._catalog.times[row])
        return Attribution("new_record", at, record=self._catalog.keys[row])

    def _tell(
        self, lines: Array, starts: Array, generation: Generation, replaced: tuple[int, int] | None
    ) -> tuple[list[EntityEvent], list[PairChange]]:
        """Number the events, each of which begins at one of the lines `starts`."""
        keys, model, rows = self._catalog.keys, generation.model.version, lines[:, 2].tolist()
        entity_of = self._entities_before(lines, replaced or ())
        successor = dict([replaced] if replaced else [])
        moves, pairs = [], []
        spans = pairwise([*starts.tolist(), len(rows)])
        for (start, end), (kind, row, first, second) in zip(
            spans, lines[starts, 1:].tolist(), strict=True
        ):
            if kind in _MOVES:
                moved = rows[start:end]
                entity_of.update(dict.fromkeys(moved, second))
                ids, records = (_id_if_any(first), _id_if_any(second)), [keys[at] for at in moved]
                moves.append(EntityEvent(self._next_id(), _MOVES[kind], records, *ids, model))
                continue
            a, b = successor.get(row, row), successor.get(first, first)
            a, b = (a, b) if keys[a] < keys[b] else (b, a)
            entity_ids = _id_if_any(entity_of[a]), _id_if_any(entity_of[b])
            pairs.append(PairChange(self._next_id(), kind, (a, b), second, entity_ids))
        return moves, pairs

    def _entities_before(self, lines: Array, also: tuple[int, ...]) -> dict[int, int]:
        """By row. The resolver is past every line, and an event must tell of its own step."""
        is_move = lines[:, 1] < change.MATCH_RETRACTED
        paired = np.array([*lines[~is_move, 2:4].ravel(), *also], np.int64)
        now = zip(paired.tolist(), self._resolver.entities[paired].tolist(), strict=True)
        return dict([*now, *lines[is_move, 2:4][::-1].tolist()])

    def _save(self, rows: Array) -> None:
        serials = self._catalog.serials
        keys = state.all_numbered(state.PAIRS, serials[rows])
        self._store.staged.update(zip(keys, pack(self._resolver.graph, rows, serials), strict=True))

    def _next_id(self) -> int:
        self.last_event += 1
        return self.last_event


def _without_flicker(lines: Array, old: int, new: int) -> Array:
    """An update remakes a record's pairs. One that holds before and after is not retracted."""
    kinds, rows, firsts = lines[:, 1], lines[:, 2], lines[:, 3]
    keep = np.ones(len(lines), bool)
    for ended, begun in (
        (change.MATCH_RETRACTED, change.MATCHED),
        (change.REVIEW_RETRACTED, change.REVIEW_ASKED),
    ):
        before = (kinds == ended) & ((rows == old) | (firsts == old))
        after = (kinds == begun) & (rows == new)
        partners = np.where(before, rows + firsts - old, firsts)
        lasting = np.isin(partners, np.intersect1d(partners[before], partners[after]))
        keep &= ~(before & lasting)
        if begun == change.MATCHED:  # a review is asked again, since it shows the values
            keep &= ~(after & lasting)
    return lines[keep]
