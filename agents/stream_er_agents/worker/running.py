"""A worker's life: join the group, do its duties until a signal or an error, and stop."""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import AsyncGenerator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import Any

from aiokafka.errors import InvalidProducerEpoch, KafkaError, ProducerFenced

from stream_er.engine.rehearsal import rehearse
from stream_er.engine.sharding.protocol import Request
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er_agents.cluster import Cluster
from stream_er_agents.errors import ServiceError
from stream_er_agents.messages.letters import Answer
from stream_er_agents.operating.status import last_checkpoint
from stream_er_agents.replica import Replica
from stream_er_agents.worker import clients
from stream_er_agents.worker.agents import Agents, feed
from stream_er_agents.worker.group import Group, while_resolving, worker_name
from stream_er_agents.worker.hosting import ShardHost
from stream_er_agents.worker.leading import Leader
from stream_er_agents.worker.mail import Delivery, Outbox, inbox
from stream_er_agents.worker.parts import Parts
from stream_er_agents.worker.standby import follow_changelog
from stream_er_agents.worker.tasks import CLOSE_SECONDS, SupersededError, until_first_ends

logger = logging.getLogger(__name__)


def run_worker(settings: Settings, directory: Path) -> None:
    with Store(directory) as store, closing(Cluster(settings.kafka)) as cluster:
        Replica(store, cluster)  # a store or a changelog that it must refuse keeps it from joining
        last_checkpoint(cluster)
        logger.info("Loading the engine; its first start compiles for up to a minute")
        rehearse()
        gc.freeze()  # or every full collection would go through all that numba has loaded
        gc.set_threshold(50_000)
        stopping = asyncio.Event()
        while not stopping.is_set():
            stopping = asyncio.Event()  # each belongs to one event loop
            try:
                _join(settings, store, cluster, stopping)
            except (ProducerFenced, InvalidProducerEpoch):
                logger.warning("Joining again: another resolver or a timeout ended a transaction")
            except SupersededError as error:
                logger.warning("Joining again: %s", error)
            except KafkaError as error:
                raise ServiceError(f"Kafka failed: {' '.join(str(error).split())}") from error
            store.staged.clear()
            gc.collect()
    logger.info("Stopped")


def _join(settings: Settings, store: Store, cluster: Cluster, stopping: asyncio.Event) -> None:
    """Nothing in memory outlasts this, so whatever a stale worker believed is forgotten."""

    async def work(store_thread: Executor, shard_thread: Executor) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(_report_unawaited)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stopping.set)
        async with AsyncExitStack() as stack:
            group = Group(cluster, worker_name(store.directory))
            agents = await stack.enter_async_context(Agents(cluster, store.directory))
            sender = await clients.started(stack, clients.producer(cluster))
            replica = Replica(store, cluster)
            parts = Parts(settings, cluster, replica, group, agents, sender, store_thread)
            await _Worker(parts, shard_thread).run(stopping)

    with ThreadPoolExecutor(1, "store") as first, ThreadPoolExecutor(1, "shards") as second:
        on_terminate = signal.getsignal(signal.SIGTERM)
        try:
            asyncio.run(work(first, second))
        finally:
            signal.signal(signal.SIGTERM, on_terminate)  # a closed loop leaves the default
        if wait([first.submit(int), second.submit(int)], CLOSE_SECONDS).not_done:
            logger.info("Stopped, leaving work that the next start takes up")
            os._exit(0)  # a thread cannot be interrupted, and a recovery may take minutes


class _Worker:
    def __init__(self, parts: Parts, shard_thread: Executor) -> None:
        from stream_er_agents.serving.front import Front  # it imports this package

        outbox = Outbox(parts.sender, parts.cluster.topics.to_resolver, parts.name)
        self._parts = parts
        self._host = ShardHost(parts.group, outbox, shard_thread)
        self._front = Front(parts, outbox)
        self._leader = Leader(parts, self._front)

    async def run(self, stopping: asyncio.Event) -> None:
        cluster = self._parts.cluster
        # It reads before it joins, so a shard misses nothing that follows its announcement.
        async with inbox(cluster, cluster.topics.from_resolver, self._is_mine) as letters:
            await until_first_ends(
                self._parts.group.attend(),
                self._read(letters),
                self._host.follow_duties(),
                self._follow_then_lead(),
                self._finish(stopping),
            )

    def _is_mine(self, address: str) -> bool:
        return address == self._parts.name or address in self._host.shards

    async def _read(self, letters: AsyncGenerator[Delivery, None]) -> None:
        async def take(delivery: Delivery) -> None:
            addresses, letter = delivery
            if isinstance(letter, Request):
                await self._host.answer(addresses, letter)
            elif isinstance(letter, Answer):
                self._front.deliver(letter)

        await feed(self._parts.agents.matcher, letters, take)

    async def _follow_then_lead(self) -> None:
        group = self._parts.group
        await group.until(lambda duties: duties.round)
        try:
            if not group.duties.resolves:
                await self._front.open_relay()
                logger.info("Serving beside the resolver of %s", group.duties.resolver)
                promotion = group.until(lambda duties: duties.resolves)
                await until_first_ends(promotion, follow_changelog(self._parts))
            await until_first_ends(self._leader.lead(), while_resolving(group))
        finally:
            await self._front.close_relay()

    async def _finish(self, stopping: asyncio.Event) -> None:
        await stopping.wait()
        await self._leader.finish()


def _report_unawaited(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # aiokafka also sets an error that it raises on futures of its own that nothing awaits.
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)
