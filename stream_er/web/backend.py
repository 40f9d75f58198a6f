"""What the app needs of whatever holds the store, and a cache for its costly queries."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, Literal, TypeVar

import msgspec

from stream_er.engine import View
from stream_er.engine.log import Decision, Judge
from stream_er.records import Record, RecordKey
from stream_er.settings import Settings
from stream_er.web.activity import Activity
from stream_er.web.alert_queue import AlertQueue

T = TypeVar("T")


class Training(msgspec.Struct, frozen=True):
    running: bool = False
    note: str = ""  # what came of the last request
    started_at: float | None = None  # while it runs, in seconds since the epoch
    last_seconds: float | None = None  # how long the training before took


class Backend(ABC):
    """A write is durable when it returns. It gives whether reads see it yet."""

    mode: Literal["local", "kafka"]

    def __init__(self, settings: Settings, alert_queue: AlertQueue) -> None:
        self.settings, self.alert_queue = settings, alert_queue
        self.activity = Activity()
        self.training = Training()

    @abstractmethod
    async def read(self, query: Callable[[View], T]) -> T:
        """Run a query on the engine's thread, over committed state."""

    @abstractmethod
    async def put(self, records: Sequence[Record]) -> bool: ...

    @abstractmethod
    async def delete(self, key: RecordKey) -> bool: ...

    @abstractmethod
    async def submit(self, entry: Judge | Decision) -> str | None:
        """Gives a receipt if reads do not see it yet. Raises if the engine refuses it."""

    @abstractmethod
    async def is_applied(self, receipt: str) -> bool:
        """Raises if the engine refused it."""

    @abstractmethod
    async def use(self, bundle: bytes, *, pin: bool) -> bool:
        """Switch to this model. With `pin`, stop adapting unasked."""

    @abstractmethod
    async def drop_candidate(self) -> bool: ...

    @abstractmethod
    async def retrain(self) -> None:
        """Lift any pin, and have a model trained in the background."""

    @abstractmethod
    async def forget_alerts(self, event_ids: Sequence[int]) -> None:
        """Take them out of the webhook's queue. A crash may bring them back."""

    @abstractmethod
    async def lag(self) -> int:
        """The writes that are accepted but not applied. Raises if none could be accepted now."""


_REST = 20  # after a query, this many times its cost passes before the next
_NEGLIGIBLE_SECONDS = 0.005


class CachedQuery(Generic[T]):
    """A query whose last answer is reused for a time in proportion to what it cost."""

    def __init__(self, backend: Backend, query: Callable[[View], T]) -> None:
        self._backend, self._query = backend, query
        self._answer: T
        self._good_until = 0.0
        self._asking = asyncio.Lock()

    async def get(self) -> T:
        async with self._asking:
            if time.monotonic() >= self._good_until:
                await self._backend.read(self._refresh)
            return self._answer

    def expire(self) -> None:
        self._good_until = 0.0

    def _refresh(self, view: View) -> None:
        # The thread's own time: waiting for a core says nothing of the store's size.
        started = time.thread_time()
        self._answer = self._query(view)
        cost = time.thread_time() - started
        self._good_until = time.monotonic() + _REST * max(0.0, cost - _NEGLIGIBLE_SECONDS)
