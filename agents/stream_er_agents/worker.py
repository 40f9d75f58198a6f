"""The worker process: it joins the group, and runs what it is assigned until a signal or an error.

Every worker hosts shards. One also runs the resolver, and the others follow the changelog so that
they can take over.
"""

import asyncio
import gc
import logging
import os
import signal
import time
from collections.abc import AsyncGenerator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, closing
from pathlib import Path
from typing import Any

from aiokafka.errors import InvalidProducerEpoch, KafkaError, ProducerFenced

from stream_er import metrics
from stream_er.engine import Engine
from stream_er.engine.rehearsal import rehearse
from stream_er.engine.sharding import Shards
from stream_er.engine.sharding.protocol import Reply, Request
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er_agents.agents.app import Agents, feed
from stream_er_agents.agents.consume import Intake
from stream_er_agents.agents.resolve import LogResolver
from stream_er_agents.agents.shard import REPLIES, ShardHost
from stream_er_agents.agents.upkeep import Upkeep, watch
from stream_er_agents.context import WorkerContext, until_first_ends
from stream_er_agents.errors import ServiceError, SupersededError
from stream_er_agents.golden import GoldenPublisher
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.changelog import Replica
from stream_er_agents.kafka.clients import CLOSE_SECONDS
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.group import Group, while_resolving, worker_name
from stream_er_agents.kafka.inputs import Fetched, Inputs
from stream_er_agents.kafka.log import Log
from stream_er_agents.kafka.rpc import Delivery, Outbox, ShardLink, inbox
from stream_er_agents.kafka.status import last_checkpoint
from stream_er_agents.messages.rpc import RelayedRequest, RelayedResponse
from stream_er_agents.web.server import WebServer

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
            context = WorkerContext(settings, cluster, replica, group, agents, sender, store_thread)
            await _Worker(context, shard_thread).run(stopping)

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
    def __init__(self, context: WorkerContext, shard_thread: Executor) -> None:
        outbox = Outbox(context.sender, context.cluster.topics.to_resolver, context.name)
        self._context = context
        self._host = ShardHost(context.group, outbox, shard_thread)
        self._web = WebServer(context, outbox)
        self._leader = Leader(context, self._web)

    async def run(self, stopping: asyncio.Event) -> None:
        cluster = self._context.cluster
        # It reads before it joins, so a shard misses nothing that follows its announcement.
        async with inbox(cluster, cluster.topics.from_resolver, self._is_mine) as calls:
            await until_first_ends(
                self._context.group.stay_joined(),
                self._read(calls),
                self._host.follow_assignment(),
                self._follow_then_lead(),
                self._finish(stopping),
            )

    def _is_mine(self, address: str) -> bool:
        return address == self._context.name or address in self._host.shards

    async def _read(self, calls: AsyncGenerator[Delivery, None]) -> None:
        async def take(delivery: Delivery) -> None:
            addresses, call = delivery
            if isinstance(call, Request):
                await self._host.answer(addresses, call)
            elif isinstance(call, RelayedResponse):
                self._web.deliver(call)

        await feed(self._context.agents.matcher, calls, take)

    async def _follow_then_lead(self) -> None:
        group = self._context.group
        await group.until(lambda assignment: assignment.round)
        try:
            if not group.assignment.resolves:
                await self._web.open_relay()
                logger.info("Serving beside the resolver of %s", group.assignment.resolver)
                promotion = group.until(lambda assignment: assignment.resolves)
                await until_first_ends(promotion, follow_changelog(self._context))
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


_FINISH_SECONDS = 10


class Leader:
    """The worker's life as the resolver: take over the log, recover the state, and serve."""

    def __init__(self, context: WorkerContext, web: WebServer) -> None:
        self._context, self._web = context, web
        self._outbox = Outbox(context.sender, context.cluster.topics.from_resolver, context.name)
        self._link = ShardLink(self._outbox)
        self._resolver: LogResolver | None = None
        self._term: int | None = None

    async def lead(self) -> None:
        cluster, addresses = self._context.cluster, (REPLIES, self._context.name)
        async with inbox(cluster, cluster.topics.to_resolver, addresses.__contains__) as calls:

            async def read_calls() -> None:
                async for _, call in calls:
                    if isinstance(call, Reply):
                        self._take_reply(call)
                    elif isinstance(call, RelayedRequest):
                        self._web.answer(call, self._outbox)

            try:
                await until_first_ends(self._resolve(), read_calls(), self._link.post_requests())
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
        context = self._context
        settings, cluster, replica = context.settings, context.cluster, context.replica
        async with AsyncExitStack() as stack:
            # Taking the log's transactional id fences any other resolver and ends its open
            # transaction. Only after that is the changelog's end final.
            committer = await clients.started(stack, clients.producer(cluster, cluster.topics.log))
            checkpoint = await context.with_store(replica.catch_up)
            # From the clock too, so that it rises even if the changelog is made again.
            term = self._term = max(checkpoint.term + 1, round(time.time() * 1000))
            intake = Intake(settings, checkpoint.positions)
            engine = await context.with_store(lambda: self._load(term))

            log = Log(cluster, await clients.started(stack, clients.producer(cluster)), term)
            upkeep = Upkeep(engine, log, settings)
            golden = GoldenPublisher(engine, settings, str(cluster.stream(cluster.topics.golden)))
            resolver = self._resolver = LogResolver(engine, log, upkeep, golden, committer, context)
            # Before any shard or the log hears of the term, so the next resolver's is higher.
            await resolver.begin_term()
            await context.with_store(engine.warm_up)
            await upkeep.log_rules()
            inputs = Inputs(cluster, checkpoint.positions, intake.decoders)
            await self._web.open_console(stack, inputs, log, resolver)

            async def take_in(batch: list[Fetched]) -> None:
                await log.append_spans(intake.spans(batch))

            # A batch makes many short-lived objects, and each full collection would stall it.
            gc.freeze()
            stack.callback(gc.unfreeze)
            logger.info("Serving %d records with model %s", len(engine), engine.model.version)
            log_batches = log.batches(checkpoint.positions.get(str(log.stream), 0))
            await until_first_ends(
                feed(context.agents.resolver, log_batches, resolver.handle),
                feed(context.agents.intake, inputs.batches(), take_in),
                watch(cluster, inputs, lambda: resolver.committed, [log.stream, replica.stream]),
            )

    def _load(self, term: int) -> Engine:
        settings, count = self._context.settings, self._context.settings.kafka.shards
        shards = Shards(count, self._link, term) if count > 1 else None
        return Engine(self._context.replica.store, settings, shards)


_FOLLOW_SECONDS = 5


async def follow_changelog(context: WorkerContext) -> None:
    """The standby keeps up so as to take over quickly, and any other copy so as to erase."""
    while True:
        if context.group.assignment.stands_by or not context.replica.is_empty:
            try:
                await context.with_store(lambda: _refresh(context.replica))
            except ServiceError as error:  # its shards can serve without it
                logger.warning("The store is falling behind: %s", error)
        await asyncio.sleep(_FOLLOW_SECONDS)


def _refresh(replica: Replica) -> None:
    replica.catch_up()
    if replica.purge_is_due():
        replica.purge()
