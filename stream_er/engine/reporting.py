"""Turning the resolver's changes into events and writes to the store."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

import msgspec
import numpy as np

from stream_er.engine.events import (
    EntityEvent,
    Event,
    MatchEvent,
    ModelEvent,
    RefusalEvent,
    ReviewEvent,
)
from stream_er.entities import changes as change
from stream_er.entities.graph import NONE, SCORE_SCALE
from stream_er.entities.packing import pack
from stream_er.entities.resolver import Resolver
from stream_er.kernels import Array, distinct
from stream_er.storage import Store, state
from stream_er.storage.catalog import Catalog

_MOVES: dict[int, Literal["created", "changed", "merged", "split", "deleted"]] = {
    change.LEFT: "changed",
    change.SPLIT: "split",
    change.MERGED: "merged",
    change.DELETED: "deleted",
    change.CREATED: "created",
    change.JOINED: "changed",
}

Clash = Callable[[int, int], str | None]  # which rules clash over two rows


def entity_id(entity: int) -> str:
    return f"e{entity}"


def probability(score: int) -> float:
    return round(1 / (1 + math.exp(-score / SCORE_SCALE)), 4)


class Reporter:
    def __init__(self, store: Store, catalog: Catalog, resolver: Resolver, last_event: int) -> None:
        self._store, self._catalog, self._resolver = store, catalog, resolver
        self.last_event = last_event
        self.is_heard = True  # if not, changes are saved and counted, but give no events
        self._events: list[Event] = []

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def refuse(self, reason: str, origin: tuple[str, int] | None) -> None:
        self._events.append(RefusalEvent(self._next_id(), reason, origin))

    def announce_model(self, model: str) -> None:
        self._events.append(ModelEvent(self._next_id(), model))

    def report(self, model: str, clash: Clash, replaced: tuple[int, int] | None = None) -> None:
        """Tell what the resolver has changed. `replaced` is an updated record's two rows."""
        lines = self._resolver.take_changes()
        is_stale = lines[:, 1] == change.STALE
        stale, lines = lines[is_stale, 2], lines[~is_stale]
        self._save(distinct(np.append(stale, replaced[1]) if replaced else stale))
        if replaced:
            lines = _without_flicker(lines, *replaced)
        # An order that does not depend on how the graph happens to lie in memory.
        lines = lines[np.lexsort([lines[:, column] for column in (2, 4, 3, 1, 0)])]
        steps, kinds, rows, firsts, seconds = lines.T
        for retired, successor in lines[kinds == change.MERGED, 3:].tolist():
            self._store.staged[state.numbered(state.SUCCESSORS, retired)] = successor.to_bytes(8)
        # Records that make the same move in one step share an event.
        begins = kinds >= change.MATCH_RETRACTED
        begins[:1] = True
        for column in (steps, kinds, firsts, seconds):
            begins[1:] |= column[1:] != column[:-1]
        if self.is_heard:
            self._tell(lines[begins], rows, np.flatnonzero(begins), model, clash)
        else:
            self.last_event += int(begins.sum())

    def _tell(self, lines: Array, rows: Array, starts: Array, model: str, clash: Clash) -> None:
        """One event for each line. Its rows begin at its start."""
        keys = list(map(self._catalog.keys.__getitem__, rows.tolist()))
        spans = pairwise([*starts.tolist(), len(keys)])
        for (start, end), kind, row, first, second in zip(
            spans, *lines.T[1:].tolist(), strict=True
        ):
            if kind in _MOVES:
                previous = entity_id(first) if first != NONE else None
                entity = entity_id(second) if second != NONE else None
                moved = keys[start:end]
                self._events.append(
                    EntityEvent(self._next_id(), _MOVES[kind], moved, previous, entity, model)
                )
            else:
                self._tell_pair(kind, row, first, second, model, clash)

    def _tell_pair(self, kind: int, a: int, b: int, score: int, model: str, clash: Clash) -> None:
        keys = self._catalog.keys
        if keys[b] < keys[a]:
            a, b = b, a
        retracted = kind in (change.MATCH_RETRACTED, change.REVIEW_RETRACTED)
        told = self._next_id(), keys[a], keys[b], probability(score), model, retracted
        if kind in (change.MATCHED, change.MATCH_RETRACTED):
            self._events.append(MatchEvent(*told))
        elif retracted:
            self._events.append(ReviewEvent(*told))
        else:
            left, right = self._catalog.record(a), self._catalog.record(b)
            reason = clash(a, b) or msgspec.UNSET
            self._events.append(ReviewEvent(*told, left.values, right.values, reason))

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
