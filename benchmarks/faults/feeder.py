"""Sends the workload, and confirms every delivery, also across a broker's restart."""

import threading
import time
from collections.abc import Iterable, Iterator
from itertools import islice

from benchmarks.faults.workload import Outgoing
from stream_er_agents.kafka.cluster import Cluster

_STEPS = 20


class Feeder:
    def __init__(self, cluster: Cluster, operations: Iterator[list[Outgoing]]) -> None:
        self._prefix = cluster.settings.prefix
        self._operations = operations
        self._producer = cluster.producer(delivery_timeout_ms=600_000, reconnect_backoff_max_ms=500)
        self._turn = threading.Lock()
        self._deliveries: list = []

    def feed(self, count: int | None, seconds: float = 0) -> None:
        """The next `count` operations, or all, spread over `seconds`."""
        for step in range(_STEPS):
            with self._turn:  # a record's messages must keep their order
                for messages in islice(self._operations, count and (count + step) // _STEPS):
                    self.send(messages)
            time.sleep(seconds / _STEPS)

    def send(self, messages: Iterable[Outgoing]) -> None:
        for topic, key, value in messages:
            self._deliveries.append(self._producer.send(f"{self._prefix}.{topic}", value, key))

    def confirmed(self) -> list[tuple[str, int, int]]:
        """The topic, partition and offset of everything that was sent."""
        self._producer.flush()
        sent = (delivery.get() for delivery in self._deliveries)
        return [(item.topic.partition(".")[2], item.partition, item.offset) for item in sent]

    def close(self) -> None:
        self._producer.close(timeout=1)
