"""What a worker does by the clock, on Faust's timers: expiry, erasure and watching the cluster."""

import asyncio
import logging
import time
from contextlib import suppress

from aiokafka import AIOKafkaProducer

from stream_er import metrics
from stream_er_agents.agents.app import AgentApp
from stream_er_agents.agents.resolve import LogResolver
from stream_er_agents.context import WorkerContext
from stream_er_agents.errors import AccessError, ServiceError
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.cluster import OUTAGE_SECONDS, Cluster
from stream_er_agents.kafka.inputs import Inputs
from stream_er_agents.kafka.log import Log
from stream_er_agents.messages.topics import Stream

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 1
_FOLLOW_SECONDS = 5
_REPEAT_REPORT_SECONDS = 10  # since a stale worker may have reported older positions


def add_resolver_timers(
    app: AgentApp,
    context: WorkerContext,
    resolver: LogResolver,
    inputs: Inputs,
    log: Log,
    committer: AIOKafkaProducer,
) -> None:
    settings, cluster, replica = context.settings, context.cluster, context.replica

    async def purge() -> None:
        if replica.purge_is_due():
            await resolver.purge()

    async def close_segments() -> None:
        async with resolver.between_batches():  # the producer has one transaction at a time
            await clients.close_segments(committer, cluster.topics.compacted)

    app.timer(_CHECK_SECONDS, resolver.log_due_entries)
    app.timer(_CHECK_SECONDS, purge)
    app.timer(max(_CHECK_SECONDS, settings.kafka.compaction_days * 86400 / 4), close_segments)
    watcher = ClusterWatcher(cluster, inputs, resolver, [log.stream, replica.stream])
    app.timer(_CHECK_SECONDS, watcher.check)


def add_follower_timers(app: AgentApp, context: WorkerContext) -> None:
    """For a worker that does not run the resolver."""
    replica = context.replica

    def refresh() -> None:
        replica.catch_up()
        if replica.purge_is_due():
            replica.purge()

    async def follow_changelog() -> None:
        """The standby keeps up so as to take over quickly, and any other copy so as to erase."""
        if context.group.assignment.stands_by or not replica.is_empty:
            try:
                await context.threads.store.run(refresh)
            except ServiceError as error:  # its shards can serve without it
                logger.warning("The store is falling behind: %s", error)

    app.timer(_FOLLOW_SECONDS, follow_changelog)


class ClusterWatcher:
    """Notices what a reader cannot, such as a new partition, and shows the worker's progress."""

    def __init__(
        self, cluster: Cluster, inputs: Inputs, resolver: LogResolver, own: list[Stream]
    ) -> None:
        # A stop waits for the check in hand, so outages are sat out between checks.
        self._cluster = cluster.with_patience(_CHECK_SECONDS)
        self._inputs, self._resolver, self._own = inputs, resolver, own
        self._reported: dict[Stream, int] = {}
        self._reported_at = self._answered_at = time.monotonic()
        self._has_warned = False

    async def check(self) -> None:
        """Raises if Kafka has been away too long, or a stream in `own` has been replaced."""
        cluster = self._cluster
        try:
            streams = await asyncio.to_thread(
                cluster.streams, *cluster.topics, *cluster.source_topics
            )
        except AccessError:
            raise
        except ServiceError as error:
            if time.monotonic() - self._answered_at > OUTAGE_SECONDS:
                raise ServiceError(f"lost Kafka at {cluster.settings.brokers}") from error
            if not self._has_warned:
                logger.warning("Waiting for Kafka: %s", error)
            self._has_warned = True
            return
        self._answered_at, self._has_warned = time.monotonic(), False
        self._inputs.streams = [item for item in streams if item.topic in cluster.input_topics]
        await self._show_progress()
        # A broker that has just started may not list a topic yet, so absence proves nothing.
        present = {stream.topic for stream in streams}
        for stream in self._own:
            if stream.topic in present and stream not in streams:
                raise ServiceError(f"the topic {stream.topic} has been deleted and made again")

    async def _show_progress(self) -> None:
        cluster, committed, now = self._cluster, self._resolver.committed, time.monotonic()
        progress = {stream: committed.get(str(stream), 0) for stream in self._inputs.streams}
        is_due = progress != self._reported or now - self._reported_at > _REPEAT_REPORT_SECONDS
        if is_due and await asyncio.to_thread(cluster.report_progress, progress):
            self._reported, self._reported_at = progress, now
        with suppress(ServiceError):  # an outage is noticed by `check`
            lags = await asyncio.to_thread(cluster.lags, progress)
            metrics.LAG.clear()  # a topic may have gone
            for stream, lag in lags.items():
                metrics.LAG.labels(stream.topic, stream.partition).set(lag)
