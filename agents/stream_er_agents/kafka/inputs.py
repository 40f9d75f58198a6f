"""Reads the input topics in whole batches, from the positions of the last commit."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from stream_er import metrics
from stream_er_agents.errors import RegistryError, ServiceError
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.messages.topics import Stream
from stream_er_agents.messages.wire import Received
from stream_er_agents.sources.decoders import Decoders

logger = logging.getLogger(__name__)


_MAX_MESSAGES = 5000
# On a thin stream, a short pause gathers several records into one frame.
_LINGER_SECONDS = 0.005
_MAX_BYTES, _MESSAGES_AT_ONCE = 16 << 20, 100
_LINGER_BELOW = 100


class Fetched(NamedTuple):
    """Consecutive messages of one input partition."""

    stream: Stream
    messages: Sequence[Received]
    end: int  # the next offset to read, which transaction markers move too
    lost: bool = False  # the offsets before `end` were removed before they were read


class Inputs:
    """One reader for the records, labels and models topics, and for the user's own topics."""

    def __init__(self, cluster: Cluster, positions: Mapping[str, int], decoders: Decoders) -> None:
        self.streams: list[Stream] = []  # setting this to others makes the reader start afresh
        self._cluster = cluster
        self._decoders = decoders
        self._positions = dict(positions)

    async def batches(self) -> AsyncGenerator[list[Fetched], None]:
        while True:
            topics = self._cluster.input_topics
            self.streams = await asyncio.to_thread(self._cluster.streams, *topics)
            if not self.streams:
                raise ServiceError("the input topics have been deleted")
            for topic in sorted(set(topics) - {stream.topic for stream in self.streams}):
                logger.warning("Waiting for an input topic to be created", extra={"topic": topic})
            try:
                async with aclosing(self._read(self.streams)) as batches:
                    async for batch in batches:
                        self._positions.update((str(part.stream), part.end) for part in batch)
                        yield batch
            except OffsetOutOfRangeError:
                logger.warning("An input topic was trimmed or made again while it was being read")

    async def _read(self, streams: list[Stream]) -> AsyncGenerator[list[Fetched], None]:
        partitions = {TopicPartition(stream.topic, stream.partition): stream for stream in streams}
        async with AsyncExitStack() as stack:
            consumer = await stack.enter_async_context(clients.consumer(self._cluster))
            gate = SchemaWaiter(consumer, self._decoders)
            stack.callback(gate.close)
            if losses := await self._seek(consumer, partitions):
                yield losses
            while self.streams == streams:
                fetched = await _fetch(consumer)
                batch = []
                for partition, stream in partitions.items():
                    messages = gate.admit(partition, fetched.get(partition, ()))
                    end = await consumer.position(partition)
                    if end > self._positions.get(str(stream), 0):
                        batch.append(Fetched(stream, messages, end))
                if batch:
                    yield batch
                if sum(map(len, fetched.values())) < _LINGER_BELOW:
                    await asyncio.sleep(_LINGER_SECONDS)

    async def _seek(
        self, consumer: AIOKafkaConsumer, partitions: dict[TopicPartition, Stream]
    ) -> list[Fetched]:
        positions = {
            partition: self._positions.get(str(stream), 0)
            for partition, stream in partitions.items()
        }
        clients.assign(consumer, positions)
        firsts = await consumer.beginning_offsets(list(partitions))
        ends = await consumer.end_offsets(list(partitions))
        losses = []
        for partition, stream in partitions.items():
            position = positions[partition]
            if position > ends[partition]:
                raise ServiceError(
                    f"partition {stream.partition} of {stream.topic} ends before offset "
                    f"{position}, which was already read: delete the topic and send its data again"
                )
            if position < firsts[partition]:
                losses.append(Fetched(stream, (), firsts[partition], lost=True))
                consumer.seek(partition, firsts[partition])
        consumer.resume(*partitions)
        return losses


async def _fetch(consumer: AIOKafkaConsumer) -> dict[TopicPartition, list[ConsumerRecord]]:
    """Kafka bounds only compressed bytes, so messages are taken a few at a time, and weighed."""
    fetched: dict[TopicPartition, list[ConsumerRecord]] = {}
    count = size = 0
    while count < _MAX_MESSAGES and size < _MAX_BYTES:
        more = await consumer.getmany(timeout_ms=0 if count else 250, max_records=_MESSAGES_AT_ONCE)
        if not more:
            break
        for partition, messages in more.items():
            fetched.setdefault(partition, []).extend(messages)
            count += len(messages)
            size += sum([message.serialized_value_size for message in messages])
    return fetched


_FIRST_RETRY_SECONDS = 0.25
_LAST_RETRY_SECONDS = 10


class SchemaWaiter:
    """Pauses a partition until the schemas of its messages are fetched. The others go on."""

    def __init__(self, consumer: AIOKafkaConsumer, decoders: Decoders) -> None:
        self._consumer = consumer
        self._decoders = decoders
        self._fetching: dict[TopicPartition, asyncio.Task[None]] = {}
        self._stalled: set[TopicPartition] = set()

    def admit(self, partition: TopicPartition, messages: Sequence[Received]) -> Sequence[Received]:
        """The messages if they can be decoded now. Otherwise none, and they are read again."""
        if partition in self._fetching and self._fetching[partition].done():
            self._fetching.pop(partition).result()
            self._consumer.resume(partition)
        if missing := self._decoders.missing_schemas(partition.topic, messages):
            self._consumer.pause(partition)
            self._consumer.seek(partition, messages[0].offset)
            self._fetching[partition] = asyncio.create_task(self._fetch(partition, missing))
            return ()
        return messages

    def close(self) -> None:
        for task in self._fetching.values():
            task.cancel()

    async def _fetch(self, partition: TopicPartition, numbers: set[int]) -> None:
        wait, place = _FIRST_RETRY_SECONDS, partition._asdict()
        try:
            while error := await asyncio.to_thread(self._try, numbers):
                if partition not in self._stalled:
                    logger.warning("Paused for the Schema Registry: %s", error, extra=place)
                self._stalled.add(partition)
                metrics.INPUT_PAUSED.set(1)
                await asyncio.sleep(wait)
                wait = min(2 * wait, _LAST_RETRY_SECONDS)
            if partition in self._stalled:
                logger.info("Resumed: the Schema Registry answers again", extra=place)
        finally:
            self._stalled.discard(partition)
            metrics.INPUT_PAUSED.set(bool(self._stalled))

    def _try(self, numbers: set[int]) -> RegistryError | None:
        try:
            self._decoders.fetch_schemas(numbers)
        except RegistryError as error:
            return error
        return None
