"""A worker's aiokafka consumers and producers, which skip nothing and check every delivery."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any, Self

import aiokafka.client
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import InvalidTransactionTimeout, KafkaError
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from stream_er_agents.concurrency import CLOSE_SECONDS
from stream_er_agents.kafka.cluster import OUTAGE_SECONDS, TRANSACTION_SECONDS, Cluster
from stream_er_agents.messages.chunks import CHUNK_BYTES
from stream_er_agents.messages.wire import KeyValue

# aiokafka has no option for this. Without it, most brokers would make a user's deleted topic
# again, with their defaults, as soon as the reader asked after it.
aiokafka.client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)


def _contains_abort_marker(records: PartitionRecords, batch: Any) -> bool:
    """Compaction may leave a transaction's marker empty (KAFKA-7467), which aiokafka stops at."""
    marker = next(batch, None)
    return marker is not None and bool(ControlRecord.parse(marker.key) == ABORT_MARKER)


PartitionRecords._contains_abort_marker = _contains_abort_marker


class _Consumer(AIOKafkaConsumer):
    async def __aenter__(self) -> Self:
        try:
            await self.start()
        except BaseException:  # such as a stop during the start, which would leave it open
            await self.stop()
            raise
        return self

    async def stop(self) -> None:
        # While the broker is away, aiokafka cancels its own fetch and lets that escape, where it
        # would pass for the caller's cancellation. In a task of its own, it ends only that task.
        await asyncio.wait([asyncio.create_task(super().stop())])
        await self._client.close()


def consumer(cluster: Cluster, wait_ms: int = 50) -> AIOKafkaConsumer:
    """In no group: positions come from the checkpoint, so a restart waits for no rebalance."""
    return _Consumer(
        **cluster.async_options,
        isolation_level="read_committed",
        auto_offset_reset="none",
        enable_auto_commit=False,
        # A fetch that waits on idle partitions holds up the broker's other partitions.
        fetch_max_wait_ms=wait_ms,
    )


@asynccontextmanager
async def from_now(cluster: Cluster, topic: str) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer at the present end of a topic with one partition."""
    partition = TopicPartition(topic, 0)
    async with consumer(cluster, wait_ms=1000) as reader:
        reader.assign([partition])
        await reader.seek_to_end(partition)
        yield reader


def assign(reader: AIOKafkaConsumer, positions: dict[TopicPartition, int]) -> None:
    """Leaves the partitions paused, so that the caller can check the positions first."""
    reader.assign(list(positions))
    reader.pause(*positions)
    for partition, position in positions.items():
        reader.seek(partition, position)


def producer(
    cluster: Cluster, transactional_id: str | None = None, seconds: int = TRANSACTION_SECONDS[0]
) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        **cluster.async_options,
        enable_idempotence=True,
        transactional_id=transactional_id,
        max_batch_size=CHUNK_BYTES,
        request_timeout_ms=OUTAGE_SECONDS * 1000,
        transaction_timeout_ms=seconds * 1000,
    )


async def started(stack: AsyncExitStack, sender: AIOKafkaProducer) -> AIOKafkaProducer:
    async def stop() -> None:
        # With the broker gone, a producer would wait for ever to flush.
        with suppress(TimeoutError, KafkaError):
            await asyncio.wait_for(sender.stop(), CLOSE_SECONDS)

    stack.push_async_callback(stop)
    await sender.start()
    return sender


async def transactional(stack: AsyncExitStack, cluster: Cluster, name: str) -> AIOKafkaProducer:
    """A started producer, with the longest transactions that the brokers allow."""
    for seconds in TRANSACTION_SECONDS[:-1]:
        with suppress(InvalidTransactionTimeout):
            return await started(stack, producer(cluster, name, seconds))
    return await started(stack, producer(cluster, name, TRANSACTION_SECONDS[-1]))


async def deliver(
    sender: AIOKafkaProducer,
    topic: str,
    messages: Sequence[KeyValue],
    headers: Sequence[tuple[str, bytes]] = (),
) -> int:
    """Write to partition 0, wait until all is there, and give the offset after the last message."""
    now = round(time.time() * 1000)
    batch, headers = sender.create_batch(), list(headers)
    for key, value in messages:
        while batch.append(timestamp=now, key=key, value=value, headers=headers) is None:
            # One at a time, so that nothing is written after a batch that failed.
            await (await sender.send_batch(batch, topic, partition=0))
            batch = sender.create_batch()
    written = await (await sender.send_batch(batch, topic, partition=0))
    return int(written.offset + batch.record_count())


async def transact(sender: AIOKafkaProducer, by_topic: dict[str, list[KeyValue]]) -> dict[str, int]:
    """Write all of the messages or none, and give each topic's offset after its last."""
    topics = [topic for topic, messages in by_topic.items() if messages]
    async with sender.transaction():
        # aiokafka would commit after a failed send, so every result is checked first.
        results = await asyncio.gather(
            *(deliver(sender, topic, by_topic[topic]) for topic in topics), return_exceptions=True
        )
        ends = {}
        for topic, result in zip(topics, results, strict=True):
            if isinstance(result, BaseException):
                raise result
            ends[topic] = result
    return ends


async def close_segments(sender: AIOKafkaProducer, topics: Sequence[str]) -> None:
    """Let compaction reach an idle topic's newest messages.

    The broker compacts closed segments only, and closes one only on a write. This write is
    aborted, so no consumer of committed messages sees it.
    """
    await sender.begin_transaction()
    for topic in topics:
        await deliver(sender, topic, [(b"\x01nudge", None)])
    await sender.abort_transaction()
