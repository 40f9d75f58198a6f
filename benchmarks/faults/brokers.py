"""The Kafka cluster of a run. Each node is a broker and a controller."""

import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from scripts import broker


class Brokers:
    """Its nodes are numbered from 1, as Kafka knows them."""

    def __init__(self, directory: Path, count: int) -> None:
        self.nodes = range(1, count + 1)
        self._replicas = min(3, count)
        self._directory, self._cluster_id = directory, uuid.uuid4()
        self._ports = {node: broker.free_port() for node in self.nodes}
        self._controllers = {node: f"{broker.HOST}:{broker.free_port()}" for node in self.nodes}
        self._running: dict[int, subprocess.Popen[bytes]] = {}
        self.address = ",".join(f"{broker.HOST}:{port}" for port in self._ports.values())

    def start(self) -> None:
        """Those that are down, together, since none serves until a majority is up."""
        with ThreadPoolExecutor(len(self.nodes)) as threads:
            list(threads.map(self._start, set(self.nodes) - self._running.keys()))

    def make_whole(self, patience_seconds: float) -> None:
        """Returns once every node serves and every replica is in sync, so that one can be lost."""
        self.start()
        deadline = time.monotonic() + patience_seconds
        while not self._is_whole():
            if time.monotonic() > deadline:
                raise broker.BrokerError(f"some partition lacks {self._replicas} replicas in sync")
            time.sleep(0.5)

    def kill(self, node: int) -> None:
        process = self._running.pop(node)
        process.kill()
        process.wait()

    def close(self) -> None:
        for node in list(self._running):
            self.kill(node)

    def leader_of(self, topic: str) -> int | None:
        _, partitions = self._describe([topic])
        return next((item["leader_id"] for item in partitions if item["leader_id"] > 0), None)

    def _is_whole(self) -> bool:
        serving, partitions = self._describe(None)
        is_in_sync = all(len(item["isr_nodes"]) == self._replicas for item in partitions)
        return serving == len(self.nodes) and is_in_sync

    def _describe(self, topics: list[str] | None) -> tuple[int, list[dict[str, Any]]]:
        """How many nodes serve, and the partitions of these topics or of all."""
        try:
            with closing(KafkaAdminClient(bootstrap_servers=self.address.split(","))) as admin:
                nodes, found = admin.describe_cluster()["brokers"], admin.describe_topics(topics)
        except KafkaError:
            return 0, []
        serving = sum(not node.get("is_fenced") for node in nodes)
        return serving, [partition for topic in found for partition in topic["partitions"]]

    def _start(self, node: int) -> None:
        port = self._ports[node]
        voters = (f"{number}@{address}" for number, address in self._controllers.items())
        properties = {
            "node.id": str(node),
            "listeners": f"PLAINTEXT://{broker.HOST}:{port},CONTROLLER://{self._controllers[node]}",
            "controller.quorum.voters": ",".join(voters),
            "offsets.topic.replication.factor": str(self._replicas),
            "transaction.state.log.replication.factor": str(self._replicas),
            "transaction.state.log.min.isr": str(self._replicas // 2 + 1),
            # A broker that was killed cannot come back until its old session has run out.
            "broker.session.timeout.ms": "6000",
            "broker.heartbeat.interval.ms": "500",
            "group.min.session.timeout.ms": "1000",
        }
        directory = self._directory / f"broker-{node}"
        self._running[node] = broker.start(directory, port, properties, self._cluster_id)
