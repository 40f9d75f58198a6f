"""Letters between workers. They go through Kafka, so workers need no way to each other."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from math import inf

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from stream_er.errors import InputError
from stream_er_agents.cluster import Cluster
from stream_er_agents.errors import NewerVersionError
from stream_er_agents.messages import chunks
from stream_er_agents.messages.letters import Letter, decode_letter, encode_letter
from stream_er_agents.worker import clients
from stream_er_agents.worker.tasks import SupersededError

Delivery = tuple[list[str], Letter]  # the reader's addresses that it went to, and the letter


class Outbox:
    def __init__(self, sender: AIOKafkaProducer, topic: str, worker: str) -> None:
        self._sender, self._topic, self._worker = sender, topic, worker
        self._posting = asyncio.Lock()  # one worker's chunks must be consecutive

    async def post(self, addresses: Iterable[str], letter: Letter) -> None:
        headers = [("from", self._worker.encode()), ("to", " ".join(addresses).encode())]
        async with self._posting:
            messages = chunks.split(encode_letter(letter))
            await clients.deliver(self._sender, self._topic, messages, headers)


@asynccontextmanager
async def inbox(
    cluster: Cluster, topic: str, is_mine: Callable[[str], bool]
) -> AsyncIterator[AsyncGenerator[Delivery, None]]:
    """The letters that are posted from now on."""
    async with clients.from_now(cluster, topic) as consumer:
        yield _letters(consumer, TopicPartition(topic, 0), is_mine)


async def _letters(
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
            assembler = partial.pop(sender, None) or chunks.Assembler("a letter", _pass_over, inf)
            if (payload := assembler.add(message)) is None:
                partial[sender] = assembler
            else:
                yield mine, decode_letter(payload)


def _pass_over(offset: int, error: InputError) -> None:
    """Its sender died, or its first chunks came before it was ours. Either way it is sent again."""
    if isinstance(error, NewerVersionError):
        raise error
