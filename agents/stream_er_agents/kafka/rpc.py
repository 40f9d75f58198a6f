"""Requests and replies between workers, sent through two topics.

Each message has a header with its addresses: a shard, or the resolver. So matching needs no
network route between workers.
"""

import asyncio
import logging
import queue
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from math import inf

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from stream_er.engine.sharding.protocol import Reply, Request
from stream_er.errors import InputError
from stream_er_agents.concurrency import ThreadBridge
from stream_er_agents.errors import NewerVersionError, SupersededError
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.messages import chunks
from stream_er_agents.messages.rpc import RpcMessage, decode_rpc, encode_rpc

logger = logging.getLogger(__name__)

REPLIES = "resolver"  # the address of the shards' replies, whichever worker runs the resolver
_QUIET_SECONDS = 10

Delivery = tuple[list[str], RpcMessage]  # the reader's addresses that it went to, and its content


class Outbox:
    """Sends one worker's messages to one of the two topics."""

    def __init__(self, sender: AIOKafkaProducer, topic: str, worker: str) -> None:
        self._sender, self._topic, self._worker = sender, topic, worker
        self._posting = asyncio.Lock()  # one worker's chunks must be consecutive

    async def post(self, addresses: Iterable[str], content: RpcMessage) -> None:
        headers = [("from", self._worker.encode()), ("to", " ".join(addresses).encode())]
        async with self._posting:
            messages = chunks.split(encode_rpc(content))
            await clients.deliver(self._sender, self._topic, messages, headers)


@asynccontextmanager
async def inbox(
    cluster: Cluster, topic: str, is_mine: Callable[[str], bool]
) -> AsyncIterator[AsyncGenerator[Delivery, None]]:
    """The messages that are posted from now on."""
    async with clients.from_now(cluster, topic) as consumer:
        yield _calls(consumer, TopicPartition(topic, 0), is_mine)


async def _calls(
    consumer: AIOKafkaConsumer, partition: TopicPartition, is_mine: Callable[[str], bool]
) -> AsyncGenerator[Delivery, None]:
    partial: dict[bytes | None, chunks.Assembler] = {}  # by sender
    while True:
        try:
            message = await consumer.getone()
        except OffsetOutOfRangeError as error:
            raise SupersededError(f"{partition.topic} has dropped unread messages") from error
        headers = dict(message.headers)
        addresses = headers.get("to", b"").decode(errors="replace").split()
        if mine := list(filter(is_mine, addresses)):
            sender = headers.get("from")
            assembler = partial.pop(sender, None) or chunks.Assembler(
                "a worker's message", _pass_over, inf
            )
            if (payload := assembler.add(message)) is None:
                partial[sender] = assembler
            else:
                yield mine, decode_rpc(payload)


def _pass_over(offset: int, error: InputError) -> None:
    """Its sender died, or its first chunks came before it was ours. Either way it is sent again."""
    if isinstance(error, NewerVersionError):
        raise error


class ShardLink:
    """Carries requests from the engine's thread to the shards, and their replies back."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._bridge: ThreadBridge[tuple[Request, Sequence[int]], Reply] = ThreadBridge()
        self.deliver, self.close = self._bridge.reply, self._bridge.close

    def send(self, request: Request, shards: Sequence[int]) -> None:
        self._bridge.request((request, shards))

    def receive(self, awaited: Sequence[int]) -> Reply:
        while True:
            try:
                return self._bridge.next_reply(_QUIET_SECONDS)
            except queue.Empty:
                logger.warning("Waiting for shards %s", list(awaited))

    async def post_requests(self) -> None:
        while True:
            request, shards = await self._bridge.next_request()
            await self._outbox.post(map(shard_address, shards), request)


def shard_address(number: int) -> str:
    return f"shard-{number}"
