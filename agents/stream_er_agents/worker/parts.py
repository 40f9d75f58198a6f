"""What a worker has, whatever its duties."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

from aiokafka import AIOKafkaProducer

from stream_er.settings import Settings
from stream_er_agents.cluster import Cluster
from stream_er_agents.replica import Replica
from stream_er_agents.worker.agents import Agents
from stream_er_agents.worker.group import Group

_T = TypeVar("_T")


@dataclass(frozen=True)
class Parts:
    settings: Settings
    cluster: Cluster
    replica: Replica
    group: Group
    agents: Agents
    sender: AIOKafkaProducer  # for what is in no transaction
    store_thread: Executor

    @property
    def name(self) -> str:
        return self.group.duties.worker

    async def with_store(self, work: Callable[[], _T]) -> _T:
        """One thread uses the store and the engine, so the event loop can keep up heartbeats."""
        return await asyncio.get_running_loop().run_in_executor(self.store_thread, work)
