"""The backend of `stream-er serve`: one engine, on one thread."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor

from stream_er import metrics, training
from stream_er.engine import Engine
from stream_er.engine.events import Event
from stream_er.engine.log import Delete, Entry, Expire, Judge, Put, Rematch, Switch
from stream_er.errors import StreamErError
from stream_er.records import Judgement, Record, RecordKey, Rules
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.web.backend import Backend, T, Training
from stream_er.web.guards import log_failure
from stream_er.web.local import trainer

_REMATCH_STEP = 500  # a request waits for at most one step
_CHECK_SECONDS = 30
_MAX_PAUSE_SECONDS = 6 * 3600


class LocalBackend(Backend):
    mode = "local"

    def __init__(self, store: Store, settings: Settings, thread: Executor) -> None:
        super().__init__(settings)
        self._store, self._thread = store, thread
        self._engine: Engine | None = None
        self._lag = 0
        self._unchecked = 0  # records since the last look at whether the model should adapt
        self._pause, self._retry_at = _CHECK_SECONDS, 0.0  # after a model was not promoted
        self._switched = asyncio.Event()
        self._retrain_asked = asyncio.Event()

    async def start(self) -> None:
        trainer.remove_copy(self._store)
        await self.read(Engine.warm_up)
        await self.read(metrics.describe_engine)
        if self.settings.rules != Rules():
            await self._apply([Switch(rules=self.settings.rules)])
        # An interrupted run may have left records that are in no entity yet.
        await self._rematch()

    async def run(self) -> None:
        """The background work, until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            for work in (self._keep_matching, self._keep_training, self._keep_checking):
                tasks.create_task(work())

    async def read(self, query: Callable[[Engine], T]) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, lambda: query(self._committed_engine()))

    async def put(self, records: Sequence[Record]) -> bool:
        now = time.time()
        self._unchecked += len(records)
        return await self._write([Put(record, now) for record in records])

    async def delete(self, key: RecordKey) -> bool:
        return await self._write([Delete(key)])

    async def judge(self, judgements: Sequence[Judgement]) -> bool:
        return await self._write(list(map(Judge, judgements)))

    async def pin(self, bundle: bytes) -> bool:
        await self._switch(Switch(bundle, pin=True))
        return True

    async def retrain(self) -> None:
        await self._switch(Switch(pin=False))
        self._ask_for_training()

    async def lag(self) -> int:
        return self._lag

    def _ask_for_training(self) -> None:
        self.training = Training(running=True)
        self._retrain_asked.set()

    async def _keep_matching(self) -> None:
        while await self._switched.wait():
            self._switched.clear()
            await self._rematch()

    async def _keep_training(self) -> None:
        while await self._retrain_asked.wait():
            try:
                note = await self._train()
            except (StreamErError, OSError) as error:
                log_failure("Training", error)
                note = f"Training failed: {error}"
            self._retrain_asked.clear()
            self.training = Training(note=note)

    async def _keep_checking(self) -> None:
        """As in the library, records make the model adapt, and labels wait to be asked."""

        def is_due(engine: Engine) -> bool:
            current = engine.next_model
            return training.is_due(self._store, self.settings, current=current, for_labels=False)

        while True:
            if (days := self.settings.store.retention_days) is not None:
                await self._apply([Expire(time.time() - days * 86_400)])
            await asyncio.sleep(_CHECK_SECONDS)
            if self._unchecked and time.monotonic() >= self._retry_at:
                self._unchecked = 0
                if await self.read(is_due):
                    self._ask_for_training()

    async def _train(self) -> str:
        self._pause = min(2 * self._pause, _MAX_PAUSE_SECONDS)
        self._retry_at = time.monotonic() + self._pause
        outcome = await trainer.train(self._store, self.settings)
        if outcome.bundle is None:
            return f"Kept the present model: {outcome.reason}."
        if await self.read(lambda engine: engine.pinned):
            return "Kept the model that was pinned during training."
        await self._switch(Switch(outcome.bundle))
        self._pause, self._retry_at = _CHECK_SECONDS, 0.0
        return f"Promoted a new model: {outcome.reason}."

    async def _switch(self, entry: Switch) -> None:
        await self._apply([entry])
        self._switched.set()

    async def _rematch(self) -> None:
        while await self.read(lambda engine: engine.rematching):
            await self._apply([Rematch(_REMATCH_STEP)])

    async def _write(self, entries: Sequence[Entry]) -> bool:
        self._lag += len(entries)
        try:
            await self._apply(entries)
        finally:
            self._lag -= len(entries)
        return True

    async def _apply(self, entries: Sequence[Entry]) -> None:
        def commit(engine: Engine) -> list[Event]:
            self._engine = None  # if this fails, the next call starts again from the disk
            events = engine.apply(entries)
            self._store.commit()
            self._engine = engine
            metrics.count_batch(entries, events)
            metrics.describe_engine(engine)
            return events

        self.activity.add(await self.read(commit))

    def _committed_engine(self) -> Engine:
        if self._engine is None:
            self._store.staged.clear()
            engine = Engine(self._store, self.settings)
            engine.apply([])  # a new store gets its header
            self._store.commit()
            self._engine = engine
        return self._engine
