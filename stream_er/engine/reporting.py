"""Turning the resolver's changes into events and writes to the store."""

from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from stream_er.engine.events import EntityEvent, Event, ModelEvent, RefusalEvent
from stream_er.engine.generation import Generation
from stream_er.engine.pair_events import PairChange, PairEvents
from stream_er.entities import changes as change
from stream_er.entities.graph import NONE
from stream_er.entities.packing import pack
from stream_er.entities.resolver import Resolver
from stream_er.entities.stepping import NO_ROW, RowStep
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


class _Causes(NamedTuple):
    common: Attribution
    by_step: Sequence[Attribution]  # if the steps differ
    replaced: dict[int, tuple[int, int]]  # by step, an updated record's two rows

    def of(self, step: int) -> Attribution:
        return self.by_step[step] if self.by_step else self.common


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

    def report(self, generation: Generation, why: Attribution) -> None:
        """Tell what the resolver has changed, in arrivals or in one other step."""
        lines = self._resolver.take_changes()
        if self.is_heard and why.cause != "new_record":
            lines = np.concatenate([lines, self._resolver.standing(lines)])
        self._report(lines, generation, _Causes(why, (), {}))

    def report_steps(
        self, generation: Generation, steps: Sequence[RowStep], whys: Sequence[Attribution]
    ) -> None:
        """Tell what the resolver has changed in following a plan."""
        replaced = {
            number: (step.gone[0], step.new)
            for number, step in enumerate(steps)
            if step.gone and step.new != NO_ROW
        }
        lines = _without_flicker(self._resolver.take_changes(), replaced, len(steps))
        self._report(lines, generation, _Causes(whys[0], whys, replaced))

    def _report(self, lines: Array, generation: Generation, causes: _Causes) -> None:
        kinds = lines[:, 1]
        self._save(distinct(lines[kinds == change.STALE, 2]))
        standing, lines = lines[kinds > change.STALE].tolist(), lines[kinds < change.STALE]
        # An order that does not depend on how the graph happens to lie in memory.
        lines = lines[np.lexsort([lines[:, column] for column in (2, 4, 3, 1, 0)])]
        steps, kinds, _, firsts, seconds = lines.T
        # Records that make the same move in one step share an event.
        begins = kinds >= change.MATCH_RETRACTED
        begins[:1] = True
        for column in (steps, kinds, firsts, seconds):
            begins[1:] |= column[1:] != column[:-1]
        starts = np.flatnonzero(begins)
        self._record_moves(lines, starts, generation.model.version, causes)
        if self.is_heard:
            moves, pairs = self._tell(lines, starts, generation, causes)
            told = PairEvents(self._catalog, self._resolver, generation, standing).of(pairs)
            self._events += sorted([*moves, *told], key=attrgetter("event_id"))
        else:
            self.last_event += len(starts)

    def _record_moves(self, lines: Array, starts: Array, model: str, causes: _Causes) -> None:
        """Keep the merges and splits, under the ids that their events are about to get."""
        keys, kinds = self._catalog.keys, lines[starts, 1]
        for place in np.flatnonzero((kinds == change.SPLIT) | (kinds == change.MERGED)).tolist():
            moved = lines[starts[place] : starts[place + 1] if place + 1 < len(starts) else None]
            step, kind, _, previous, entity = moved[0].tolist()
            if kind == change.MERGED:
                self._store.staged[state.numbered(state.SUCCESSORS, previous)] = entity.to_bytes(8)
            named = [keys[row] for row in moved[:NAMED_RECORDS, 2].tolist()]
            why = causes.of(step)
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
        self, lines: Array, starts: Array, generation: Generation, causes: _Causes
    ) -> tuple[list[EntityEvent], list[PairChange]]:
        """Number the events, each of which begins at one of the lines `starts`."""
        keys, model, rows = self._catalog.keys, generation.model.version, lines[:, 2].tolist()
        # An updated record keeps its entity with no line, so it goes by its last row throughout.
        last: dict[int, int] = {}
        for old, new in reversed(causes.replaced.values()):
            last[old] = last.get(new, new)
        entity_of = self._entities_before(lines, last)
        moves, pairs = [], []
        spans = pairwise([*starts.tolist(), len(rows)])
        for (start, end), (step, kind, row, first, second) in zip(
            spans, lines[starts].tolist(), strict=True
        ):
            if kind in _MOVES:
                moved = rows[start:end]
                entity_of.update(dict.fromkeys(map(last.get, moved, moved), second))
                ids, records = (_id_if_any(first), _id_if_any(second)), [keys[at] for at in moved]
                moves.append(EntityEvent(self._next_id(), _MOVES[kind], records, *ids, model))
                continue
            old, new = causes.replaced.get(step, (NO_ROW, NO_ROW))
            a, b = new if row == old else row, new if first == old else first
            a, b = (a, b) if keys[a] < keys[b] else (b, a)
            ids = _id_if_any(entity_of[last.get(a, a)]), _id_if_any(entity_of[last.get(b, b)])
            cause = causes.of(step).cause
            pairs.append(PairChange(self._next_id(), kind, (a, b), second, ids, step, cause))
        return moves, pairs

    def _entities_before(self, lines: Array, last: dict[int, int]) -> dict[int, int]:
        """By row. The resolver is past every line, and an event must tell of its own step."""
        is_move = lines[:, 1] < change.MATCH_RETRACTED
        paired = [last.get(row, row) for row in lines[~is_move, 2:4].ravel().tolist()]
        entity_of = dict(zip(paired, self._resolver.entities[paired].tolist(), strict=True))
        for row, entity in lines[is_move, 2:4][::-1].tolist():
            entity_of[last.get(row, row)] = entity
        return entity_of

    def _save(self, rows: Array) -> None:
        serials = self._catalog.serials
        keys = state.all_numbered(state.PAIRS, serials[rows])
        self._store.staged.update(zip(keys, pack(self._resolver.graph, rows, serials), strict=True))

    def _next_id(self) -> int:
        self.last_event += 1
        return self.last_event


def _without_flicker(lines: Array, replaced: dict[int, tuple[int, int]], step_count: int) -> Array:
    """An update remakes a record's pairs. One that holds before and after is not retracted."""
    steps, kinds, rows, firsts, _ = lines.T
    versions = np.full((step_count, 2), NO_ROW)
    versions[list(replaced)] = np.reshape(list(replaced.values()), (-1, 2))
    old, new = versions[steps].T
    keep = np.ones(len(lines), bool)
    for ended, begun in (
        (change.MATCH_RETRACTED, change.MATCHED),
        (change.REVIEW_RETRACTED, change.REVIEW_ASKED),
    ):
        before = (kinds == ended) & ((rows == old) | (firsts == old))
        after = (kinds == begun) & (rows == new)
        partners = steps << 32 | np.where(before, rows + firsts - old, firsts)
        if not (before.any() and after.any()):
            continue
        keep[before] = ~np.isin(partners[before], partners[after])
        if begun == change.MATCHED:  # a review is asked again, since it shows the values
            keep[after] = ~np.isin(partners[after], partners[before])
    return lines[keep]
