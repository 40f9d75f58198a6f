"""What people say: judgements of pairs, and decisions, which are splits, joins and their undoing.

A decision names the entities that it wants, and `Holder` finds the judgements that give them.
Its number is the id of the event that tells of its move.
"""

from collections.abc import Callable
from itertools import count, takewhile
from typing import Literal

import numpy as np
from msgspec.structs import replace

from stream_er.engine.holding import Holder
from stream_er.engine.log import Decision, Join, Judge, Split, Undo
from stream_er.engine.reporting import Reporter
from stream_er.entities.resolver import NO_ROWS, Resolver
from stream_er.errors import ContradictionError, InputError, UnknownRecordError
from stream_er.kernels import Array, distinct
from stream_er.records.causes import MAX_NOTE_LENGTH, Attribution
from stream_er.records.record import MAX_KEY_LENGTH
from stream_er.storage import Store, state
from stream_er.storage.catalog import Catalog
from stream_er.storage.history import Move, Parts
from stream_er.storage.judgements import Judgements

_KINDS: dict[type, Literal["split", "join", "undo"]] = {Split: "split", Join: "join", Undo: "undo"}


class Decisions:
    def __init__(
        self,
        store: Store,
        catalog: Catalog,
        judgements: Judgements,
        resolver: Resolver,
        reporter: Reporter,
        holder: Holder,
    ) -> None:
        self._store, self._catalog, self._judgements = store, catalog, judgements
        self._resolver, self._reporter = resolver, reporter
        self._history, self._holder = reporter.history, holder

    def check(self, entry: Judge | Decision) -> None:
        """Raises why the entry would be refused. Nothing is changed."""
        given = entry.judgement if isinstance(entry, Judge) else entry
        if malformation := state.malformation(given, type(given)):
            raise InputError(malformation)
        if isinstance(entry, Judge):
            self._check_answer(entry)
        elif len(entry.note) > MAX_NOTE_LENGTH or len(entry.by) > MAX_KEY_LENGTH:
            raise InputError(
                f"a note has at most {MAX_NOTE_LENGTH:,} characters, and a name {MAX_KEY_LENGTH:,}"
            )
        elif isinstance(entry, Undo):
            self._check_undo(entry)
        else:
            self._sides(entry)

    def apply(self, entry: Judge | Decision, report: Callable[[Attribution], None]) -> None:
        """The entry must have passed `check`. `report` tells of the resolver's changes."""
        number, rows = self._reporter.last_event + 1, NO_ROWS
        if isinstance(entry, Judge):
            why = Attribution("judgement", entry.judgement.at, by=entry.judgement.by)
            self._holder.answer(entry.judgement)
        else:
            why = Attribution(
                "judgement", entry.at, _KINDS[type(entry)], None, entry.by, entry.note
            )
            if isinstance(entry, Undo):
                rows = self._undo(entry.number, why)
            else:
                rows = self._decide(entry, number, why)
        self._resolver.recluster()
        report(why)
        if why.note:  # which may speak of any of the records
            noted = [*takewhile(self._history.move, count(number))]
            for number in [entry.number, *noted] if isinstance(entry, Undo) else noted:
                self._history.mention(number, map(self._catalog.keys.__getitem__, rows.tolist()))

    def _check_answer(self, entry: Judge) -> None:
        new, seen = entry.judgement, entry.if_unchanged
        keys = new.left, new.right
        versions = self._catalog.serials[list(map(self._catalog.row_of, keys))].tolist()
        if seen:
            old = self._judgements.answer(*keys)
            standing = (old.label, old.by) if old else (None, "")
            is_repeat = standing == (new.label, new.by if new.label else "")
            if not is_repeat and standing != (seen.label, seen.by if seen.label else ""):
                raise ContradictionError(
                    f"{old.by or 'someone'} has judged this pair {old.label} meanwhile"
                    if old
                    else "the judgement of this pair has been undone meanwhile"
                )
            for key, shown, now in zip(keys, seen.versions or versions, versions, strict=True):
                if shown != now:
                    raise ContradictionError(f"{key} has changed since it was shown")
        if contradiction := self._judgements.contradiction(new):
            raise ContradictionError(contradiction)

    def _decide(self, entry: Split | Join, number: int, why: Attribution) -> Array:
        """Gives the rows of both sides."""
        moved, stayed = self._sides(entry)
        resolver, serials, is_split = (
            self._resolver,
            self._catalog.serials,
            isinstance(entry, Split),
        )
        parts = serials[moved], serials[NO_ROWS if is_split else stayed]
        self._history.keep_parts(number, Parts.of(*parts, self._catalog.next_serial))
        resolver.move(moved, resolver.new_entity() if is_split else resolver.entities[stayed[0]])
        self._holder.state(moved, stayed, "distinct" if is_split else "match", number, why)
        self._holder.settle(rows := np.append(moved, stayed), number, why)
        return rows

    def _sides(self, entry: Split | Join) -> tuple[Array, Array]:
        """The rows that change their id, and those that keep it: the larger part."""
        keys = entry.records if isinstance(entry, Split) else (entry.left, entry.right)
        if not keys:
            raise InputError("a split needs at least one record")
        rows = np.array([self._catalog.row_of(key) for key in keys])
        entities = self._resolver.entities[rows]
        if isinstance(entry, Join):
            if entities[0] == entities[1]:
                raise ContradictionError(f"{keys[0]} and {keys[1]} are in one entity already")
            ours, theirs = map(self._resolver.members, rows[np.argsort(-entities)])
        else:
            for place in np.flatnonzero(entities != entities[0]):
                raise ContradictionError(f"{keys[0]} and {keys[place]} are in different entities")
            ours = distinct(rows)
            theirs = np.setdiff1d(self._resolver.members(rows[0]), ours)
            if not len(theirs):
                who = f"{keys[0]} is alone in its" if len(ours) == 1 else "these are the whole"
                raise ContradictionError(f"{who} entity")
        return (ours, theirs) if len(ours) <= len(theirs) else (theirs, ours)

    def _check_undo(self, entry: Undo) -> None:
        number = entry.number
        move = self._history.move(number) if 0 < number <= self._reporter.last_event else None
        if move is None or not move.is_decision:
            raise UnknownRecordError(f"the history has no split or join {number}")
        name = f"the {move.why.detail} {number}"
        if move.undone:
            raise ContradictionError(f"{name} is undone already")
        for item in self._judgements.of_decision(number):
            later = self._history.move(item.decision) if item.decision != number else None
            if later and not later.undone and not item.is_hold:
                raise ContradictionError(
                    f"the {later.why.detail} {later.number} has changed {name}: undo that first"
                )
        ours, theirs = self._return(move)
        keys, rows = self._catalog.keys, self._catalog.row_by_key
        together = set(ours.tolist()).union(theirs.tolist() if move.change == "split" else ())
        for row in ours.tolist():
            for other, item in sorted(self._judgements.with_holds(keys[row]).items()):
                kept = item.without(number)
                if (
                    kept
                    and not kept.is_hold
                    and (rows[other] in together) != (kept.label == "match")
                ):
                    raise ContradictionError(
                        f"{name} cannot be undone, as {kept.left} and {kept.right} are "
                        f"judged {kept.label}" + f" by {kept.by}" * bool(kept.by)
                    )

    def _return(self, move: Move) -> tuple[Array, Array]:
        """The rows that an undo moves, and the rest of the entity that they rejoin or leave."""
        entities, serials = self._resolver.entities, self._catalog.serials
        parts, rows = self._history.parts(move.number), self._catalog.row_by_key
        moved, stayed = map(self._catalog.rows_of, parts.serials)
        moved = np.union1d(moved, np.array([rows[key] for key in move.records], np.int64))
        home = move.previous if move.change == "split" else move.entity
        theirs = np.flatnonzero(entities == state.current_entity(self._store, home))
        if move.change == "split":
            moved = np.setdiff1d(moved, theirs)
            near = np.flatnonzero(np.isin(entities, entities[moved]))
            groups, stayed = entities[near], near[serials[near] < parts.next_serial]
        else:
            moved, near = np.intersect1d(moved, theirs), theirs
            groups = self._holder.clusters_without(near, move.number)
        # Records that have come or changed since go with those that they are attached to.
        stayed = np.setdiff1d(stayed, moved)
        ours, others = (groups[np.isin(near, side)] for side in (moved, stayed))
        moved = np.union1d(moved, near[np.isin(groups, ours) & ~np.isin(groups, others)])
        theirs = np.setdiff1d(theirs, moved)
        return (moved if len(theirs) else NO_ROWS), theirs

    def _undo(self, number: int, why: Attribution) -> Array:
        """Gives the rows of the entities that it touches."""
        move, resolver = self._history.move(number), self._resolver
        assert move is not None
        ours, theirs = self._return(move)
        rows = np.flatnonzero(
            np.isin(resolver.entities, resolver.entities[np.append(ours, theirs)])
        )
        if len(ours) and move.change == "split":
            resolver.move(ours, int(resolver.entities[theirs[0]]))
        elif len(ours):
            self._store.staged[state.numbered(state.SUCCESSORS, move.previous)] = None
            resolver.move(ours, move.previous)
        rows = np.union1d(rows, self._holder.retract(number))
        self._holder.settle(rows, number, why)  # any holds stand under the undone number
        self._history.save(replace(move, undone=why))
        self._history.drop_parts(number)
        return rows
