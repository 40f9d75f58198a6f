"""The Faust app and its agents: intake, the matcher and the resolver.

They take whole batches from channels, and Faust's own Kafka clients stay off: its consumer
commits past failed messages, and its producer cannot join the resolver's transaction.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import TypeVar

import faust
import mode
from faust.app import BootStrategy

from stream_er_agents.errors import SupersededError
from stream_er_agents.kafka.cluster import Cluster

_Batch = TypeVar("_Batch")


class Job:
    """A batch for an agent. Its reader waits for the outcome, so none is lost or piles up."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = work
        self.outcome: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        if self.outcome.cancelled():
            return
        working = asyncio.ensure_future(self._work())
        self.outcome.add_done_callback(lambda _: working.cancel())  # its reader is stopping
        await asyncio.wait([working])  # Faust would log an error, and go on with the next batch
        # A cancellation that escapes from a Kafka client leaves the batch half done.
        cut_short = working.cancelled()
        error = SupersededError("a batch was cut short") if cut_short else working.exception()
        if self.outcome.cancelled():
            return
        if error:
            self.outcome.set_exception(error)
        else:
            self.outcome.set_result(None)


class _AgentsOnly(BootStrategy):
    enable_kafka = False
    enable_sensors = False


class _App(faust.App):
    BootStrategy = _AgentsOnly
    logger = logging.getLogger("faust.app")  # not ours, which is shown at a finer level


class Agents:
    def __init__(self, cluster: Cluster, directory: Path) -> None:
        self.app = app = _App(
            cluster.settings.prefix,
            broker=[f"kafka://{item}" for item in cluster.client_options["bootstrap_servers"]],
            datadir=directory / "faust",
            web_enabled=False,
            agent_supervisor=mode.CrashingSupervisor,
            loop=asyncio.get_running_loop(),
        )
        self.intake, self.matcher, self.resolver = (
            app.agent(app.channel(), name=name)(_work_through)
            for name in ("intake", "matcher", "resolver")
        )

    async def __aenter__(self) -> "Agents":
        await self.app.start()
        # Faust opens its channels on a partition assignment, which never comes here.
        self.app.flow_control.resume()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.app.stop()


async def _work_through(jobs: faust.StreamT[Job]) -> None:
    async for job in jobs:
        await job.run()


async def feed(
    agent: faust.types.AgentT,
    batches: AsyncGenerator[_Batch, None],
    handle: Callable[[_Batch], Awaitable[None]],
) -> None:
    """Have an agent handle one batch after another, and raise whatever that raises."""
    async with aclosing(batches):
        async for batch in batches:
            job = Job(partial(handle, batch))
            await agent.channel.send(value=job)
            await job.outcome
