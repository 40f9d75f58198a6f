"""Keeps queries that read the whole store from taking much of the engine's time."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic

from stream_er.engine import Engine
from stream_er.web.backend import Backend, T

_REST = 20  # after a query, this many times its cost passes before the next
_NEGLIGIBLE_SECONDS = 0.005


class Rationed(Generic[T]):
    """A query whose last answer is reused for a time in proportion to what it cost."""

    def __init__(self, backend: Backend, query: Callable[[Engine], T]) -> None:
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

    def _refresh(self, engine: Engine) -> None:
        # The thread's own time: waiting for a core says nothing of the store's size.
        started = time.thread_time()
        self._answer = self._query(engine)
        cost = time.thread_time() - started
        self._good_until = time.monotonic() + _REST * max(0.0, cost - _NEGLIGIBLE_SECONDS)
