"""Records stored each second, over the last minutes."""

import asyncio
import time
from collections import deque
from contextlib import suppress

from stream_er.errors import StreamErError
from stream_er.web.backend import Backend

INTERVAL_SECONDS = 5
_KEPT = 60


class Throughput:
    def __init__(self, backend: Backend) -> None:
        self.rates: deque[float] = deque(maxlen=_KEPT)  # oldest first
        self._backend = backend
        self._last: tuple[int, float] | None = None

    async def run(self) -> None:
        while True:
            with suppress(StreamErError):
                await self.sample()
            await asyncio.sleep(INTERVAL_SECONDS)

    async def sample(self) -> None:
        stored = await self._backend.read(lambda engine: engine.catalog.next_serial)
        now = time.monotonic()
        if self._last:
            self.rates.append(round((stored - self._last[0]) / (now - self._last[1]), 1))
        self._last = stored, now
