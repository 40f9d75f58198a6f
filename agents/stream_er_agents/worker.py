"""The worker process: it joins the group, and runs what it is assigned until a signal or an error.

Every worker hosts shards. One also runs the resolver, and the others follow the changelog so that
they can take over.
"""

import asyncio
import gc
import logging
import os
import time
from collections.abc import AsyncGenerator, AsyncIterator
from concurrent.futures import wait
from contextlib import AsyncExitStack, ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from aiokafka.errors import InvalidProducerEpoch, KafkaError, ProducerFenced
from msgspec import structs

from stream_er import metrics
from stream_er.engine.driver import Driver
from stream_er.engine.engine import load_kernels
from stream_er.engine.saved import without_saving
from stream_er.engine.sharding import Shards
from stream_er.engine.sharding.protocol import Reply, Request
from stream_er.engine.table_keeper import keep_tables
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.web.signals import on_stop_signal
from stream_er_agents.agents.app import AgentApp
from stream_er_agents.agents.consume import Intake, consume
from stream_er_agents.agents.pipeline import AgentPipeline
from stream_er_agents.agents.resolve import LogResolver, resolve
from stream_er_agents.agents.shard import ShardBatch, ShardHost, shard
from stream_er_agents.agents.upkeep import add_follower_timers, add_resolver_timers
from stream_er_agents.concurrency import CLOSE_SECONDS, Threads, WorkThread, until_first_ends
from stream_er_agents.context import WorkerContext
from stream_er_agents.errors import ServiceError, SupersededError
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.changelog import Replica
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.group import Group, while_resolving, worker_name
from stream_er_agents.kafka.inputs import Inputs
from stream_er_agents.kafka.log import Log
from stream_er_agents.kafka.rpc import REPLIES, Delivery, Outbox, ShardLink, inbox
from stream_er_agents.kafka.status import last_checkpoint
from stream_er_agents.web.server import WebServer

logger = logging.getLogger(__name__)

_FINISH_SECONDS = 10


def run_worker(settings: Settings, directory: Path) -> None:
    with Store(directory) as store, closing(Cluster(settings.kafka)) as cluster:
        Replica(store, cluster)  # a store or a changelog that it must refuse keeps it from joining
        last_checkpoint(cluster).refuse_half_seeded()  # before it could fence the seed
        cluster.streams(*cluster.input_topics)  # and so does an input that it may not see
        logger.info("Loading the engine; its first start compiles for up to a minute")
        load_kernels()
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
                reason = cluster.denial(error) or " ".join(str(error).split())
                raise ServiceError(f"Kafka failed: {reason}") from error
            store.staged.clear()
            gc.collect()
    logger.info("Stopped")


def _join(settings: Settings, store: Store, cluster: Cluster, stopping: asyncio.Event) -> None:
    """Nothing in memory outlasts this, so whatever a stale worker believed is forgotten."""

    async def work() -> None:
        asyncio.get_running_loop().set_exception_handler(_report_unawaited)
        async with AsyncExitStack() as stack:
            stack.enter_context(on_stop_signal(stopping.set))
            group = Group(cluster, worker_name(store.directory))
            sender = await clients.started(stack, clients.producer(cluster))
            replica = Replica(store, cluster)
            context = WorkerContext(settings, cluster, replica, group, sender, threads)
            await _Worker(context).run(stopping)

    with ExitStack() as pools:
        threads = Threads(*(pools.enter_context(WorkThread(name)) for name in Threads._fields))
        asyncio.run(work())
        if wait([thread.submit(int) for thread in threads], CLOSE_SECONDS).not_done:
            logger.info("Stopped, leaving work that the next start takes up")
            os._exit(0)  # a thread cannot be interrupted, and a recovery may take minutes


class _Worker:
    """One membership of the group: the shards, and the role of follower or resolver."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._outbox = Outbox(context.sender, context.cluster.topics.to_resolver, context.name)
        self._host = ShardHost(context.group, self._outbox)
        self._web = WebServer(context)
        self._leader = Leader(context, self._web)

    async def run(self, stopping: asyncio.Event) -> None:
        context, cluster = self._context, self._context.cluster
        app = AgentApp(cluster.settings, context.replica.store.directory)
        to_shard = app.agent(shard, self._host, context.threads.tables, self._outbox)
        # It reads before it joins, so a shard misses nothing that follows its announcement.
        async with inbox(cluster, cluster.topics.from_resolver, self._is_mine) as deliveries:
            await app.run(
                context.group.stay_joined(),
                to_shard.feed(self._shard_batches(deliveries)),
                self._host.follow_assignment(),
                self._follow_then_lead(),
                self._keep_tables(),
                self._finish(stopping),
            )

    async def _keep_tables(self) -> None:
        """Several shards are filled from the records, so nothing is saved for them."""
        context, settings = self._context, self._context.settings
        if settings.kafka.shards > 1:
            settings = without_saving(settings)
        await keep_tables(context.replica.store, settings, context.threads.store.run)

    def _is_mine(self, address: str) -> bool:
        return address in self._host.shards

    async def _shard_batches(
        self, deliveries: AsyncIterator[Delivery]
    ) -> AsyncGenerator[ShardBatch, None]:
        async for addresses, content in deliveries:
            if isinstance(content, Request):
                yield ShardBatch(addresses, content)

    async def _follow_then_lead(self) -> None:
        context, group = self._context, self._context.group
        await group.until(lambda assignment: assignment.round)
        try:
            if not group.assignment.resolves:
                await self._web.open_relay()
                logger.info("Serving beside the resolver of %s", group.assignment.resolver)
                app = AgentApp(context.settings.kafka, context.replica.store.directory)
                add_follower_timers(app, context)
                await app.run(group.until(lambda assignment: assignment.resolves))
            await until_first_ends(self._leader.lead(), while_resolving(group))
        finally:
            await self._web.close_relay()

    async def _finish(self, stopping: asyncio.Event) -> None:
        await stopping.wait()
        await self._leader.finish()


def _report_unawaited(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # aiokafka also sets an error that it raises on futures of its own that nothing awaits.
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)


class Leader:
    """The worker's life as the resolver: take over the log, recover the state, and serve."""

    def __init__(self, context: WorkerContext, web: WebServer) -> None:
        self._context, self._web = context, web
        self._outbox = Outbox(context.sender, context.cluster.topics.from_resolver, context.name)
        self._link = ShardLink(self._outbox)
        self._resolver: LogResolver | None = None
        self._term: int | None = None

    async def lead(self) -> None:
        cluster = self._context.cluster
        async with inbox(cluster, cluster.topics.to_resolver, REPLIES.__eq__) as deliveries:

            async def read_deliveries() -> None:
                async for _, content in deliveries:
                    if isinstance(content, Reply):
                        self._take_reply(content)

            try:
                await until_first_ends(
                    self._resolve(), read_deliveries(), self._link.post_requests()
                )
            finally:
                self._link.close()
                metrics.forget_engine()

    async def finish(self) -> None:
        """Give the batch in hand time to commit, and start no other."""
        if self._resolver is not None:
            await asyncio.wait(
                [asyncio.create_task(self._resolver.halt())], timeout=_FINISH_SECONDS
            )

    def _take_reply(self, reply: Reply) -> None:
        # That shard now ignores this term, so the engine would wait for it for ever.
        if self._term is not None and reply.term > self._term:
            raise SupersededError("a later resolver has called the shards")
        self._link.deliver(reply)

    async def _resolve(self) -> None:
        context, threads = self._context, self._context.threads
        settings, cluster, replica = context.settings, context.cluster, context.replica
        async with AsyncExitStack() as stack:
            # Taking the log's transactional id fences any other resolver and ends its open
            # transaction. Only after that is the changelog's end final.
            committer = await clients.transactional(stack, cluster, cluster.topics.log)
            checkpoint = await threads.store.run(replica.catch_up)
            # From the clock too, so that it rises even if the changelog is made again.
            term = self._term = max(checkpoint.term + 1, round(time.time() * 1000))

            app = AgentApp(settings.kafka, replica.store.directory)
            pipeline = AgentPipeline(app, threads.embed, threads.tables)
            stack.callback(pipeline.close)
            count = settings.kafka.shards
            shards = Shards(count, self._link, term) if count > 1 else None
            driver = Driver(replica.store, settings, shards, pipeline)
            view = await threads.store.run(lambda: driver.view)  # which loads the engine
            # A seeded store remembers columns to drop, which the settings may not name.
            settings = structs.replace(settings, input=view.input_settings(settings.input))
            context = replace(context, settings=settings)
            log = Log(cluster, await clients.started(stack, clients.producer(cluster)), term)
            resolver = self._resolver = LogResolver(driver, pipeline, log, committer, context)
            intake = Intake(settings, checkpoint.positions)
            inputs = Inputs(cluster, checkpoint.positions, intake.decoders)
            to_consume = app.agent(consume, intake, log)
            to_resolve = app.agent(resolve, resolver, log)
            add_resolver_timers(app, context, resolver, inputs, log, committer)
            await resolver.start()
            await self._web.open_console(stack, settings, inputs, log, resolver)

            # A batch makes many short-lived objects, and each full collection would stall it.
            gc.freeze()
            stack.callback(gc.unfreeze)
            logger.info("Serving %d records with model %s", len(view), view.model.version)
            await app.run(
                to_consume.feed(inputs.batches()),
                to_resolve.feed(log.batches(checkpoint.positions.get(str(log.stream), 0))),
                pipeline.forward_records(),
            )
