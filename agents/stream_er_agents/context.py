"""What the parts of one worker share, and how its tasks start and stop together."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeVar

from aiokafka import AIOKafkaProducer

from stream_er.settings import Settings
from stream_er_agents.agents.app import Agents
from stream_er_agents.kafka.changelog import Replica
from stream_er_agents.kafka.clients import CLOSE_SECONDS
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.group import Group

_T = TypeVar("_T")


@dataclass(frozen=True)
class WorkerContext:
    """What a worker has, whatever it is assigned."""

    settings: Settings
    cluster: Cluster
    replica: Replica
    group: Group
    agents: Agents
    sender: AIOKafkaProducer  # for what is in no transaction
    store_thread: Executor

    @property
    def name(self) -> str:
        return self.group.assignment.worker

    async def with_store(self, work: Callable[[], _T]) -> _T:
        """One thread uses the store and the engine, so the event loop can keep up heartbeats."""
        return await asyncio.get_running_loop().run_in_executor(self.store_thread, work)


async def until_first_ends(*work: Coroutine[Any, Any, object]) -> None:
    """Then cancel the others, and raise the error that ended it."""
    tasks = [asyncio.create_task(item) for item in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
            task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        await asyncio.wait(tasks, timeout=2 * CLOSE_SECONDS)
    for task in tasks:
        if task in done:
            task.result()
