"""The backend of `stream-er serve`: one engine, on one thread."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress

from msgspec.structs import replace

from stream_er import metrics
from stream_er.engine import Driver, View
from stream_er.engine.driver import refusal_among
from stream_er.engine.events import Event
from stream_er.engine.log import Decision, Delete, Entry, Judge, Propose, Put, Rematch, Switch
from stream_er.engine.table_keeper import keep_tables
from stream_er.errors import ContradictionError, StoreError, StreamErError, UnknownRecordError
from stream_er.records import Record, RecordKey, Rules
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.storage.copies import remove_stale_copies
from stream_er.storage.owner import announcing
from stream_er.storage.state import read_header
from stream_er.training.schedule import is_round_over
from stream_er.web import jobs
from stream_er.web.alert_queue import AlertQueue
from stream_er.web.backend import Backend, T, Training
from stream_er.web.guards import log_failure
from stream_er.web.server import serving

_REMATCH_STEP = 500  # a request waits for at most one step
_CHECK_SECONDS, _ANSWER_CHECK_SECONDS = 30, 0.5


class LocalBackend(Backend):
    mode = "local"

    def __init__(self, store: Store, settings: Settings, thread: Executor) -> None:
        dropped = header.dropped if (header := read_header(store)) else frozenset()
        names = replace(settings.input, drop=dropped.union(settings.input.drop))
        alert_queue = AlertQueue(store, is_used=bool(settings.web.webhook_url))
        super().__init__(replace(settings, input=names), alert_queue)
        self._store, self._thread = store, thread
        self._driver = Driver(store, settings)
        self._lag = 0
        self._new_answers, self._answered_at = 0, 0.0
        self._switched = asyncio.Event()
        self._retrain_asked = asyncio.Event()

    async def start(self) -> None:
        remove_stale_copies(self._store)
        await self._commit_alone(self.alert_queue.stage_cleanup)
        await self._apply(await self._in_thread(self._driver.upgrade))
        if self.settings.rules != Rules():
            await self._apply([Switch(rules=self.settings.rules)])
        is_upgrade = await self.read(lambda view: view.needs_upgrade)
        if is_upgrade and await self._in_thread(self._driver.should_retrain):
            self.training = Training(note=await self._train())
        await self._in_thread(lambda: self._driver.engine.warm_up())
        # An interrupted run may have left records that are in no entity yet.
        await self._rematch()

    async def run(self) -> None:
        """The background work, until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_learning())
            tasks.create_task(keep_tables(self._store, self.settings, self._in_thread))
            for work in (self._keep_matching, self._keep_training, self._keep_checking):
                tasks.create_task(work())

    async def read(self, query: Callable[[View], T]) -> T:
        return await self._in_thread(lambda: query(self._driver.view))

    async def put(self, records: Sequence[Record]) -> bool:
        now = time.time()
        await self._write([Put(record, now) for record in records])
        return True

    async def delete(self, key: RecordKey) -> bool:
        await self._write([Delete(key, time.time())])
        return True

    async def submit(self, entry: Judge | Decision) -> None:
        if refusal := refusal_among(await self._write([entry])):
            raise ContradictionError(refusal)
        self._new_answers += 1
        self._answered_at = time.monotonic()

    async def is_applied(self, receipt: str) -> bool:
        raise UnknownRecordError("this server applies each write at once, and gives no receipts")

    async def use(self, bundle: bytes, *, pin: bool) -> bool:
        self.training = replace(self.training, note="")
        await self._switch(Switch(bundle, pin=pin))
        return True

    async def drop_candidate(self) -> bool:
        self.training = replace(self.training, note="")
        await self._write([Propose()])
        return True

    async def retrain(self) -> None:
        await self._switch(Switch(pin=False))
        self._ask_for_training()

    async def forget_alerts(self, event_ids: Sequence[int]) -> None:
        with suppress(StoreError):  # on a full disk, they are sent again after a restart
            await self._commit_alone(lambda: self.alert_queue.stage_removal(event_ids))

    async def lag(self) -> int:
        return self._lag

    def _ask_for_training(self) -> None:
        if not self.training.running:
            self.training = replace(self.training, running=True, note="", started_at=time.time())
        self._retrain_asked.set()

    async def _keep_matching(self) -> None:
        while await self._switched.wait():
            self._switched.clear()
            await self._rematch()

    async def _keep_training(self) -> None:
        while await self._retrain_asked.wait():
            started, note = time.monotonic(), await self._train()
            self._retrain_asked.clear()
            self.training = Training(note=note, last_seconds=round(time.monotonic() - started, 1))

    async def _keep_learning(self) -> None:
        """A rematch under way ends first, or steady answers could keep any from ending."""
        while True:
            await asyncio.sleep(_ANSWER_CHECK_SECONDS)
            is_over = is_round_over(self._new_answers, time.monotonic() - self._answered_at)
            if not is_over or self.training.running or await self.read(lambda v: v.rematching):
                continue
            self._new_answers = 0
            if await self._in_thread(self._driver.has_answers_to_learn):
                self._ask_for_training()

    async def _keep_checking(self) -> None:
        while True:
            if expiry := await self._in_thread(self._driver.expiry):
                await self._apply(expiry)
            await asyncio.sleep(_CHECK_SECONDS)
            if not self.training.running and await self._in_thread(self._driver.should_retrain):
                self._ask_for_training()

    async def _train(self) -> str:
        """Says what came of it."""
        try:
            proposal = await jobs.train(self._store, self.settings)
        except (StreamErError, OSError) as error:
            log_failure("Training", error)
            await self._in_thread(lambda: self._driver.schedule.note(None))
            return f"Training failed: {error}"
        await self._in_thread(lambda: self._driver.schedule.note(proposal))
        if proposal.is_candidate:
            await self._apply([Propose(proposal.model.to_bytes())])
        if not proposal.promoted:
            return f"Kept the present model: {proposal.reason}."
        if refusal := refusal_among(await self._switch(Switch(proposal.model.to_bytes()))):
            return f"Kept the present model: {refusal}."
        return f"Promoted a new model: {proposal.reason}."

    async def _switch(self, entry: Switch) -> list[Event]:
        events = await self._apply([entry])
        self._switched.set()
        return events

    async def _rematch(self) -> None:
        while await self.read(lambda view: view.rematching):
            await self._apply([Rematch(_REMATCH_STEP, time.time())])

    async def _write(self, entries: Sequence[Entry]) -> list[Event]:
        self._lag += len(entries)
        try:
            return await self._apply(entries)
        finally:
            self._lag -= len(entries)

    async def _apply(self, entries: Sequence[Entry]) -> list[Event]:
        def apply() -> list[Event]:
            with self._driver.rolling_back():
                events = self._driver.stage(entries)
                self.alert_queue.stage(events)
                self._driver.commit()
            metrics.count_batch(entries, events)
            metrics.describe_engine(self._driver.view)
            return events

        events = await self._in_thread(apply)
        self.activity.add(events)
        return events

    async def _commit_alone(self, stage: Callable[[], None]) -> None:
        def commit() -> None:
            self._driver.stage([])  # which first forgets whatever a failure has left staged
            stage()
            self._driver.commit()

        await self._in_thread(commit)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)


async def serve_store(store: Store, settings: Settings, on_ready: Callable[[str], None]) -> None:
    """Serve until cancelled. `on_ready` is told the URL."""
    with ThreadPoolExecutor(1, "engine") as thread:
        backend = LocalBackend(store, settings, thread)
        await backend.start()
        async with serving(backend) as url:
            try:
                with announcing(store.directory, url):
                    on_ready(url)
                    await backend.run()
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
