"""What the agents and the HTTP server of one worker share."""

from dataclasses import dataclass

from aiokafka import AIOKafkaProducer

from stream_er.settings import Settings
from stream_er_agents.concurrency import Threads
from stream_er_agents.kafka.changelog import Replica
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.group import Group


@dataclass(frozen=True)
class WorkerContext:
    """What a worker has, whatever it is assigned."""

    settings: Settings
    cluster: Cluster
    replica: Replica
    group: Group
    sender: AIOKafkaProducer  # for what is in no transaction
    threads: Threads

    @property
    def name(self) -> str:
        return self.group.assignment.worker
