"""Applying a run of updates and deletes, and the new records among them, all at once.

Each gives the events that it would give alone. The tables go through the whole run first, on a
guess at each record's neighbours. Then the resolver does, and says where a guess was wrong.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from stream_er.engine.generation import Generation, Rematching
from stream_er.engine.holding import Holder
from stream_er.engine.log import Delete, Entry, Put
from stream_er.engine.reporting import Reporter
from stream_er.entities.resolver import NO_PAIRS, Resolver
from stream_er.entities.stepping import ARRIVAL, NO_ROW, REMOVAL, RENEWAL, Plan, RowStep
from stream_er.kernels import Array
from stream_er.matching.blocking.probing import FILE, PROBE, REMOVE
from stream_er.matching.matcher import VISIT
from stream_er.records import Record, RecordKey
from stream_er.records.causes import Attribution
from stream_er.storage.catalog import Catalog
from stream_er.storage.judgements import Judgements

_MAX_STEPS = 2000  # since a longer run is no cheaper, and has more wrong guesses


class ChangeRun:
    """The catalog gains a new row at once, and keeps the old ones until `finish`."""

    def __init__(
        self,
        catalog: Catalog,
        judgements: Judgements,
        resolver: Resolver,
        reporter: Reporter,
        holder: Holder,
    ) -> None:
        self._catalog, self._judgements, self._resolver = catalog, judgements, resolver
        self._reporter, self._holder = reporter, holder
        self.steps: list[RowStep] = []
        self._whys: list[Attribution] = []
        self._deleted: dict[RecordKey, None] = {}
        self._is_full = False

    def has_room_for(self, entry: Entry) -> bool:
        if self._is_full or not isinstance(entry, Put | Delete):
            return False
        key = entry.record.key if isinstance(entry, Put) else entry.key
        if isinstance(entry, Put) and key in self._deleted:
            return False
        # `Holder.uphold` finds these records by their keys, in the middle of the run.
        return not (self._judgements.parted and self._judgements.is_parted(key))

    def put(self, entry: Put, stored: Record | None, active: Generation) -> None:
        """`stored` is the version that it replaces."""
        record = entry.record
        if stored is None:
            step = RowStep(ARRIVAL, (), self._catalog.append(record, entry.at))
            return self._add(step, self._reporter.arrival_of(step.new), active)
        # Under `same_if`, a record's links depend on its place among the value's holders.
        may_renew = active.is_usable and not active.rules.same_if
        is_renewal = may_renew and active.rule_index.reader.reads_alike(stored, record)
        gone = (self._catalog.row_by_key[record.key],)
        step = RowStep(
            RENEWAL if is_renewal else REMOVAL, gone, self._catalog.append(record, entry.at)
        )
        self._add(step, Attribution("update", float(entry.at), record=record.key), active)

    def delete(self, keys: Iterable[RecordKey], at: float, active: Generation) -> None:
        """In one step. Only the first of a run may have several records."""
        rows = self._catalog.row_by_key
        if known := {key: None for key in keys if key in rows and key not in self._deleted}:
            self._deleted |= known
            step = RowStep(REMOVAL, sorted(map(rows.__getitem__, known)))
            self._add(step, Attribution("delete", float(at)), active)

    def finish(self, active: Generation, pending: Rematching | None) -> None:
        steps, resolver, rules = self.steps, self._resolver, active.rule_index
        gone = np.array([row for step in steps for row in step.gone], np.int64)
        new = np.arange(active.next_row, self._catalog.row_count)
        for key in self._deleted:
            self._judgements.forget(key)
        neighbours = self._likely_neighbours(gone[gone < active.next_row])
        of_pair, scored = active.change(_visits(steps, neighbours, spares_renewals=True))
        resolver.revise_rules(*rules.remove(gone, active.next_row - len(new)))
        active.describe(resolver, new)
        counts = np.bincount(of_pair, minlength=len(steps))
        for change, _, ruled in rules.arrivals(new, NO_PAIRS):
            resolver.revise_rules(*change)
            scored = np.concatenate([scored, ruled])
            counts[-1] += len(ruled)
        self._follow(Plan.of(steps, neighbours, scored, counts), neighbours, active)
        if pending is not None:
            pending.remove(_visits(steps, neighbours, spares_renewals=False))
        self._reporter.report_steps(active, steps, self._whys)
        for key in self._deleted:
            self._judgements.forget(key)  # again, as an earlier step may have put a hold on it
            self._reporter.history.erase(key)
        self._catalog.remove(gone)
        self.steps, self._whys, self._deleted, self._is_full = [], [], {}, False

    def _add(self, step: RowStep, why: Attribution, active: Generation) -> None:
        self.steps.append(step)
        self._whys.append(why)
        # The rule index can be asked only about the present, so it takes one step at a time.
        self._is_full = len(self.steps) >= _MAX_STEPS or bool(active.rules.same_if)

    def _likely_neighbours(self, rows: Array) -> list[list[int]]:
        """By step: the neighbours that its records have now, in the rows that they will have."""
        nearby = defaultdict(list)
        owners, partners = self._resolver.neighbours_of_each(rows)
        for row, partner in zip(owners.tolist(), partners.tolist(), strict=True):
            nearby[row].append(partner)
        present: dict[int, int] = {}  # by new row, the row that its record has now
        coming: dict[int, int] = {}  # the reverse, as far as the steps have got
        found = []
        for _, gone, new in self.steps:
            near: list[int] = []
            for row in gone:
                present[new] = row = present.get(row, row)
                coming[row] = new
                near += nearby.get(row, ())
            found.append(
                sorted({coming.get(row, row) for row in near} - {NO_ROW}) if near else near
            )
        return found

    def _follow(self, plan: Plan, neighbours: list[list[int]], active: Generation) -> None:
        """Take every step, and put right the `neighbours` that were guessed wrong."""
        resolver, matcher = self._resolver, active.matcher
        score, uphold = matcher.score, self._holder.uphold if self._judgements.parted else None
        at = 0
        while (at := resolver.follow(plan, score, at, uphold=uphold)) < len(self.steps):
            step, scored = self.steps[at], plan.pairs_of(at)
            near = resolver.neighbours(np.array(step.gone))
            if step.kind == REMOVAL:
                if near.tolist() != neighbours[at]:
                    own = scored[scored["row"] == step.new]
                    scored = np.concatenate([matcher.probe_during(at, near), own])
                bridges = score(*resolver.bridges(near))
                scored = np.concatenate([scored, _best(bridges) if step.gone[1:] else bridges])
            neighbours[at] = near.tolist()
            alone = Plan.of([step], [()], scored, [len(scored)], at)
            resolver.follow(alone, score, is_checked=True, uphold=uphold)
            at += 1
        matcher.end_change()


def _best(bridges: Array) -> Array:
    """Each row's best. When many records go at once, all their neighbours meet the same few.

    A slip in one of those would otherwise cost the entity every record with a slip in that field.
    """
    bridges = bridges[np.lexsort((bridges["partner"], -bridges["score"], bridges["row"]))]
    return bridges[np.unique(bridges["row"], return_index=True)[1]]


def _visits(
    steps: Sequence[RowStep], neighbours: Sequence[Sequence[int]], *, spares_renewals: bool
) -> Array:
    """A renewal needs no probe, except for a next model, which may compare other columns."""
    visits = []
    for number, ((kind, gone, new), near) in enumerate(zip(steps, neighbours, strict=True)):
        probes = kind != RENEWAL or not spares_renewals
        for row in gone:
            visits.append((number, REMOVE, row))
        for row in near if probes else ():
            visits.append((number, PROBE, row))
        if new != NO_ROW:
            visits.append((number, FILE | PROBE if probes else FILE, new))
    return np.array(visits, VISIT)
