"""Watches the cluster for what a reader cannot notice, and shows the worker's progress."""

import asyncio
import logging
import time
from contextlib import suppress
from itertools import count

from stream_er import metrics
from stream_er_agents.cluster import OUTAGE_SECONDS, Cluster, Stream
from stream_er_agents.errors import ServiceError
from stream_er_agents.worker.inputs import Inputs
from stream_er_agents.worker.resolver import Resolver

logger = logging.getLogger(__name__)

_INTERVAL_SECONDS = 1
_REPEAT_REPORT_EVERY = 10  # turns, since a stale worker may have reported older positions


async def watch(cluster: Cluster, inputs: Inputs, resolver: Resolver, own: list[Stream]) -> None:
    """Follows new partitions and remade inputs. Raises if Kafka or a stream in `own` is gone."""
    reported: dict[Stream, int] = {}
    last_answer, warned = time.monotonic(), False
    for turn in count(1):
        await asyncio.sleep(_INTERVAL_SECONDS)
        try:
            streams = await asyncio.to_thread(
                cluster.streams, *cluster.topics, *cluster.source_topics
            )
        except ServiceError as error:
            if time.monotonic() - last_answer > OUTAGE_SECONDS:
                raise ServiceError(f"lost Kafka at {cluster.settings.brokers}") from error
            if not warned:
                logger.warning("Waiting for Kafka: %s", error)
            warned = True
            continue
        last_answer, warned = time.monotonic(), False
        inputs.streams = [stream for stream in streams if stream.topic in cluster.input_topics]
        progress = {stream: resolver.committed.get(str(stream), 0) for stream in inputs.streams}
        is_due = progress != reported or turn % _REPEAT_REPORT_EVERY == 0
        if is_due and await asyncio.to_thread(cluster.report_progress, progress):
            reported = progress
        with suppress(ServiceError):  # an outage is noticed above
            _show_lags(await asyncio.to_thread(cluster.lags, progress))
        # A broker that has just started may not list a topic yet, so absence proves nothing.
        present = {stream.topic for stream in streams}
        for stream in own:
            if stream.topic in present and stream not in streams:
                raise ServiceError(f"the topic {stream.topic} has been deleted and made again")


def _show_lags(lags: dict[Stream, int]) -> None:
    metrics.LAG.clear()  # a topic may have gone
    for stream, lag in lags.items():
        metrics.LAG.labels(stream.topic, stream.partition).set(lag)
