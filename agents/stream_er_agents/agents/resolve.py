"""The resolve agent: applies the log to the engine, and commits what comes of it.

The engine has the matching agents score a batch's new records, and then settles the entities.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

from aiokafka import AIOKafkaProducer

from stream_er import metrics
from stream_er.engine import View
from stream_er.engine.driver import SUCCESSOR_SECONDS, Driver
from stream_er.engine.events import Event, MatchEvent, ModelEvent, RefusalEvent
from stream_er.engine.log import Entry, Put, Switch
from stream_er.errors import UnavailableError
from stream_er.records import Rules
from stream_er.web.alert_queue import AlertQueue
from stream_er_agents.agents.pipeline import AgentPipeline
from stream_er_agents.context import WorkerContext
from stream_er_agents.errors import SupersededError
from stream_er_agents.golden import GoldenPublisher
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.log import Log, LogBatch
from stream_er_agents.messages.checkpoint import Checkpoint, ConsoleAddress, Summary
from stream_er_agents.messages.frames import Frame, Rejection, Span, decode_frame
from stream_er_agents.messages.outputs import Outputs
from stream_er_agents.messages.rows import RowChange
from stream_er_agents.messages.topics import Stream
from stream_er_agents.sources.rows import TableRows

logger = logging.getLogger("stream_er_agents.worker.resolver")  # the name that the docs give
_T = TypeVar("_T")


async def resolve(batches: AsyncIterator[LogBatch], resolver: "LogResolver", log: Log) -> None:
    async for batch in batches:
        if batch.frames or resolver.has_own_work:
            await resolver.apply_and_commit(batch)
        log.mark_applied(batch.end)
        if resolver.is_rematching:  # the next step need not wait for the timer
            await resolver.log_due_entries()


class LogResolver:
    """The engine's driver, with its checkpoint and its transactional producer.

    After any error the engine is ahead of its store, so all of this must be dropped.
    """

    def __init__(
        self,
        driver: Driver,
        pipeline: AgentPipeline,
        log: Log,
        committer: AIOKafkaProducer,
        context: WorkerContext,
    ) -> None:
        self._driver, self._view = driver, driver.view
        self._pipeline, self._log = pipeline, log
        self._committer = committer
        self._settings, self._replica = context.settings, context.replica
        self._topics, self._thread = context.cluster.topics, context.threads.store
        golden_stream = context.cluster.stream(self._topics.golden)
        self._golden = GoldenPublisher(self._view, driver.store, self._settings, str(golden_stream))
        self._rows = TableRows(self._view, driver.store, self._settings.input)
        self._checkpoint = Checkpoint.load(self._replica.store)
        web = self._settings.web
        self.alert_queue = AlertQueue(driver.store, is_used=web.enabled and bool(web.webhook_url))
        self._sent_alerts: list[int] = []  # to leave the queue with the next commit
        self._turn = asyncio.Lock()  # held while the engine is ahead of what is committed
        self._is_ahead = False
        self._awaited = 0  # the log's offset after the last of the driver's entries
        self.committed = dict(self._checkpoint.positions)
        self.on_committed: Callable[[list[Event]], None] = lambda events: None

    @property
    def has_own_work(self) -> bool:
        """Whether there is something to commit even while the log is idle."""
        return self._golden.is_sweeping or bool(self._sent_alerts)

    @property
    def is_rematching(self) -> bool:
        return self._view.rematching

    async def start(self) -> None:
        # The term commits before any shard or the log hears of it, so the next one is higher.
        # A new store has also staged its first model.
        self._checkpoint.term, self._checkpoint.console = self._log.term, None
        self._checkpoint.keeps_rules &= self._settings.rules == Rules()
        self.alert_queue.stage_cleanup()
        await self._commit(Outputs(self._topics))
        await self._thread.run(self._driver.engine.warm_up)
        # Before any input is read, so that it cannot displace a model from the models topic.
        upgrade = await self._thread.run(self._driver.upgrade)
        # Even if the store has these rules: the log may hold an earlier run's other rules.
        rules = Switch(rules=None if self._checkpoint.keeps_rules else self._settings.rules)
        self._awaited = await self._log.append_controls([*upgrade, rules])
        if self._view.needs_upgrade:
            logger.warning(
                "No record is matched until the store has been rematched. If the old model was "
                "trained, that waits up to %d minutes for the retrainer",
                SUCCESSOR_SECONDS // 60,
            )

    async def announce(self, console: ConsoleAddress) -> None:
        """Tell the other workers where to pass their HTTP requests."""
        async with self.between_batches():
            self._checkpoint.console = console
            await self._commit(Outputs(self._topics))

    @asynccontextmanager
    async def between_batches(self) -> AsyncIterator[None]:
        """While this is held, the engine and the store have only what is committed."""
        async with self._turn:
            if self._is_ahead:
                raise UnavailableError("the worker is stopping after a failed commit")
            yield

    async def read(self, query: Callable[[View], _T]) -> _T:
        async with self.between_batches():
            return await self._thread.run(query, self._view)

    def forget_alerts(self, event_ids: Sequence[int]) -> None:
        self._sent_alerts += event_ids

    async def purge(self) -> None:
        async with self.between_batches():
            for step in (
                self._replica.purge,
                self._driver.after_purge,
                self._driver.engine.warm_up,
            ):
                await self._thread.run(step)

    async def halt(self) -> None:
        """Returns between two batches, and lets no other begin."""
        await self._turn.acquire()

    async def apply_and_commit(self, batch: LogBatch) -> None:
        outputs, counted = Outputs(self._topics), BatchMetrics()
        async with self.between_batches():
            self._is_ahead = True
            events = await self._thread.run_stage("resolver", self._apply, batch, outputs, counted)
            self.alert_queue.stage_removal(self._sent_alerts)
            self._sent_alerts = []
            await self._commit(outputs)
            self._is_ahead = False
        counted.count(events)
        self.on_committed(events)

    async def log_due_entries(self) -> None:
        """Expiry and rematch steps go through the log, like any other change.

        One step is in the log at a time, so new records take turns with a rematch.
        """
        async with self.between_batches():
            if self.committed.get(str(self._log.stream), 0) < self._awaited:
                return
            step = self._settings.kafka.rematch_step
            if entries := await self._thread.run(self._driver.due_entries, step):
                self._awaited = await self._log.append_controls(entries)

    async def _commit(self, outputs: Outputs) -> None:
        """The commit order. Kafka goes first, so the store can only ever be behind it.

        1. One transaction holds the outputs, the state's changes and the positions.
        2. The store takes the same changes in one batch. If it never does, the next start
           copies them from the changelog.
        """
        store, changelog = self._replica.store, self._topics.changelog
        view, started = self._view, time.time()
        waiting = view.waiting if view.rematching else 0
        self._checkpoint.summary = Summary(len(view), view.model.version, waiting, started)
        self._checkpoint.stage(store)
        outputs.by_topic[changelog] = list(store.staged.items())
        ends = await clients.transact(self._committer, outputs.by_topic)
        await self._thread.run(self._replica.commit, ends[changelog], started)
        self.committed = dict(self._checkpoint.positions)
        metrics.describe_engine(view)
        metrics.DEAD_LETTERS.inc(len(outputs.by_topic[self._topics.dead_letters]))

    def _apply(self, batch: LogBatch, outputs: Outputs, counted: "BatchMetrics") -> list[Event]:
        entries = []
        for payload in batch.frames:
            entries += self._admit(decode_frame(payload), outputs, counted)
        self._pipeline.begin_batch()
        events: list[Event] = []
        for run in self._rows.completed(entries, partial(self._reject, outputs)):
            events += self._driver.stage(run)
            counted.add_entries(run)
        self.alert_queue.stage(events)
        for event in events:
            outputs.add_event(event)
            self._report(event)
        outputs.by_topic[self._topics.golden] = self._golden.messages(events)
        self._checkpoint.positions[str(self._log.stream)] = batch.end
        return events

    def _admit(
        self, frame: Frame, outputs: Outputs, counted: "BatchMetrics"
    ) -> list[Entry | RowChange]:
        """A frame's entries, less those already settled and any that would jump over input."""
        if frame.term < self._checkpoint.log_term:
            return []  # from a worker that woke from a hang, and had yet to learn of its successor
        self._checkpoint.log_term = frame.term
        positions = self._checkpoint.positions
        entries: list[Entry | RowChange] = [*frame.controls]
        for span in frame.spans:
            position = positions.get(span.stream, 0)
            if span.start > position:
                if frame.writer == self._log.writer:
                    raise SupersededError("the log lost a frame, so the inputs are read again")
                continue  # this worker's consume agent sends it again, in order
            span = span.starting_at(position)
            entries += span.entries
            counted.add(span)
            for rejection in span.rejections:
                outputs.add_rejection(span.stream, rejection)
            if span.rejections:
                self._report_rejections(span.stream, span.rejections)
            positions[span.stream] = span.end
        return entries

    def _reject(self, outputs: Outputs, stream: str, offset: int, reason: str) -> None:
        outputs.add_rejection(stream, rejection := Rejection(offset, reason))
        self._report_rejections(stream, [rejection])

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
    """What a batch adds to the metrics, once it is committed."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._skipped = 0

    def add(self, span: Span) -> None:
        self._skipped += len(span.skipped)

    def add_entries(self, entries: list[Entry]) -> None:
        self._entries += entries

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
