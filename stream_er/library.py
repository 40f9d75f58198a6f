"""The library: a store on disk, with no broker."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from io import BytesIO
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

from stream_er import training
from stream_er.engine import Driver, Engine, View
from stream_er.engine.column_checks import check_columns
from stream_er.engine.driver import refusal_among
from stream_er.engine.event_file import EventFile
from stream_er.engine.events import Event
from stream_er.engine.generation import BATCH
from stream_er.engine.ingesting import Added, Ingest, Progress, Spool
from stream_er.engine.key_checks import PositionalIds
from stream_er.engine.log import (
    Decision,
    DeleteMany,
    Entry,
    Join,
    Judge,
    Propose,
    Rematch,
    Split,
    Switch,
    Undo,
)
from stream_er.errors import ContradictionError, InputError, ModelError, StoreError
from stream_er.matching import Model
from stream_er.matching.kept import KeptModel, usable
from stream_er.queries import explaining, lookup, previews, reviews
from stream_er.queries.columns import ColumnReading, read_columns
from stream_er.queries.history import HistoryItem, history
from stream_er.records import Judgement, Label, RecordKey, Rules
from stream_er.records.files import InputFile, input_files, refuse_shared_ids
from stream_er.records.tables import DEFAULT_SOURCE, InputTable, Key, MadeIds, Rows, as_key
from stream_er.search.finding import PAGE, Findings, TextSearch
from stream_er.search.local import Finder
from stream_er.settings import Settings, load_settings
from stream_er.storage import Store, copies


class Deduplicator:
    """Every change is on disk when its method returns. One thread may use it at a time.

    `on_events` gets the events of every change, once they are on disk. They are appended to
    `events_file` as part of the change, which fails if they cannot be.
    """

    def __init__(
        self,
        directory: str | PathLike[str],
        settings: Settings | None = None,
        *,
        create: bool = True,
        on_events: Callable[[list[Event]], None] | None = None,
        events_file: str | PathLike[str] | None = None,
        on_progress: Progress = lambda stage, done, total: None,
    ) -> None:
        self.settings = settings or load_settings(None)
        self._listeners = [on_events] if on_events else []
        self._on_progress = on_progress
        self._store = Store(Path(directory), create=create)
        self._open_driver = Driver(self._store, self.settings)
        self._is_closed, self._is_failing = False, True
        self._active_learner = reviews.ActiveLearner()
        self._positional_ids = PositionalIds()
        self._finder = Finder(self.settings.input, on_progress)
        self._event_file: EventFile | None = None
        try:
            if events_file is not None:
                self._event_file = EventFile(Path(events_file), self._store.directory)
            copies.remove_stale_copies(self._store)
            self._apply([])
        except BaseException:
            self.close()
            raise
        self._is_failing = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._is_failing = kind is not None
        self.close()

    def __len__(self) -> int:
        return len(self.view)

    def close(self) -> None:
        """A large store first saves its tables, if enough has changed."""
        if not self._is_closed:
            self._is_closed = True
            with closing(self._store), closing(self._finder):
                if self._event_file:
                    self._event_file.close()
                if not self._is_failing:  # an error or an interruption should not have to wait
                    self._open_driver.save_tables()

    @property
    def directory(self) -> Path:
        return self._store.directory

    @property
    def view(self) -> View:
        """The store as it stands, which may be part of the way through a rematch."""
        return self._driver.view

    @property
    def engine(self) -> Engine:
        return self._driver.engine

    @property
    def _driver(self) -> Driver:
        if self._is_closed:
            raise StoreError(f"the store {self._store.directory} is closed")
        return self._open_driver

    def add(
        self,
        rows: Any,
        *,
        source: str = DEFAULT_SOURCE,
        rules: Rules | None = None,
        replace: bool | None = None,
    ) -> Added:
        """Add or replace records: dicts, `Record`s or a data frame.

        `source` stands in where a row has none. `rules` replace those that the store has.
        A table is refused if its ids seem to mean other records than the store's. Then
        `replace=True` says that rows replace the stored records with their ids, and `False` that
        an id under another source is another record.
        """
        table = Rows(rows, source, self.view.input_settings(self.settings.input))
        with self._collecting() as events:
            added = self._ingest([table], Spool(BytesIO()), rules, replace)
        added.events = events
        return added

    def add_files(
        self,
        *paths: str | PathLike[str] | InputFile,
        source: str | Sequence[str] | None = None,
        rules: Rules | None = None,
        replace: bool | None = None,
    ) -> Added:
        """As `add`, in bounded memory. The events are not returned.

        `source` is one name for all of the files or one for each, in place of their own.
        """
        files = input_files(paths, self.settings.input, source)
        for file in files:
            file.settings = self.view.input_settings(file.settings)
        refuse_shared_ids(files)
        # The file has no name, so nothing of it outlasts even a crash.
        with TemporaryFile(dir=self._store.directory) as spool:
            return self._ingest(files, Spool(spool), rules, replace)

    def stop_dropping(self) -> None:
        """Forget the columns that earlier additions dropped, but for those in `input.drop`."""
        self._apply([Switch(dropped=self.view.dropped.intersection(self.settings.input.drop))])

    def delete(self, *keys: Key) -> list[Event]:
        """Remove records; unknown keys are passed over. `purge` erases them from the files."""
        return self._apply([DeleteMany(list(map(as_key, keys)), time.time())])

    def purge(self) -> None:
        """Apply the retention, and rewrite the files so that no deleted value is left in them."""
        self._apply(self._driver.expiry())
        self._finder.close()
        self._store.purge()
        self._driver.after_purge()

    def judge(self, left: Key, right: Key, label: Label | None, *, by: str = "") -> list[Event]:
        """Say that two records are a `match` or `distinct`, or undo that with `None`."""
        if label not in ("match", "distinct", None):
            raise InputError(f"a label is 'match', 'distinct' or None, not {label!r}")
        keys = as_key(left), as_key(right)
        for key in keys:
            self.view.row_of(key)
        events = self.judge_all([Judgement(*keys, label, by, time.time())])
        if refusal := refusal_among(events):
            raise ContradictionError(refusal)
        return events

    def judge_all(self, judgements: Iterable[Judgement]) -> list[Event]:
        """One that cannot hold gives a `RefusalEvent`, and the rest still apply."""
        return self._apply(list(map(Judge, judgements)))

    def judgements(self) -> list[Judgement]:
        return sorted(self.view.judgements(), key=lambda item: (item.at, item.left, item.right))

    def split(self, *keys: Key, by: str = "", note: str = "") -> int:
        """Take records out of their entity, to be one of their own. Gives the number to undo."""
        return self._decide(Split(list(map(as_key, keys)), by=by, at=time.time(), note=note))

    def join(self, left: Key | str, right: Key | str, *, by: str = "", note: str = "") -> int:
        """Make two entities one, each named by a record or an id. Gives the number to undo."""
        ours, theirs = (self.matched().keys[self._row_in(name)] for name in (left, right))
        return self._decide(Join(ours, theirs, by=by, at=time.time(), note=note))

    def undo(self, number: int, *, by: str = "", note: str = "") -> None:
        """Take back a split or a join, at any later time."""
        self._decide(Undo(number, by=by, at=time.time(), note=note))

    def _decide(self, entry: Decision) -> int:
        self.matched().check(entry)
        return next((event.event_id for event in self._apply([entry])), 0)

    def history(self, key_or_id: Key | str) -> list[HistoryItem]:
        """An entity's merges, splits and judgements, newest first."""
        return history(self.matched(), self._row_in(key_or_id))

    def train(self) -> training.Proposal:
        """Retrain, and rematch the store if the new model is promoted."""
        self._apply(self._driver.upgrade())
        proposal = self._retrain()
        self._finish_matching()
        return proposal

    def candidate(self) -> Model | None:
        """The trained model that waits for approval. `provenance.objection` says why."""
        return self.view.candidate

    def preview(self) -> previews.EntityChanges:
        """Which entities the candidate would merge or split. It rematches a copy of the store."""
        previews.candidate_of(self.matched())
        try:
            with Store(copies.make_copy(self._store, copies.PREVIEW_COPY), create=False) as copy:
                return previews.preview_on_copy(copy, self.settings)
        finally:
            copies.remove_copy(self._store, copies.PREVIEW_COPY)

    def approve(self) -> None:
        """Rematch the store with the candidate."""
        self._use(previews.candidate_of(self.view), pin=self.view.pinned)

    def reject(self) -> None:
        previews.candidate_of(self.view)
        self._apply([Propose()])

    def models(self) -> list[KeptModel]:
        """The models that the store keeps, oldest first."""
        return [self.view.kept_model(version) for version in self.view.versions]

    def model(self, version: str | int | None = None) -> KeptModel:
        """A kept model by its version or its number. By default, the one in use."""
        if version is None:
            return self.view.next_model
        for kept in reversed(self.view.versions):
            if str(version) in (kept, kept.split("-")[0]):
                return self.view.kept_model(kept)
        raise ModelError(f"the store keeps no model {version}: it has {self.view.versions}")

    def pin(self, model: KeptModel | str | int | None = None) -> None:
        """Use this model or version, by default the present one, and stop adapting unasked."""
        if model is None:
            self._upgrade()
        self._use(usable(model if isinstance(model, KeptModel) else self.model(model)), pin=True)

    def _use(self, model: Model, *, pin: bool) -> None:
        if refusal := refusal_among(self._apply([Switch(model.to_bytes(), pin=pin)])):
            raise ModelError(refusal)
        self._finish_matching()

    def unpin(self) -> None:
        self._apply([Switch(pin=False)])

    def entity(self, key_or_id: Key | str) -> lookup.Entity:
        """The entity of a record, or the one with an id. A retired id leads to its successor."""
        return lookup.entity_at(self.matched(), self._row_in(key_or_id), self.settings.golden)

    def _row_in(self, key_or_id: Key | str) -> int:
        if isinstance(key_or_id, str):
            return lookup.row_in_entity(self.view, key_or_id)
        return self.view.row_of(as_key(key_or_id))

    def entities(self) -> Iterator[lookup.Entity]:
        return lookup.entities(self.matched(), self.settings.golden)

    def assignments(self) -> dict[RecordKey, str]:
        """Every record's entity id."""
        return dict(lookup.assignments(self.matched()))

    def search(self, row: Mapping[str, Any], *, source: str = "search") -> list[lookup.Hit]:
        """The stored records that may be this one, best first. Nothing is inserted."""
        names = self.view.input_settings(self.settings.input)
        return lookup.search(self.scoring(), names.read(row, source, MadeIds.PENDING))

    def find(
        self,
        text: str,
        *,
        within: Mapping[str, str] | None = None,
        offset: int = 0,
        limit: int = PAGE,
    ) -> Findings:
        """A page of the records that have all these words, allowing for typos, with their count.

        `text` may also be an entity's id or `source:id`. If the store has the rule `within`, give
        a value for each of its columns. The first call builds an index.
        """
        return self._finder.find(self.matched(), TextSearch(text, within, offset, limit))

    def explain(self, left: Key, right: Key) -> explaining.Explanation:
        return explaining.explain(self.scoring(), as_key(left), as_key(right))

    def questions(
        self, count: int, skipped: Collection[tuple[Key, Key]] = ()
    ) -> list[reviews.Question]:
        """The unjudged pairs whose answers would help most, other than those `skipped`."""
        pairs = [(as_key(left), as_key(right)) for left, right in skipped]
        return self._active_learner.questions(self.scoring(), count, pairs)

    def has_learned_enough(self) -> bool:
        """Whether more answers have stopped helping."""
        return self._active_learner.has_learned_enough(self.scoring())

    def columns(self) -> list[ColumnReading]:
        """Each column's kind, role and weight, and what it is compared with."""
        return read_columns(self.scoring())

    @contextmanager
    def _collecting(self) -> Iterator[list[Event]]:
        """A list that gains every event meanwhile."""
        events: list[Event] = []
        self._listeners.append(events.extend)
        try:
            yield events
        finally:
            self._listeners.pop()

    def _ingest(
        self, tables: Sequence[InputTable], spool: Spool, rules: Rules | None, replace: bool | None
    ) -> Added:
        training.check_requirements(self.settings)
        if rules is None and self.settings.rules != Rules():
            rules = self.settings.rules
        ingest = Ingest(
            self.engine, tables, spool, self._on_progress, self._positional_ids, replace
        )
        is_change = rules is not None and rules != self.view.next_rules
        check_columns(self.view, tables, rules if is_change else None, self.settings.input.drop)
        if expiry := self._driver.expiry():
            before = len(self)
            self._apply(expiry)
            ingest.added.expired = before - len(self)
        if is_change and (refusal := refusal_among(self._apply([Switch(rules=rules)]))):
            raise InputError(refusal)
        if (dropped := self.view.input_settings(self.settings.input).drop) != self.view.dropped:
            self._apply([Switch(dropped=dropped)])
        self._upgrade()
        for batch in ingest.batches():
            self._apply(batch, quietly=True)
        if self._driver.should_retrain():
            self._retrain()
        self._finish_matching()
        return ingest.added

    def _upgrade(self) -> None:
        """Replace a model that this release cannot use."""
        if self.view.needs_upgrade:
            self._apply(self._driver.upgrade())
            if self._driver.should_retrain():
                self._retrain()
            self._finish_matching()

    def _retrain(self) -> training.Proposal:
        self._on_progress("Training", 0, 1)
        current = usable(self.view.next_model)
        proposal = training.retrain(self._store, self.settings, current=current)
        if proposal.promoted:
            switch = Switch(proposal.model.to_bytes(), pin=self.view.pinned)
            if refusal := refusal_among(self._apply([switch])):
                proposal = training.Proposal(current, False, refusal)
        elif proposal.is_candidate:
            self._apply([Propose(proposal.model.to_bytes())])
        self._driver.schedule.note(proposal)
        self._on_progress("Training", 1, 1)
        return proposal

    def _finish_matching(self) -> None:
        total = self.view.waiting
        while self.view.rematching:
            self._apply([Rematch(BATCH, time.time())], quietly=True)
            self._on_progress("Matching", total - self.view.waiting, total)

    def matched(self) -> View:
        """The view, once every record has an entity. If all have, it needs no usable model."""
        view = self.view
        if view.needs_upgrade and view.live_rows().max(initial=-1) < view.matched_rows:
            return view
        return self.scoring()

    def scoring(self) -> View:
        """The view, after any upgrade, and any matching that an interrupted run left undone."""
        self._upgrade()
        if self.view.rematching:
            self._finish_matching()
        return self.view

    def _apply(self, entries: Sequence[Entry], *, quietly: bool = False) -> list[Event]:
        """A caller that ignores the events says `quietly`, so that none is made for nobody."""
        driver, file = self._driver, self._event_file
        with driver.rolling_back():
            events = driver.stage(entries, is_heard=bool(self._listeners or file) or not quietly)
            with file.appending(events) if file and events else nullcontext():
                driver.commit()
        for listener in self._listeners if events else ():
            listener(events)
        return events
