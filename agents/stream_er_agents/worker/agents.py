"""The Faust app and its two agents.

They take whole batches from channels, and Faust's own Kafka clients stay off: its consumer
commits past failed messages, and its producer cannot join the resolver's transaction.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import faust
import mode
from faust.app import BootStrategy

from stream_er_agents.cluster import Cluster
from stream_er_agents.worker.inputs import Fetched
from stream_er_agents.worker.intake import Intake
from stream_er_agents.worker.log import Log, LogBatch
from stream_er_agents.worker.resolver import Resolver

_Batch = TypeVar("_Batch")


class Job(Generic[_Batch]):
    """A batch for an agent. Its reader waits for the outcome, so none is lost or piles up."""

    def __init__(self, batch: _Batch) -> None:
        self._batch = batch
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @contextmanager
    def working(self) -> Iterator[_Batch]:
        try:
            yield self._batch
        except Exception as error:  # Faust would log it, and go on with the next batch
            self.done.set_exception(error)
        else:
            self.done.set_result(None)


class _AgentsOnly(BootStrategy):
    enable_kafka = False
    enable_sensors = False


class _App(faust.App):
    BootStrategy = _AgentsOnly
    logger = logging.getLogger("faust.app")  # not ours, which is shown at a finer level


class Agents:
    def __init__(
        self, cluster: Cluster, directory: Path, intake: Intake, log: Log, resolver: Resolver
    ) -> None:
        self.app = app = _App(
            cluster.settings.prefix,
            broker=[f"kafka://{item}" for item in cluster.client_options["bootstrap_servers"]],
            datadir=directory / "faust",
            web_enabled=False,
            agent_supervisor=mode.CrashingSupervisor,
            loop=asyncio.get_running_loop(),
        )

        @app.agent(app.channel(), name="intake")
        async def intake_agent(jobs: faust.StreamT[Job[list[Fetched]]]) -> None:
            async for job in jobs:
                with job.working() as batch:
                    await log.append_spans([intake.span(fetched) for fetched in batch])

        @app.agent(app.channel(), name="resolver")
        async def resolver_agent(jobs: faust.StreamT[Job[LogBatch]]) -> None:
            async for job in jobs:
                with job.working() as batch:
                    await resolver.handle(batch)

        self.intake, self.resolver = intake_agent, resolver_agent

    async def __aenter__(self) -> "Agents":
        await self.app.start()
        # Faust opens its channels on a partition assignment, which never comes here.
        self.app.flow_control.resume()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.app.stop()


async def feed(
    agent: faust.types.AgentT, batches: AsyncGenerator[_Batch, None], stopping: asyncio.Event
) -> None:
    """Hand an agent one batch after another, and raise whatever it raises."""
    async with aclosing(batches):
        async for batch in batches:
            if stopping.is_set():
                return
            job = Job(batch)
            await agent.channel.send(value=job)
            await asyncio.shield(job.done)
