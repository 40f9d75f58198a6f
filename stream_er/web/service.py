"""What the endpoints share for the life of a server."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from functools import partial

from stream_er.errors import StreamErError, UnavailableError
from stream_er.queries.previews import EntityChanges
from stream_er.web import jobs
from stream_er.web.backend import Backend, CachedQuery
from stream_er.web.indexing import Indexer
from stream_er.web.review_queue import ReviewQueue
from stream_er.web.views.browsing import rank_entities
from stream_er.web.views.setup import describe_setup
from stream_er.web.views.statistics import store_statistics
from stream_er.web.views.versions import Version, describe_candidate, describe_version

INTERVAL_SECONDS = 5
_KEPT = 60
_POLL_SECONDS = 5
_BACKUPS_AT_ONCE = 3  # each opens all of the store's files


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


class Previews:
    """Runs one preview at a time. Its result is given once, as the store moves on."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._jobs: asyncio.Queue[asyncio.Future[EntityChanges]] = asyncio.Queue()
        self._asked: dict[str, asyncio.Future[EntityChanges]] = {}

    async def run(self) -> None:
        while True:
            result = await self._jobs.get()
            try:
                store = await self._backend.read(lambda view: view.snapshot().store)
                result.set_result(await jobs.preview(store, self._backend.settings))
            except (StreamErError, OSError) as error:
                result.set_exception(UnavailableError(f"the preview failed: {error}"))

    async def poll(self, version: str) -> EntityChanges | None:
        if version not in self._asked:
            self._asked = {version: asyncio.get_running_loop().create_future()}
            self._jobs.put_nowait(self._asked[version])
        result = self._asked[version]
        await asyncio.wait([result], timeout=_POLL_SECONDS)
        if not result.done():
            return None
        self._asked.pop(version, None)
        return result.result()


class Service:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.settings = backend.settings
        self.review_queue = ReviewQueue(backend)
        self.throughput = Throughput(backend)
        self.previews = Previews(backend)
        self.indexer = Indexer(backend)
        self.backups = asyncio.Semaphore(_BACKUPS_AT_ONCE)
        self._candidate: Version | None = None
        self.statistics = CachedQuery(backend, partial(store_statistics, settings=self.settings))
        self.ranked_entities = CachedQuery(backend, rank_entities)
        self.setup = CachedQuery(backend, partial(describe_setup, settings=self.settings))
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

    async def candidate(self) -> Version | None:
        version = await self.backend.read(lambda view: view.candidate_version)
        if version != (self._candidate.version if self._candidate else None):
            self._candidate = await self.backend.read(describe_candidate)
        return self._candidate
