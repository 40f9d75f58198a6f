"""The engine: applies log entries to a store, and returns the events that they cause."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import numpy as np
from msgspec import structs

from stream_er.engine.changing import ChangeRun
from stream_er.engine.decisions import Decisions
from stream_er.engine.events import Event
from stream_er.engine.generation import BATCH, Generation, Rematching
from stream_er.engine.holding import Holder
from stream_er.engine.log import (
    Decision,
    Delete,
    DeleteMany,
    Entry,
    Expire,
    Join,
    Judge,
    Load,
    Propose,
    Put,
    Rematch,
    Split,
    Switch,
    Undo,
)
from stream_er.engine.lookahead import changes_of, is_predictable
from stream_er.engine.reporting import Reporter
from stream_er.engine.saved import SavedTables, write_tables
from stream_er.engine.sharding import Shards
from stream_er.entities.resolver import MAX_UNIQUE_SOURCES, Resolver
from stream_er.errors import (
    ContradictionError,
    InputError,
    ModelError,
    StoreError,
    UnknownRecordError,
)
from stream_er.matching import Model
from stream_er.matching.kept import KeptModel, first_model
from stream_er.matching.matcher import Pipeline
from stream_er.matching.rules import rules_problem
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.records.causes import Attribution
from stream_er.settings import Settings
from stream_er.storage import Store, state
from stream_er.storage.catalog import Catalog
from stream_er.storage.judgements import Judgements
from stream_er.storage.store import CATCHING_UP_KEY

_STORING = (Put, Load)
_TOLERATED_GAPS = 50_000
_SAVED_GAPS = 0.25  # for each record, from which the tables are made anew before they are saved
KEPT_MODELS = 10  # for rolling back


class Engine:
    """`apply` stages its writes in the store, and the caller commits them.

    If anything fails before that commit, memory is ahead of the disk: drop the engine.
    `Driver` does that. With `shards`, the tables are theirs. The store is the same either way.
    It starts from the saved tables, if any fit, it `uses_saved` and it has no shards.
    """

    resolver: Resolver
    decisions: Decisions
    pinned: bool
    candidate: str | None
    dropped: frozenset[str]
    pipeline: Pipeline | None = None  # matches new and rematched records, if there are no shards
    _pending: Rematching | None
    _reporter: Reporter
    _holder: Holder
    _run: ChangeRun

    def __init__(
        self,
        store: Store,
        settings: Settings,
        shards: Shards | None = None,
        *,
        uses_saved: bool = True,
    ) -> None:
        self.store, self._shards = store, shards
        if store.get(CATCHING_UP_KEY) is not None:
            raise StoreError(
                f"the store {store.directory} is part of a copy from Kafka: "
                "start its worker or retrainer, which finishes it"
            )
        header = state.read_header(store)
        if header is None:
            model = first_model(settings)
            state.write_bundle(store, model.version, model.to_bytes())
            active = state.GenerationState(model.version, Rules())
            header = state.StoreHeader(active, versions=[model.version])
        self._uses_saved = uses_saved and shards is None
        self._restore(header, self._sound_tables(header))

    def __len__(self) -> int:
        return len(self.catalog)

    @property
    def model(self) -> KeptModel:
        return self.active.model

    @property
    def rules(self) -> Rules:
        return self.active.rules

    @property
    def next_model(self) -> KeptModel:
        return self._newest.model

    @property
    def next_rules(self) -> Rules:
        return self._newest.rules

    @property
    def rematching(self) -> bool:
        """Whether `Rematch` entries have work to do."""
        return self._newest.is_usable and (self._pending is not None or self.active.is_behind)

    @property
    def waiting(self) -> int:
        return len(self.catalog.live_rows(self._newest.next_row))

    def warm_up(self) -> None:
        """Load the kernels and fill the tables now, so that no record waits for that."""
        load_kernels()
        _ = self.catalog.row_by_key
        for generation in (self.active, self._newest):
            if generation.is_usable:
                generation.matcher.search([])

    def reopen(self) -> None:
        """Start again from the latest saved tables. Only once all is committed."""
        self._restore(header := self._header(), self._sound_tables(header))

    def save_tables(self, file: BinaryIO, *, with_matcher: bool) -> None:
        """Only once all that it has applied is committed."""
        if self._gap_count > len(self) * _SAVED_GAPS:
            self._restore(self._header())
        arrays = self.catalog.to_save() | self.active.to_save(with_matcher=with_matcher)
        arrays |= self.resolver.to_save(self.active.next_row, self.catalog.gaps)
        write_tables(file, self.store, self._header(), arrays)

    def apply(self, entries: Iterable[Entry], *, is_heard: bool = True) -> list[Event]:
        """If nobody hears them, the events of matching are numbered but not made."""
        if self._has_many_gaps and not self.store.staged:
            self.reopen()
            if self._has_many_gaps:
                self._restore(self._header())
        self._reporter.is_heard = is_heard
        entries = self._unapplied(entries)
        for alike in [entries] if self._shards is None else self._sent_ahead(entries):
            self._apply_together(alike)
        state.write_header(self.store, self._header())
        return self._reporter.take_events()

    def _apply_together(self, entries: Iterable[Entry]) -> None:
        """New records and changes wait to be matched together, until something else comes up."""
        run, arrived = self._run, False
        for entry in entries:
            if run.steps and not run.has_room_for(entry):
                run.finish(self.active, self._pending)
            stored = None
            if isinstance(entry, _STORING):
                row = self.catalog.row_by_key.get(entry.record.key)
                if row is None and not run.steps:
                    if arrived and isinstance(entry, Load):
                        self._catch_up()
                    self.catalog.append(entry.record, entry.at)
                    arrived = isinstance(entry, Put)
                    continue
                if isinstance(entry, Load):
                    entry = Put(entry.record.unpack(), entry.at)
                stored = None if row is None else self.catalog.record(row)
                if stored is not None and stored.values == entry.record.values:
                    continue
            if not run.steps and (arrived or not isinstance(entry, Switch | Propose | Rematch)):
                self._catch_up()
            arrived = False
            if isinstance(entry, Put):
                run.put(entry, stored, self.active)
            else:
                self._apply_other(entry)
        if run.steps:
            run.finish(self.active, self._pending)
        if arrived:
            self._catch_up()

    def _unapplied(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            if entry.origin is not None:
                stream, offset = entry.origin
                if offset <= self._positions.get(stream, -1):
                    continue
                self._positions[stream] = offset
            yield entry

    def _sent_ahead(self, entries: Iterable[Entry]) -> Iterator[list[Entry]]:
        """The entries in groups. The shards hear of each group as the engine comes to it."""
        for predictable, alike in groupby(entries, is_predictable):
            run = list(alike)
            if predictable and not self.active.is_behind:
                changes = list(changes_of(run, self.catalog))
                self.active.send_ahead(changes)
                if self._pending is not None:
                    self._pending.send_ahead(changes)
            yield run

    def _apply_other(self, entry: Entry) -> None:
        match entry:
            case Delete():
                self._run.delete([entry.key], entry.at, self.active)
            case DeleteMany():
                self._run.delete(entry.keys, entry.at, self.active)
            case Expire():
                rows = np.flatnonzero(self.catalog.times < entry.before).tolist()
                self._run.delete(map(self.catalog.keys.__getitem__, rows), entry.at, self.active)
            case Judge() | Split() | Join() | Undo():
                self._decide(entry)
            case Switch():
                self._switch(entry)
            case Propose():
                self._propose(entry)
            case Rematch() if not self._newest.is_usable:
                pass  # the old scores stay until a `Switch` brings a model
            case Rematch() if self._pending is not None:
                self._pending.advance(entry.count, self.pipeline)
                if not self._pending.generation.is_behind:
                    self._promote(self._pending, entry.at)
            case Rematch():
                self._catch_up(entry.count)

    def _catch_up(self, count: int = 2**62) -> None:
        while count > 0 and self.active.is_behind:
            rows, scored = self.active.advance(min(count, BATCH), self.pipeline)
            self.active.describe(self.resolver, rows)
            for change, run, pairs in self.active.rule_index.arrivals(rows, scored):
                if len(change.released):
                    self.resolver.revise_rules(*change)
                    self.resolver.recluster()
                    self._report(self._reporter.arrival_of(run[0]))
                self.resolver.admit(run, pairs, self.active.matcher.score)
                self._report(Attribution("new_record"))
            count -= BATCH

    def _decide(self, entry: Judge | Decision) -> None:
        try:
            self.decisions.check(entry)
        except (InputError, UnknownRecordError, ContradictionError) as error:
            return self._reporter.refuse(str(error), entry.origin)
        self.decisions.apply(entry, self._report)

    def _report(self, why: Attribution) -> None:
        self._reporter.report(self.active, why)

    def _switch(self, entry: Switch) -> None:
        if entry.is_fallback and self._newest.is_usable:
            return
        rules = entry.rules or self.next_rules
        if problem := state.malformation(rules, Rules) or rules_problem(rules):
            return self._reporter.refuse(problem, entry.origin)
        rules = structs.replace(rules, unique_sources=frozenset(rules.unique_sources))
        if len(rules.unique_sources) > MAX_UNIQUE_SOURCES:
            reason = f"at most {MAX_UNIQUE_SOURCES} sources can be unique"
            return self._reporter.refuse(reason, entry.origin)
        try:
            model = self.next_model if entry.bundle is None else Model.from_bytes(entry.bundle)
        except ModelError as error:
            return self._reporter.refuse(str(error), entry.origin)
        # A pin on a model that cannot be used passes to whichever replaces it.
        is_held = self.pinned and self.active.is_usable and not entry.is_fallback
        if is_held and entry.pin is None and model.version != self.next_model.version:
            reason = f"the model {model.version} came while {self.next_model.version} is pinned"
            return self._reporter.refuse(reason, entry.origin)
        self.pinned = self.pinned if entry.pin is None else entry.pin
        self.dropped = self.dropped if entry.dropped is None else entry.dropped
        if model.version != self.next_model.version:
            self._drop_candidate()
        if self._newest.has(model, rules):
            return
        if self._pending is not None:
            self._pending.discard()
            self._pending = None
        if not self.active.has(model, rules):
            self._keep_model(model)
            generation = Generation(model, rules, self.catalog, self._shards)
            self._pending = Rematching(generation, self.store, self.catalog, parts=0)
            if not len(self):
                self._promote(self._pending)

    def _propose(self, entry: Propose) -> None:
        if entry.bundle is None:
            return self._drop_candidate()
        try:
            version = Model.from_bytes(entry.bundle).version
        except ModelError as error:
            return self._reporter.refuse(str(error), entry.origin)
        if version not in (self.next_model.version, self.candidate):
            self._drop_candidate()
            state.write_bundle(self.store, version, entry.bundle)
            self.candidate = version

    def _drop_candidate(self) -> None:
        if self.candidate and self.candidate not in self.versions:
            state.delete_bundle(self.store, self.candidate)
        self.candidate = None

    def _promote(self, rematched: Rematching, at: float = 0.0) -> None:
        """Change every score at once, so that no entity splits only to merge again."""
        has_new_rules = rematched.generation.rules != self.rules
        self.active, self._pending = rematched.generation, None
        rows = self.catalog.live_rows()
        self.resolver.adopt(self.rules)
        self.active.describe(self.resolver, rows)
        pairs = np.concatenate([rematched.take_pairs(), self.active.rule_index.all_pairs(rows)])
        self.resolver.replace_scores(
            rows, pairs, self.active.rival_weights, self.active.matcher.score
        )
        self._holder.uphold()
        self.resolver.recluster()
        self._reporter.announce_model(self.model.version)
        self._report(Attribution("rematch", float(at), "rules" if has_new_rules else "model"))

    def _keep_model(self, model: KeptModel) -> None:
        if state.read_bundle(self.store, model.version) != model.to_bytes():
            state.write_bundle(self.store, model.version, model.to_bytes())
        if model.version not in self.versions:
            self.versions.append(model.version)
        if len(self.versions) > KEPT_MODELS:
            oldest = next(version for version in self.versions if version != self.model.version)
            state.delete_bundle(self.store, oldest)
            self.versions.remove(oldest)

    @property
    def _newest(self) -> Generation:
        return self.active if self._pending is None else self._pending.generation

    @property
    def _gap_count(self) -> int:
        return self.catalog.row_count - len(self)

    @property
    def _has_many_gaps(self) -> bool:
        return self._gap_count > max(len(self), _TOLERATED_GAPS)

    def _sound_tables(self, header: state.StoreHeader) -> SavedTables | None:
        saved = SavedTables.of(self.store, header) if self._uses_saved else None
        return saved if saved and saved.is_sound("catalog", "graph", "rules") else None

    def _header(self) -> state.StoreHeader:
        pending = self._pending
        return state.StoreHeader(
            active=self.active.state,
            pending=pending.generation.state if pending else None,
            rematched_parts=pending.parts if pending else 0,
            versions=self.versions,
            pinned=self.pinned,
            record_count=len(self),
            next_serial=self.catalog.next_serial,
            last_entity=self.resolver.last_entity,
            last_event=self._reporter.last_event,
            last_judgement=self.judgements.last_number,
            debt=self.resolver.debt,
            positions=self._positions,
            candidate=self.candidate,
            dropped=self.dropped,
        )

    def _restore(self, header: state.StoreHeader, saved: SavedTables | None = None) -> None:
        store = self.store
        start = (saved.file, saved.deleted) if saved else ()
        self.catalog = Catalog(store, header.next_serial, *start)
        self.judgements = Judgements(store, header.last_judgement)
        self.active = Generation.restore(header.active, store, self.catalog, self._shards)
        self._pending = None
        if header.pending is not None:
            generation = Generation.restore(header.pending, store, self.catalog, self._shards)
            self._pending = Rematching(generation, store, self.catalog, header.rematched_parts)
        self._positions = header.positions
        self.versions, self.pinned = header.versions, header.pinned
        self.candidate, self.dropped = header.candidate, header.dropped
        self.resolver = Resolver(self.active.rival_weights, header.last_entity, header.debt)
        self.resolver.adopt(self.rules)
        self.active.restore_pairs(store, self.resolver, saved)
        self._reporter = Reporter(store, self.catalog, self.resolver, header.last_event)
        parts = self.catalog, self.judgements, self.resolver
        self._holder = Holder(*parts)
        self.decisions = Decisions(store, *parts, self._reporter, self._holder)
        self._run = ChangeRun(*parts, self._reporter, self._holder)


@cache
def load_kernels() -> None:
    """A tiny run through every kind of entry makes numba load or compile each kernel."""
    first, second = RecordKey("a", "1"), RecordKey("b", "1")
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        engine = Engine(store, Settings())
        engine.apply([Put(Record(key, {"name": "example"})) for key in (first, second)])
        engine.apply([Judge(Judgement(first, second, "match")), Split([second])])
        joined = engine.apply([Join(first, second)])[0]
        engine.apply(
            [
                Undo(joined.event_id),
                Put(Record(second, {"name": "examples"})),
                Switch(rules=Rules(link_only=True)),
                Rematch(),
                Delete(first),
            ]
        )
