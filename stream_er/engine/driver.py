"""Running an engine: committing, the entries that no input sends, and when to retrain.

The library, `stream-er serve` and the Kafka service differ only in where entries come from, and in
where training runs. The driver reads the clock and the settings, and the engine reads neither: what
the driver decides reaches the store as an entry, so a log can be replayed without it.
"""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from stream_er import training
from stream_er.encoding.encoder import MIN_RECORDS
from stream_er.engine.column_checks import unseen_column
from stream_er.engine.engine import Engine
from stream_er.engine.events import Event, RefusalEvent
from stream_er.engine.log import Entry, Expire, Rematch, Switch
from stream_er.engine.saved import drafting, prepare_saving
from stream_er.engine.sharding import Shards
from stream_er.engine.view import View
from stream_er.errors import StoreError
from stream_er.matching import Model
from stream_er.matching.kept import UnusableModel, first_model, read_candidate
from stream_er.matching.matcher import Pipeline
from stream_er.records import Judgement, Rules
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.storage.state import read_header
from stream_er.training.snapshot import Snapshot

logger = logging.getLogger(__name__)

_DAY = 86_400
_EXPIRY_SECONDS = 60  # between two looks for expired records
_CHECK_RECORDS = 20  # between two looks at whether retraining is due
_RETRY_GROWTH = 1.3
# After an upgrade, how long `due_entries` waits for a retrained model before it uses the starter.
SUCCESSOR_SECONDS = 900


def refusal_among(events: Iterable[Event]) -> str | None:
    return next((event.reason for event in events if isinstance(event, RefusalEvent)), None)


class RetrainingSchedule:
    """When to retrain. It needs no engine, so it also serves for a copy of a store."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._declined: Model | None = None
        self._retry_serial = 0

    def is_due(
        self,
        current: Model | None = None,
        judgements: Sequence[Judgement] | None = None,
        *,
        for_labels: bool = True,
    ) -> bool:
        """The arguments are those of `training.is_due`.

        After a model was declined, there must be something to learn that it too had not seen.
        """
        store, settings = self._store, self._settings
        if self._retry_serial and self._next_serial(current) < self._retry_serial:
            return False

        def has_news_for(model: Model | None) -> bool:
            return training.is_due(store, settings, judgements, model, for_labels=for_labels)

        if not has_news_for(current):
            return False
        header = read_header(store)
        declined = self._declined or read_candidate(store, header.candidate if header else None)
        return declined is None or has_news_for(declined)

    def note(self, proposal: training.Proposal | None) -> None:
        """Tell it what came of training: `None` if that failed."""
        self._declined, self._retry_serial = None, 0
        if proposal is None:
            self._retry_serial = int(self._next_serial(None) * _RETRY_GROWTH) + 1
        elif not proposal.promoted:
            self._declined = proposal.model

    def _next_serial(self, current: Model | None) -> int:
        return Snapshot.of(self._store, None, current, self._settings).header.next_serial


class Driver:
    """After any failure it drops its engine, and the next call starts again from the disk."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        shards: Shards | None = None,
        pipeline: Pipeline | None = None,
    ) -> None:
        self.store, self._settings = store, settings
        self._shards, self._pipeline = shards, pipeline
        self.schedule = RetrainingSchedule(store, settings)
        self._loaded: tuple[Engine, View] | None = None
        self._checked: tuple[int, Rules] | None = None  # the serial number and rules at that time
        self._rules_checked = Rules()
        self._next_expiry = 0.0
        self._rematch_from: float | None = None

    @property
    def engine(self) -> Engine:
        return self._load()[0]

    @property
    def view(self) -> View:
        """Between `stage` and `commit`, it shows what is staged. A failure makes it stale."""
        return self._load()[1]

    def apply(self, entries: Iterable[Entry], *, is_heard: bool = True) -> list[Event]:
        """Stage and commit. If nobody hears them, the events of matching are not made."""
        with self.rolling_back():
            events = self.stage(entries, is_heard=is_heard)
            self.commit()
        return events

    def stage(self, entries: Iterable[Entry], *, is_heard: bool = True) -> list[Event]:
        """Leaves the changes in `store.staged`, for a caller that copies them elsewhere first."""
        with self.rolling_back():
            return self.engine.apply(entries, is_heard=is_heard)

    def commit(self) -> None:
        with self.rolling_back():
            self.store.commit()

    def save_tables(self) -> None:
        """If that is due. It holds up the caller, so a service has `keep_tables` do it."""
        if self._loaded is None or self.store.staged or self._shards is not None:
            return
        with_matcher = self.engine.active.has_tables and self.engine.active.is_usable
        try:
            if prepare_saving(self.store, self._settings, with_matcher=with_matcher):
                with drafting(self.store.directory) as file:
                    self.engine.save_tables(file, with_matcher=with_matcher)
        except (OSError, StoreError) as error:
            logger.warning("Could not save the tables, so the next start is slower: %s", error)

    def after_purge(self) -> None:
        """The purge removed the saved tables, but a file stays on the disk while it is mapped."""
        self.save_tables()
        if self._loaded is not None and self.engine.active.saved is not None:
            with self.rolling_back():
                self.engine.reopen()

    def due_entries(self, rematch_step: int) -> list[Entry]:
        """The upkeep of a service. Ask again only once these have been applied."""
        entries: list[Entry] = [*self.upgrade()]
        if self.view.next_rules != self._rules_checked and len(self.view) >= MIN_RECORDS:
            self._rules_checked = self.view.next_rules
            if problem := unseen_column(self.view):
                logger.error("Among the oldest and newest records, %s", problem)
        days, now = self._settings.store.retention_days, time.time()
        if days is not None and now >= self._next_expiry:
            self._next_expiry = now + min(_EXPIRY_SECONDS, days * _DAY / 10)
            entries += self.expiry()
        if self.view.rematching and not self._waits_for_successor(now):
            entries.append(Rematch(rematch_step, now))
        return entries

    def expiry(self) -> list[Expire]:
        """The entry that applies the retention, if any record is that old."""
        if (days := self._settings.store.retention_days) is None:
            return []
        now = time.time()
        before, oldest = now - days * _DAY, self.view.oldest_change
        return [Expire(before, now)] if oldest is not None and oldest < before else []

    def upgrade(self) -> list[Switch]:
        """The entry that replaces a next model that this release cannot use, if there is one.

        Retrain before the rematch, if that is due. The cold starter would split and merge
        entities that its successor then restores, and their ids would be lost.
        """
        view = self.view
        if not isinstance(view.next_model, UnusableModel):
            return []
        logger.warning(
            "Replacing model %s, which this release cannot use. Records, judgements and the ids "
            "of unchanged entities are kept.",
            view.next_model.version,
        )
        model = view.model if isinstance(view.model, Model) else first_model(self._settings)
        return [Switch(model.to_bytes(), is_fallback=True)]

    def has_answers_to_learn(self) -> bool:
        model = self.view.next_model
        return isinstance(model, Model) and self.schedule.is_due(model)

    def should_retrain(self) -> bool:
        """For records, settings and upgrades. Labels wait, so that judging slows nothing else."""
        view, checked = self.view, self._checked
        if not isinstance(view.next_model, Model):
            return False
        is_recent = checked and view.next_serial < checked[0] + _CHECK_RECORDS
        if is_recent and checked and checked[1] == view.next_rules and not view.needs_upgrade:
            return False
        self._checked = view.next_serial, view.next_rules
        return self.schedule.is_due(view.next_model, for_labels=False)

    def _waits_for_successor(self, now: float) -> bool:
        """The model in use is unusable, and the starter would only stand in for a moment."""
        in_use, following = self.view.model, self.view.next_model
        if isinstance(in_use, Model) or following.number > in_use.number:
            return False
        if self._rematch_from is None:
            self._rematch_from = now + SUCCESSOR_SECONDS * self.should_retrain()
        return now < self._rematch_from

    def _load(self) -> tuple[Engine, View]:
        if self._loaded is None:
            self.store.staged.clear()
            engine = Engine(self.store, self._settings, self._shards)
            engine.pipeline = self._pipeline
            self._loaded = engine, View(engine)
        return self._loaded

    @contextmanager
    def rolling_back(self) -> Iterator[None]:
        """Forget what is staged if the block fails or is interrupted."""
        try:
            yield
        except BaseException:
            self._loaded = None
            raise
