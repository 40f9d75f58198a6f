"""What the endpoints share for the life of a server."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from functools import partial

from stream_er.errors import StreamErError
from stream_er.web.backend import Backend, CachedQuery
from stream_er.web.review_queue import ReviewQueue
from stream_er.web.views.statistics import store_statistics
from stream_er.web.views.versions import Version, describe_version

INTERVAL_SECONDS = 5
_KEPT = 60


class Throughput:
    """Records stored each second, over the last minutes."""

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
        stored = await self._backend.read(lambda view: view.next_serial)
        now = time.monotonic()
        if self._last:
            self.rates.append(round((stored - self._last[0]) / (now - self._last[1]), 1))
        self._last = stored, now


class Service:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.settings = backend.settings
        self.review_queue = ReviewQueue(backend)
        self.throughput = Throughput(backend)
        self.statistics = CachedQuery(backend, partial(store_statistics, settings=self.settings))
        self._versions: dict[tuple[str, int], Version | None] = {}

    async def versions(self) -> list[Version]:
        """Newest first. Each is worked out again only when the store has doubled."""
        read = self.backend.read
        kept = await read(lambda view: [(v, len(view).bit_length()) for v in view.versions])
        known = {}
        for key in reversed(kept):  # one at a time, so that the stream runs in between
            known[key] = self._versions.get(key) or await read(
                partial(describe_version, version=key[0])
            )
        self._versions = known
        return [version for version in known.values() if version]
