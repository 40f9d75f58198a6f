"""The link between the engine's thread and the shards, wherever they are."""

import asyncio
import logging
import queue
from collections.abc import Sequence

from stream_er.engine.sharding.protocol import Reply, Request
from stream_er.web.errors import UnavailableError
from stream_er_agents.worker.hosting import shard_address
from stream_er_agents.worker.mail import Outbox

logger = logging.getLogger(__name__)

_QUIET_SECONDS = 10


class KafkaLink:
    """Neither queue holds more than one batch's worth, since the engine waits for its replies."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._loop = asyncio.get_running_loop()
        self._requests: asyncio.Queue[tuple[Request, Sequence[int]]] = asyncio.Queue()
        self._replies: queue.SimpleQueue[Reply | None] = queue.SimpleQueue()

    def send(self, request: Request, shards: Sequence[int]) -> None:
        self._loop.call_soon_threadsafe(self._requests.put_nowait, (request, shards))

    def receive(self, awaited: Sequence[int]) -> Reply:
        while True:
            try:
                reply = self._replies.get(timeout=_QUIET_SECONDS)
            except queue.Empty:
                logger.warning("Waiting for shards %s", list(awaited))
                continue
            if reply is None:
                self.close()  # for the next caller too
                raise UnavailableError("the worker is stopping")
            return reply

    def deliver(self, reply: Reply) -> None:
        self._replies.put(reply)

    async def post_requests(self) -> None:
        while True:
            request, shards = await self._requests.get()
            await self._outbox.post(map(shard_address, shards), request)

    def close(self) -> None:
        """Release the engine's thread."""
        self._replies.put(None)
