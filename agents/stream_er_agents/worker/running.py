"""A worker's life: recover, serve until a signal or an error, and stop."""

import asyncio
import gc
import logging
import signal
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import InvalidProducerEpoch, KafkaError, ProducerFenced

from stream_er.engine import Engine
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er_agents.cluster import Cluster
from stream_er_agents.errors import ServiceError
from stream_er_agents.golden import GoldenPublisher
from stream_er_agents.messages.outputs import Outputs
from stream_er_agents.replica import Replica
from stream_er_agents.worker import clients
from stream_er_agents.worker.agents import Agents, feed
from stream_er_agents.worker.inputs import Inputs
from stream_er_agents.worker.intake import Intake
from stream_er_agents.worker.log import Log
from stream_er_agents.worker.resolver import Resolver
from stream_er_agents.worker.upkeep import Upkeep
from stream_er_agents.worker.watching import watch

logger = logging.getLogger(__name__)

# Stopping at any point is safe, so neither wait needs to be long.
_FINISH_SECONDS = 10
_CLOSE_SECONDS = 2


def run_worker(settings: Settings, directory: Path) -> None:
    with (
        Store(directory) as store,
        closing(Cluster(settings.kafka)) as cluster,
        ThreadPoolExecutor(1, "engine") as thread,
    ):
        try:
            asyncio.run(_run(settings, store, cluster, thread))
        except (ProducerFenced, InvalidProducerEpoch) as error:
            raise ServiceError(
                f"another worker has taken over {cluster.topics.log}, or a transaction timed out"
            ) from error
        except KafkaError as error:
            raise ServiceError(f"Kafka failed: {' '.join(str(error).split())}") from error
    logger.info("Stopped")


async def _run(settings: Settings, store: Store, cluster: Cluster, thread: Executor) -> None:
    asyncio.get_running_loop().set_exception_handler(_report_unawaited)
    async with AsyncExitStack() as stack:
        replica = Replica(store, cluster)
        # Taking the log's transactional id fences any other worker and ends its open
        # transaction. Only after that is the changelog's end final.
        committer = await _started(stack, clients.producer(cluster, cluster.topics.log))
        positions = replica.catch_up().positions
        intake = Intake(settings, positions)
        logger.info("Loading the engine; its first start compiles for up to a minute")
        engine = Engine(store, settings)
        engine.warm_up()

        log = Log(cluster, await _started(stack, clients.producer(cluster)))
        upkeep = Upkeep(engine, log, settings)
        golden = GoldenPublisher(engine, settings, str(cluster.stream(cluster.topics.golden)))
        resolver = Resolver(engine, replica, log, upkeep, golden, settings.kafka, committer, thread)
        await resolver.commit(Outputs(cluster.topics))  # a new store stages its first model
        await upkeep.log_rules()
        inputs = Inputs(cluster, positions, intake.decoders)
        agents = Agents(cluster, store.directory, intake, log, resolver)
        await stack.enter_async_context(agents)
        if settings.web.enabled:
            from stream_er_agents.serving.console import console  # it imports this package

            sender = await _started(stack, clients.producer(cluster))
            await stack.enter_async_context(
                console(settings, cluster, sender, inputs, log, resolver)
            )

        _calm_garbage_collector()
        stopping = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        logger.info("Serving %d records with model %s", len(engine), engine.model.version)
        log_batches = log.batches(positions.get(str(log.stream), 0))
        await _serve(
            stopping,
            asyncio.create_task(feed(agents.resolver, log_batches, stopping)),
            asyncio.create_task(feed(agents.intake, inputs.batches(), stopping)),
            asyncio.create_task(watch(cluster, inputs, resolver, [log.stream, replica.stream])),
        )


async def _serve(
    stopping: asyncio.Event, resolving: asyncio.Task[None], *others: asyncio.Task[None]
) -> None:
    """Wait for a signal or the first error. The batch in hand is given time to commit."""
    tasks = [resolving, *others, asyncio.create_task(stopping.wait())]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    stopping.set()
    await asyncio.wait([resolving], timeout=_FINISH_SECONDS)
    for task in tasks:
        task.cancel()
    done, _ = await asyncio.wait(tasks, timeout=_CLOSE_SECONDS)
    errors = [task.exception() for task in tasks if task in done and not task.cancelled()]
    for error in filter(None, errors):
        raise error


def _calm_garbage_collector() -> None:
    """A batch makes many short-lived objects, and each full collection would stall the stream."""
    gc.freeze()
    gc.set_threshold(50_000)


def _report_unawaited(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # aiokafka also sets an error that it raises on futures of its own that nothing awaits.
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)


async def _started(stack: AsyncExitStack, producer: AIOKafkaProducer) -> AIOKafkaProducer:
    async def stop() -> None:
        # With the broker gone, a producer would wait for ever to flush.
        with suppress(TimeoutError, KafkaError):
            await asyncio.wait_for(producer.stop(), _CLOSE_SECONDS)

    stack.push_async_callback(stop)
    await producer.start()
    return producer
