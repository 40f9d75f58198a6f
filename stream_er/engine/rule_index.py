"""The values that rules compare, by row, and the pairs that `same_if` links.

It lies in the engine and in no shard. It is a function of the live records in their order, so it is
not in the store, and it is filled again when it is first needed.

A value's holders are each paired with a few before them, which bounds the work for a record. A
value that many unlike records hold is some kind of filler, and links nothing while that lasts.
"""

import logging
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream_er.entities.graph import BLANK, RULED, SCORED
from stream_er.entities.resolver import NO_PAIRS, NO_ROWS, source_numbers
from stream_er.entities.statuses import REVIEW_SCORE
from stream_er.kernels import Array, with_room
from stream_er.matching import Model
from stream_er.matching.matcher import Matcher
from stream_er.matching.rules import RuleReader, parts_of
from stream_er.records import Record, Rules
from stream_er.storage.array_file import ArrayFile
from stream_er.storage.catalog import Catalog

logger = logging.getLogger(__name__)

MAX_UNLIKE = 100  # holders of a value, each unlike the few before it, from which it is not followed
_PAIRED, _LIKENED = 8, 3  # how many earlier holders one is paired with, and likened to
_PART = 2000  # records in memory at a time
_NEVER = 2**62


class RuleChange(NamedTuple):
    """The arguments of `Resolver.revise_rules`."""

    released: Array = NO_ROWS
    ruled: Array = NO_PAIRS


class RuleIndex:
    def __init__(self, model: Model, rules: Rules, catalog: Catalog) -> None:
        self._model, self._rules, self._catalog = model, rules, catalog
        self.reader = RuleReader(rules, model.encoder.schema)
        self._width, self._names = len(rules.must_agree), sorted(rules.same_if)
        # By row: the values that must agree, its unique source's number, and its `same_if` values.
        self._values = np.zeros((0, self._width + 1 + len(self._names)), np.int64)
        self._read = self._filed = 0  # rows that have their values, and that are among the holders
        self._holders: dict[int, list[int]] = {}  # by value, in order
        self._unlike: dict[int, list[int]] = {}  # likewise, where there are enough to matter

    def note(self, first_row: int, records: Sequence[Record]) -> None:
        """Take the values of the next rows from a caller that has read them anyway."""
        if first_row == self._read and (self._width or self._names):
            sources = source_numbers([record.key for record in records], self._rules)
            columns = [*self.reader.agreed(records), sources, *self.reader.shared(records)]
            self._read += len(records)
            self._values = with_room(self._values, self._read)
            self._values[first_row : self._read] = np.column_stack(columns)

    def to_save(self, gaps: Array) -> dict[str, Array]:
        """The values, without those of the rows `gaps`. The holders are quickly found from them."""
        self._values[gaps[gaps < self._read]] = BLANK
        return {"rules.values": self._values[: self._read]}

    def load(self, file: ArrayFile) -> None:
        self._values = file.with_room("rules.values", np.int64)
        self._read = file.length("rules.values")

    def agreed(self, rows: Array) -> Array | None:
        """By row and by column that must agree."""
        return self._values_of(rows)[:, : self._width] if self._width else None

    def arrivals(self, rows: Array, scored: Array) -> Iterator[tuple[RuleChange, Array, Array]]:
        """New rows in runs: what to change first, the rows, and their pairs with the rules' added.

        A run begins wherever a row makes a value too common to follow.
        """
        if not self._names or not len(rows):
            yield RuleChange(), rows, scored
            return
        values = self._file(int(rows[-1]) + 1)
        scored = np.concatenate([scored, self._pairs(rows)])
        scored = scored[np.argsort(scored["row"], kind="stable")]
        ends = {value: end for value in values if rows[0] <= (end := self._end(value)) < _NEVER}
        starts = sorted({int(rows[0]), *ends.values()})
        for start, stop in zip(starts, [*starts[1:], _NEVER], strict=True):
            holders = (self._holders[value] for value, end in ends.items() if end == start)
            released = _in_order(row for own in holders for row in own if row < start)
            change = RuleChange(released, self._pairs(released, start))
            own = rows[slice(*np.searchsorted(rows, [start, stop]))]
            yield change, own, scored[slice(*np.searchsorted(scored["row"], [start, stop]))]

    def remove(self, rows: Array, matched_rows: int) -> RuleChange:
        """Call this while the catalog still has the rows."""
        if not self._names:
            return RuleChange()
        self._file(matched_rows)
        leaving: dict[int, list[int]] = {}
        for row, value in self._held(rows):
            leaving.setdefault(value, []).append(row)
        released: list[int] = []
        renewed: list[int] = []
        for value, gone in leaving.items():
            holders, was_followed = self._holders[value], self._end(value) == _NEVER
            for row in gone:
                _discard(holders, row)
                _discard(self._unlike.get(value, []), row)
            places = [bisect_left(holders, row) for row in gone]
            self._liken(value, sorted({p + i for p in places for i in range(_LIKENED)}))
            if self._end(value) < _NEVER:
                released += holders if was_followed else []
            elif not was_followed:
                renewed += holders
            else:
                for row, place in zip(gone, places, strict=True):
                    after = range(place, len(holders))
                    renewed += self._partners(row, holders, after)
            if not holders:
                del self._holders[value]
        return RuleChange(
            _in_order(released), self._pairs(_in_order(released + renewed), _NEVER - 1)
        )

    def all_pairs(self, rows: Array) -> Array:
        """`rows` are all that are live."""
        if not self._names or not len(rows):
            return NO_PAIRS
        self._file(int(rows[-1]) + 1)
        return self._pairs(rows, _NEVER - 1)

    def sharing(self, a: int, b: int, matched_rows: int) -> dict[str, bool]:
        """The `same_if` rules under which two rows have one value, and whether it is followed."""
        if not self._names:
            return {}
        self._file(matched_rows)
        ours, theirs = self._values[[a, b], self._width + 1 :].tolist()
        return {
            name: self._end(value) == _NEVER
            for name, value, other in zip(self._names, ours, theirs, strict=True)
            if value == other != BLANK
        }

    def rulings(
        self, record: Record, found: Array, matched_rows: int
    ) -> tuple[list[int], set[int]]:
        """For a search: the rows that `same_if` adds to `found`, and those `must_agree` bars."""
        linked: list[int] = []
        if self._names:
            self._file(matched_rows)
            for [value] in (own.tolist() for own in self.reader.shared([record])):
                linked += (
                    self._holders.get(value, [])[-_PAIRED:] if self._end(value) == _NEVER else []
                )
        rows = np.union1d(found, linked).astype(np.int64)
        if (theirs := self.agreed(rows)) is None:
            return linked, set()
        return linked, set(
            rows[_differ(np.column_stack(self.reader.agreed([record])), theirs)].tolist()
        )

    def share_value(self, rows: Array, others: Array, matched_rows: int) -> Array:
        """For each two rows, whether `same_if` links them."""
        if not self._names:
            return np.zeros(len(rows), bool)
        self._file(matched_rows)
        ours, theirs = (self._values[end, self._width + 1 :] for end in (rows, others))
        idle = [BLANK, *(value for value in self._unlike if self._end(value) < _NEVER)]
        return np.asarray(((ours == theirs) & ~np.isin(ours, idle)).any(axis=1))

    def objection(self, ours: Array, theirs: Array) -> str | None:
        """Which rule forbids one entity of these two groups of rows, if any does."""
        if not (self._width or self._names):
            return None
        groups = self._values_of(ours).T.tolist(), self._values_of(theirs).T.tolist()
        *agreed, sources = (
            ({*a} - {BLANK}, {*b} - {BLANK})
            for a, b in zip(*(g[: self._width + 1] for g in groups), strict=True)
        )
        for name, (a, b) in zip(sorted(self._rules.must_agree), agreed, strict=True):
            if a - b and b - a:
                return f"must_agree {name} keeps them apart"
        if self._names and sources[0] & sources[1]:
            source = sorted(self._rules.unique_sources)[min(sources[0] & sources[1]) - 1]
            return f"unique_sources {source} keeps them apart"
        return None

    def _values_of(self, rows: Array) -> Array:
        while self._read < (end := int(rows.max(initial=-1)) + 1):
            part = np.arange(self._read, min(self._read + _PART, end))
            self.note(self._read, self._catalog.records(part))
        return self._values[rows]

    def _held(self, rows: Array) -> Iterator[tuple[int, int]]:
        """Each row with each of its `same_if` values."""
        values = self._values_of(rows)[:, self._width + 1 :]
        return zip(
            rows[values.nonzero()[0]].tolist(), values[values != BLANK].tolist(), strict=True
        )

    def _file(self, end: int) -> list[int]:
        """Add the live rows before `end`. Gives those of their values that have many holders."""
        rows = self._filed + np.flatnonzero(self._catalog.times[self._filed : end] < np.inf)
        first, self._filed = self._filed, max(end, self._filed)
        common = {}
        for row, value in self._held(rows):
            holders = self._holders.setdefault(value, [])
            holders.append(row)
            if len(holders) >= MAX_UNLIKE:
                common[value] = holders
        for value, holders in common.items():
            self._liken(value, range(bisect_left(holders, first), len(holders)))
        return list(common)

    def _end(self, value: int) -> int:
        """The row that made the value too common to follow, or `_NEVER`."""
        unlike = self._unlike.get(value, ())
        return unlike[MAX_UNLIKE - 1] if len(unlike) >= MAX_UNLIKE else _NEVER

    def _pairs(self, rows: Array, now: int = 0) -> Array:
        """With earlier rows, for the values followed once the row `now`, or their own, had come."""
        pairs = []
        for row, value in self._held(rows):
            holders = self._holders[value]
            if holders[0] != row and self._end(value) > max(row, now):
                before = range(bisect_left(holders, row) - 1, -1, -1)
                pairs += [(row, other, RULED) for other in self._partners(row, holders, before)]
        return np.array(pairs, SCORED)

    def _partners(self, row: int, holders: list[int], places: range) -> list[int]:
        """The first few holders at these places, and the first that no rule tells from the row."""
        partners = [holders[place] for place in places[:_PAIRED]]
        if len(places) > _PAIRED:
            terms = self._values[:, : self._width + 1]
            if not (terms[partners] == terms[row]).all(axis=1).any():
                others = np.array(holders)[places]
                partners += others[(terms[others] == terms[row]).all(axis=1)][:1].tolist()
        return partners

    def _liken(self, value: int, places: Sequence[int]) -> None:
        """Note which of the holders at these places are unlike those before them."""
        holders, was_followed = self._holders[value], self._end(value) == _NEVER
        if len(holders) < MAX_UNLIKE:
            self._unlike.pop(value, None)
            return
        if value not in self._unlike:
            places = range(len(holders))
        unlike = self._unlike.setdefault(value, [])
        for start in range(0, len(places), _PART):
            part = [place for place in places[start : start + _PART] if place < len(holders)]
            pairs = [(holders[p], o) for p in part for o in holders[max(0, p - _LIKENED) : p]]
            rows, others = np.array(pairs, np.int64).reshape(-1, 2).T
            alike = set(rows[self._are_alike(rows, others)].tolist())
            for row in map(holders.__getitem__, part):
                _discard(unlike, row)
                if row not in alike:
                    unlike.insert(bisect_left(unlike, row), row)
        if was_followed and self._end(value) < _NEVER:
            column = self._values[holders[0], self._width + 1 :].tolist().index(value)
            logger.warning(
                "%s or more unlike records share one value of %s, so same_if does not follow it. "
                "One of them is %s.",
                *(MAX_UNLIKE, self._names[column], self._catalog.keys[holders[0]]),
            )

    def _are_alike(self, rows: Array, others: Array) -> Array:
        """Whether their other columns make a match plausible, and no other rule forbids it."""
        needed = np.union1d(rows, others)
        self._scorer.candidates.stage(self._catalog.records(needed))
        scored = self._scorer.score(np.searchsorted(needed, rows), np.searchsorted(needed, others))
        ours, theirs, width = self._values[rows], self._values[others], self._width
        differ = _differ(ours[:, :width], theirs[:, :width])
        are_rivals = (ours[:, width] == theirs[:, width]) & (ours[:, width] != BLANK)
        return (scored["score"] >= REVIEW_SCORE) & ~differ & ~are_rivals

    @cached_property
    def _scorer(self) -> Matcher:
        """Its tables stay empty."""
        rules = self._rules
        hidden = rules.ignore.union(rules.within, *map(parts_of, self._names))
        return Matcher(
            self._model, Rules(match_on=rules.match_on, ignore=hidden, read_as=rules.read_as)
        )


def _differ(ours: Array, theirs: Array) -> Array:
    return np.asarray(((ours != theirs) & (ours != BLANK) & (theirs != BLANK)).any(axis=1))


def _in_order(rows: Iterable[int]) -> Array:
    return np.array(sorted(set(rows)), np.int64)


def _discard(rows: list[int], row: int) -> None:
    place = bisect_left(rows, row)
    if rows[place : place + 1] == [row]:
        del rows[place]
