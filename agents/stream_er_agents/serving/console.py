"""The server's life inside a worker."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaProducer

from stream_er.settings import Settings
from stream_er.web.server import serving
from stream_er_agents.cluster import Cluster
from stream_er_agents.serving.backend import KafkaBackend
from stream_er_agents.worker import clients
from stream_er_agents.worker.inputs import Inputs
from stream_er_agents.worker.log import Log
from stream_er_agents.worker.resolver import Resolver

logger = logging.getLogger(__name__)


@asynccontextmanager
async def console(
    settings: Settings,
    cluster: Cluster,
    sender: AIOKafkaProducer,
    inputs: Inputs,
    log: Log,
    resolver: Resolver,
) -> AsyncIterator[None]:
    """A port that is taken does not stop the worker: one that takes over may share a machine."""
    async with clients.consumer(cluster) as prober:
        backend = KafkaBackend(settings, sender, prober, inputs, log, resolver)
        async with serving(backend, any_port=True) as url:
            logger.info("The console is at %s", url)
            yield
