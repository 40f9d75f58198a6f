"""The API's backend in a worker. Writes go through Kafka, and never straight to the engine."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError, MessageSizeTooLargeError

from stream_er.engine import View
from stream_er.engine.events import Event, RefusalEvent
from stream_er.engine.log import Decision, Judge, Propose, Switch
from stream_er.errors import ContradictionError, InputError, UnavailableError
from stream_er.records import Record, RecordKey
from stream_er.settings import Settings
from stream_er.web.backend import Backend, T, Training
from stream_er_agents.agents.resolve import LogResolver
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.inputs import Inputs
from stream_er_agents.kafka.log import Log
from stream_er_agents.messages import chunks
from stream_er_agents.messages.labels import encode_label
from stream_er_agents.messages.topics import Topics
from stream_er_agents.messages.wire import KeyValue
from stream_er_agents.sources.records import RecordMessages

_ANSWER_SECONDS = 15  # for Kafka, or the engine's turn
_PROBE_SECONDS = 3
_APPLY_SECONDS = 5  # after this, a durable write is reported as not yet applied
_KEPT_REFUSALS = 1000  # for receipts. The dead-letter topic has them all.
_PINNED_NOTE = "The setting model.pinned keeps the retrainer from training."
_RETRAINER_NOTE = (
    "No model is pinned. The retrainer trains at its next check if the labels have changed, "
    "or the records have changed enough."
)


class KafkaBackend(Backend):
    """Reads the engine between two commits, and waits a while for its writes to be applied."""

    mode = "kafka"

    def __init__(
        self,
        settings: Settings,
        sender: AIOKafkaProducer,
        prober: AIOKafkaConsumer,
        inputs: Inputs,
        log: Log,
        resolver: LogResolver,
    ) -> None:
        super().__init__(settings, resolver.alert_queue)
        self._sender, self._prober = sender, prober
        self._inputs, self._log, self._resolver = inputs, log, resolver
        self._topics = Topics.under(settings.kafka.prefix)
        self._encode = RecordMessages(settings).encode
        self._refusals: deque[RefusalEvent] = deque(maxlen=_KEPT_REFUSALS)
        self._commit = asyncio.Event()
        resolver.on_committed = self._on_committed

    async def read(self, query: Callable[[View], T]) -> T:
        async with _within(_ANSWER_SECONDS):
            return await self._resolver.read(query)

    async def put(self, records: Sequence[Record]) -> bool:
        return await self._publish(self._topics.records, list(map(self._encode, records)))

    async def delete(self, key: RecordKey) -> bool:
        return await self._publish(self._topics.records, [(msgspec.json.encode(key), None)])

    async def submit(self, entry: Judge | Decision) -> str | None:
        # One key, so that an undo cannot overtake what it undoes.
        ends = await self._send(self._topics.labels, [(b"console", encode_label(entry))])
        [receipt] = (f"{partition}-{end - 1}" for partition, end in ends.items())
        await self._wait_until(lambda: self._has_reached(self._topics.labels, ends))
        return None if await self.is_applied(receipt) else receipt

    async def is_applied(self, receipt: str) -> bool:
        partition, offset = map(int, receipt.split("-"))
        for refusal in self._refusals:
            if refusal.origin == (self._stream(self._topics.labels, partition), offset):
                raise ContradictionError(refusal.reason)
        return self._has_reached(self._topics.labels, {partition: offset + 1})

    async def use(self, bundle: bytes, *, pin: bool) -> bool:
        self.training = Training()
        applied = await self._control(Switch(bundle, pin=pin))
        # The retrainer takes the topic's last model as the one that a new model must beat.
        async with _within(_ANSWER_SECONDS):
            await asyncio.shield(
                clients.deliver(self._sender, self._topics.models, chunks.split(bundle))
            )
        return applied

    async def drop_candidate(self) -> bool:
        return await self._control(Propose())

    async def retrain(self) -> None:
        await self._control(Switch(pin=False))
        is_fixed = self.settings.model.pinned
        self.training = Training(note=_PINNED_NOTE if is_fixed else _RETRAINER_NOTE)

    async def forget_alerts(self, event_ids: Sequence[int]) -> None:
        self._resolver.forget_alerts(event_ids)

    async def lag(self) -> int:
        names = {TopicPartition(s.topic, s.partition): str(s) for s in self._inputs.streams}
        async with _within(_PROBE_SECONDS):
            ends = await self._prober.end_offsets(list(names))
        committed = self._resolver.committed
        return sum(max(0, end - committed.get(names[at], 0)) for at, end in ends.items())

    async def _publish(self, topic: str, messages: Sequence[KeyValue]) -> bool:
        ends = await self._send(topic, messages)
        return await self._wait_until(lambda: self._has_reached(topic, ends))

    async def _send(self, topic: str, messages: Sequence[KeyValue]) -> dict[int, int]:
        """Gives the offset after the messages, by partition."""
        async with _within(_ANSWER_SECONDS):
            deliveries = [await self._sender.send(topic, value, key) for key, value in messages]
            written = await asyncio.shield(asyncio.gather(*deliveries))
        return {message.partition: message.offset + 1 for message in written}

    def _has_reached(self, topic: str, ends: dict[int, int]) -> bool:
        committed = self._resolver.committed
        return all(committed.get(self._stream(topic, at), 0) >= end for at, end in ends.items())

    def _stream(self, topic: str, partition: int) -> str:
        streams = (s for s in self._inputs.streams if (s.topic, s.partition) == (topic, partition))
        return str(next(streams, ""))

    async def _control(self, entry: Switch | Propose) -> bool:
        """No input topic can say "pin", so it joins the worker's own entries in the log."""
        async with _within(_ANSWER_SECONDS):
            # Shielded, or a timeout could leave half a frame in the log.
            end = await asyncio.shield(self._log.append_controls([entry]))
        name = str(self._log.stream)
        return await self._wait_until(lambda: self._resolver.committed.get(name, 0) >= end)

    async def _wait_until(self, is_applied: Callable[[], bool]) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_APPLY_SECONDS):
                while not is_applied():
                    await self._commit.wait()
        return is_applied()

    def _on_committed(self, events: list[Event]) -> None:
        self.activity.add(events)
        self._refusals.extend(event for event in events if isinstance(event, RefusalEvent))
        self._commit.set()
        self._commit.clear()


@asynccontextmanager
async def _within(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except MessageSizeTooLargeError:
        raise InputError("a record or a split is too large for a Kafka message") from None
    except (TimeoutError, KafkaError) as error:
        reason = f"Kafka or the worker does not answer ({type(error).__name__})"
        raise UnavailableError(reason) from None
