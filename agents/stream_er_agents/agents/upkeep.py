"""The entries that no input sends: rules, rematch steps and expiry."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count

from stream_er import metrics
from stream_er.engine import Engine
from stream_er.engine.log import Entry, Expire, Rematch, Switch
from stream_er.settings import Settings
from stream_er_agents.errors import ServiceError
from stream_er_agents.kafka.cluster import OUTAGE_SECONDS, Cluster
from stream_er_agents.kafka.inputs import Inputs
from stream_er_agents.kafka.log import Log
from stream_er_agents.messages.topics import Stream

logger = logging.getLogger(__name__)

_EXPIRY_SECONDS = 60


class Upkeep:
    def __init__(self, engine: Engine, log: Log, settings: Settings) -> None:
        self._engine = engine
        self._log = log
        self._settings = settings
        self._awaited = 0  # the log's offset after the last of these entries
        self._next_expiry = 0.0

    async def log_rules(self) -> None:
        """Even if the store has these rules: the log may hold an earlier run's other rules."""
        self._awaited = await self._log.append_controls([Switch(rules=self._settings.rules)])

    async def log_due_entries(self, applied: int) -> None:
        """One step is in the log at a time, so new records take turns with a rematch."""
        if applied < self._awaited:
            return
        entries: list[Entry] = [*self._due_expiry()]
        if self._engine.rematching:
            entries.append(Rematch(self._settings.kafka.rematch_step))
        if entries:
            self._awaited = await self._log.append_controls(entries)

    def _due_expiry(self) -> list[Expire]:
        days, now = self._settings.store.retention_days, time.time()
        if days is None or now < self._next_expiry:
            return []
        retention = days * 86400
        self._next_expiry = now + min(_EXPIRY_SECONDS, retention / 10)
        oldest = self._engine.oldest_change
        return [Expire(now - retention)] if oldest is not None and oldest < now - retention else []


_INTERVAL_SECONDS = 1
_REPEAT_REPORT_EVERY = 10  # turns, since a stale worker may have reported older positions


async def watch(
    cluster: Cluster, inputs: Inputs, committed: Callable[[], Mapping[str, int]], own: list[Stream]
) -> None:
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
        progress = {stream: committed().get(str(stream), 0) for stream in inputs.streams}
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
