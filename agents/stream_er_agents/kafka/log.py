"""The log topic: one partition, whose order is the order in which the engine applies changes.

Entries travel in frames (see `messages.frames`), and a large frame in several chunks.
"""

import asyncio
import logging
import uuid
from collections import deque
from collections.abc import AsyncGenerator, Sequence
from math import inf
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, TopicPartition

from stream_er.engine.log import Entry
from stream_er.errors import InputError
from stream_er_agents.errors import NewerVersionError, SupersededError
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.messages import chunks
from stream_er_agents.messages.frames import Frame, Span, encode_frame

logger = logging.getLogger(__name__)


# Intake runs at most this far ahead, which bounds the wait of a label or a rematch step.
_MAX_UNAPPLIED_BYTES = 4 << 20
_BATCH_BYTES = 2 << 20
_IDLE_MS = 250


class LogBatch(NamedTuple):
    frames: list[bytes]
    end: int  # the offset after them


class Log:
    """Appends frames, reads them back in batches, and checks that none of its own went missing."""

    def __init__(self, cluster: Cluster, sender: AIOKafkaProducer, term: int) -> None:
        self.stream = cluster.stream(cluster.topics.log)
        self.writer, self.term = uuid.uuid4().hex, term
        self._cluster = cluster
        self._sender = sender
        self._end = 0  # after the last frame that this worker wrote
        self._unapplied: deque[tuple[int, int]] = deque()  # each frame's end and size
        self._whole: deque[int] = deque()  # the ends of frames that were read, by any writer
        self._progress = asyncio.Event()
        self._appending = asyncio.Lock()  # a frame's chunks must be consecutive

    async def append_spans(self, spans: list[Span]) -> None:
        while sum(size for _, size in self._unapplied) > _MAX_UNAPPLIED_BYTES:
            self._progress.clear()
            await self._progress.wait()
        await self._append(Frame(self.writer, spans=spans, term=self.term))

    async def append_controls(self, entries: Sequence[Entry]) -> int:
        """Never waits for room, as its caller is the resolver that makes the room."""
        return await self._append(Frame(self.writer, controls=list(entries), term=self.term))

    def mark_applied(self, end: int) -> None:
        while self._unapplied and self._unapplied[0][0] <= end:
            written, _ = self._unapplied.popleft()
            while self._whole and self._whole[0] < written:
                self._whole.popleft()
            if not self._whole or self._whole[0] != written:
                # A stale worker's frame can land between the chunks of ours.
                raise SupersededError("a frame is broken in the log, so the inputs are read again")
        self._progress.set()

    async def batches(self, position: int) -> AsyncGenerator[LogBatch, None]:
        """What follows `position`. While the log is idle, empty batches mark the time."""
        partition = TopicPartition(self.stream.topic, 0)
        assembler = chunks.Assembler("a log frame", _skip_frame, inf)
        async with clients.consumer(self._cluster) as consumer:
            clients.assign(consumer, {partition: position})
            first = (await consumer.beginning_offsets([partition]))[partition]
            last = (await consumer.end_offsets([partition]))[partition]
            if not first <= position <= last:
                # Intake starts from the checkpoint too, so it sends again whatever was there.
                logger.warning("The log lacks offset %d: reading the inputs again", position)
                position = first
            consumer.seek(partition, position)
            consumer.resume(partition)
            while True:
                frames, size = [], 0
                while fetched := await consumer.getmany(timeout_ms=_IDLE_MS):
                    for message in fetched[partition]:
                        position, size = message.offset + 1, size + len(message.value or b"")
                        if frame := assembler.add(message):
                            frames.append(frame)
                            self._whole.append(position)
                    # All that waits shares one transaction, whose cost is mostly fixed.
                    if position >= self._end or size >= _BATCH_BYTES:
                        break
                # A restart must not begin inside a frame, and so pass over it.
                waiting = assembler.first_offset
                yield LogBatch(frames, position if waiting is None else waiting)

    async def _append(self, frame: Frame) -> int:
        payload = encode_frame(frame)
        async with self._appending:
            end = await clients.deliver(self._sender, self.stream.topic, chunks.split(payload))
            self._end = end
            self._unapplied.append((end, len(payload)))
        return end


def _skip_frame(offset: int, error: InputError) -> None:
    if isinstance(error, NewerVersionError):
        raise error
    # A worker died while writing it. Its inputs are past the checkpoint, so they come again.
    logger.warning("Passing over offset %d of the log: %s", offset, error)
