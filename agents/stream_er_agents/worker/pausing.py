"""Holds a partition back until the schemas of its messages are here. The others go on."""

import asyncio
import logging
from collections.abc import Sequence

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_er import metrics
from stream_er_agents.errors import RegistryError
from stream_er_agents.messages.wire import Received
from stream_er_agents.sources.decoders import Decoders

logger = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 0.25
_LAST_RETRY_SECONDS = 10


class SchemaGate:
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
