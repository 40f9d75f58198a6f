"""The resolver: drives the engine over the log, and commits what comes of it."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from aiokafka import AIOKafkaProducer

from stream_er import metrics
from stream_er.engine import Engine
from stream_er.engine.events import Event, MatchEvent, ModelEvent, RefusalEvent
from stream_er.engine.log import Entry, Put
from stream_er.web.errors import UnavailableError
from stream_er_agents.agents.upkeep import Upkeep
from stream_er_agents.context import WorkerContext
from stream_er_agents.errors import SupersededError
from stream_er_agents.golden import GoldenPublisher
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.log import Log, LogBatch
from stream_er_agents.messages.checkpoint import Checkpoint, Summary
from stream_er_agents.messages.frames import Frame, Rejection, Span, decode_frame
from stream_er_agents.messages.outputs import Outputs
from stream_er_agents.messages.topics import Stream

logger = logging.getLogger("stream_er_agents.worker.resolver")  # as the docs name it

_T = TypeVar("_T")


class LogResolver:
    """After any error the engine is ahead of its store, so it must be dropped."""

    def __init__(
        self,
        engine: Engine,
        log: Log,
        upkeep: Upkeep,
        golden: GoldenPublisher,
        sender: AIOKafkaProducer,
        context: WorkerContext,
    ) -> None:
        self._engine = engine
        self._replica = context.replica
        self._log = log
        self._upkeep = upkeep
        self._golden = golden
        self._applied = BatchMetrics()
        self._topics = context.cluster.topics
        self._nudge_seconds = context.settings.kafka.compaction_days * 86400 / 4
        self._next_nudge = 0.0
        self._sender = sender
        self._in_thread = context.with_store
        self._checkpoint = Checkpoint.load(context.replica.store)
        self.committed = dict(self._checkpoint.positions)
        self.on_committed: Callable[[list[Event]], None] = lambda events: None
        self._turn = asyncio.Lock()  # held while the engine is ahead of what is committed
        self._is_ahead = False
        self._events: list[Event] = []

    async def read(self, query: Callable[[Engine], _T]) -> _T:
        """Ask the engine between two batches, so that only committed state is seen."""
        async with self._turn:
            if self._is_ahead:
                raise UnavailableError("the worker is stopping after a failed commit")
            return await self._in_thread(lambda: query(self._engine))

    async def begin_term(self) -> None:
        """A new store has also staged its first model."""
        self._checkpoint.term = self._log.term
        await self._commit(Outputs(self._topics))

    async def halt(self) -> None:
        """Returns between two batches, and lets no other begin."""
        await self._turn.acquire()

    async def handle(self, batch: LogBatch) -> None:
        if batch.frames or self._golden.is_sweeping:
            async with self._turn:
                self._is_ahead = True
                outputs = await self._in_thread(lambda: self._apply(batch))
                await self._commit(outputs)
                self._is_ahead = False
            self._applied.count(self._events)
            self.on_committed(self._events)
        self._log.mark_applied(batch.end)
        await self._upkeep.log_due_entries(batch.end)
        await self._help_erasure()

    async def _commit(self, outputs: Outputs) -> None:
        """The commit order. Kafka goes first, so the store can only ever be behind it.

        1. One transaction holds the outputs, the state's changes and the positions.
        2. The store takes the same changes in one batch. If it never does, the next start
           copies them from the changelog.
        """
        store, changelog = self._replica.store, self._topics.changelog
        engine, started = self._engine, time.time()
        waiting = engine.waiting if engine.rematching else 0
        self._checkpoint.summary = Summary(len(engine), engine.model.version, waiting, started)
        self._checkpoint.stage(store)
        outputs.by_topic[changelog] = list(store.staged.items())
        ends = await clients.transact(self._sender, outputs.by_topic)
        await self._in_thread(lambda: self._replica.commit(ends[changelog], started))
        self.committed = dict(self._checkpoint.positions)
        metrics.describe_engine(engine)
        metrics.DEAD_LETTERS.inc(len(outputs.by_topic[self._topics.dead_letters]))

    async def _help_erasure(self) -> None:
        if self._replica.purge_is_due():
            await self._in_thread(self._replica.purge)
        if time.time() >= self._next_nudge:
            self._next_nudge = time.time() + self._nudge_seconds
            await clients.close_segments(self._sender, self._topics.compacted)

    @metrics.stage("resolver")
    def _apply(self, batch: LogBatch) -> Outputs:
        outputs = Outputs(self._topics)
        entries = []
        self._applied = BatchMetrics()
        for payload in batch.frames:
            entries += self._admit(decode_frame(payload), outputs)
        self._events = self._engine.apply(entries)
        for event in self._events:
            outputs.add_event(event)
            self._report(event)
        outputs.by_topic[self._topics.golden] = self._golden.messages(self._events)
        self._checkpoint.positions[str(self._log.stream)] = batch.end
        return outputs

    def _admit(self, frame: Frame, outputs: Outputs) -> list[Entry]:
        """A frame's entries, without any that would jump over input not yet applied."""
        if frame.term < self._checkpoint.log_term:
            return []  # from a worker that woke from a hang, and had yet to learn of its successor
        self._checkpoint.log_term = frame.term
        positions, entries = self._checkpoint.positions, frame.controls
        for span in frame.spans:
            position = positions.get(span.stream, 0)
            if span.start > position:
                if frame.writer == self._log.writer:
                    raise SupersededError("the log lost a frame, so the inputs are read again")
                continue  # this worker's intake sends it again, in order
            entries += span.entries  # the engine drops those that it has applied
            self._applied.add(span, position)
            rejections = [item for item in span.rejections if item.offset >= position]
            for rejection in rejections:
                outputs.add_rejection(span.stream, rejection)
            if rejections:
                self._report_rejections(span.stream, rejections)
            positions[span.stream] = max(position, span.end)
        return entries

    def _report(self, event: Event) -> None:
        if isinstance(event, ModelEvent):
            logger.info(
                "Model %s now makes every decision", event.model, extra={"model": event.model}
            )
        elif isinstance(event, RefusalEvent) and event.origin:
            self._report_rejections(event.origin[0], [Rejection(event.origin[1], event.reason)])

    def _report_rejections(self, name: str, rejections: list[Rejection]) -> None:
        stream, first = Stream.parse(name), rejections[0]
        place = {"topic": stream.topic, "partition": stream.partition, "offset": first.offset}
        if stream.topic == self._topics.models:
            for rejection in rejections:
                place["offset"] = rejection.offset
                logger.warning("Refused a model: %s", rejection.reason, extra=place)
        else:  # these reasons may name records, so they stay in the topic
            logger.warning("Dead letters", extra=place | {"count": len(rejections)})


class BatchMetrics:
    """A batch's input, without what a restart has sent through the log a second time."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._skipped = 0

    def add(self, span: Span, position: int) -> None:
        self._entries += (
            entry for entry in span.entries if entry.origin and entry.origin[1] >= position
        )
        self._skipped += sum(offset >= position for offset in span.skipped)

    def count(self, events: Sequence[Event]) -> None:
        metrics.count_batch(self._entries, events)
        metrics.SKIPPED.inc(self._skipped)
        now = time.time()
        sent = {entry.record.key: entry.at for entry in self._entries if isinstance(entry, Put)}
        # A match between two older records, as in a rematch, has no arrival to be timed from.
        later_halves = {
            max(arrivals)
            for event in events
            if isinstance(event, MatchEvent) and not event.retracted
            if (arrivals := [(sent[key], key) for key in (event.left, event.right) if key in sent])
        }
        for at, _ in later_halves:
            metrics.ALERT_LATENCY.observe(max(0, now - at))
