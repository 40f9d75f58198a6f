"""A worker's threads, and how its tasks end together.

The event loop must stay free for Kafka's heartbeats, so all long work runs on a `WorkThread`.
"""

import asyncio
import queue
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, NamedTuple, TypeVar

from stream_er import metrics
from stream_er.errors import UnavailableError

CLOSE_SECONDS = 2  # stopping at any point is safe, so no wait needs to be long

_T = TypeVar("_T")
_Request = TypeVar("_Request")
_Reply = TypeVar("_Reply")


class WorkThread(ThreadPoolExecutor):
    """One thread, so the calls that it is given never overlap."""

    def __init__(self, name: str) -> None:
        super().__init__(1, name)

    async def run(self, work: Callable[..., _T], *arguments: object) -> _T:
        return await asyncio.get_running_loop().run_in_executor(self, work, *arguments)

    async def run_stage(self, stage: str, work: Callable[..., _T], *arguments: object) -> _T:
        """As `run`, and the CPU time counts towards that stage in the metrics."""
        return await self.run(metrics.stage(stage)(work), *arguments)


class Threads(NamedTuple):
    store: WorkThread  # the only one that uses the store and the engine
    embed: WorkThread
    tables: WorkThread  # probes and scores, for the engine or for this worker's shards


class ThreadBridge(Generic[_Request, _Reply]):
    """Lets the engine's thread ask something of the event loop, and wait for the replies.

    Neither queue holds more than one batch's worth, since the engine does wait.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._requests: asyncio.Queue[_Request] = asyncio.Queue()
        self._replies: queue.SimpleQueue[_Reply | None] = queue.SimpleQueue()

    def request(self, request: _Request) -> None:
        """On the thread."""
        self._loop.call_soon_threadsafe(self._requests.put_nowait, request)

    def next_reply(self, timeout: float | None = None) -> _Reply:
        """On the thread. Raises `queue.Empty` at the timeout."""
        if (reply := self._replies.get(timeout=timeout)) is None:
            self.close()  # for the next caller too
            raise UnavailableError("the worker is stopping")
        return reply

    async def next_request(self) -> _Request:
        return await self._requests.get()

    def reply(self, reply: _Reply) -> None:
        self._replies.put(reply)

    def close(self) -> None:
        """Release the thread."""
        self._replies.put(None)


async def until_first_ends(*work: Coroutine[Any, Any, object]) -> None:
    """Run tasks until one ends. Then cancel the others, and raise the error that ended it."""
    tasks = [asyncio.create_task(item) for item in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
            task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        await asyncio.wait(tasks, timeout=2 * CLOSE_SECONDS)
    for task in tasks:
        if task in done:
            task.result()
