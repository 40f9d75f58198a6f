"""What a fault acts on, and waiting for the service."""

import random
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from benchmarks.faults.brokers import Brokers
from benchmarks.faults.feeder import Feeder
from benchmarks.faults.fleet import Member
from stream_er.settings.kafka import KafkaSettings
from stream_er_agents.errors import ServiceError
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.status import read_status

_TOLERATED_EXITS = 3  # of each worker, in one wait
_T = TypeVar("_T")


class StallError(Exception):
    """The service did not recover."""


@dataclass
class Scene:
    dice: random.Random
    settings: KafkaSettings
    brokers: Brokers
    workers: list[Member]
    retrainer: Member
    feeder: Feeder
    patience_seconds: float
    brokers_lost: int = 0

    def any_worker(self) -> Member:
        """The resolver's has most to lose, so it is chosen more often."""
        chosen = self.dice.choice(self.workers)
        return self.resolver() if self.dice.random() < 0.5 else chosen

    def resolver(self) -> Member:
        return self.until("a resolver", lambda: next((w for w in self.workers if w.resolves), None))

    def until(self, what: str, condition: Callable[[], _T | None]) -> _T:
        deadline, exits = time.monotonic() + self.patience_seconds, self._count_exits()
        while not (found := condition()):
            if time.monotonic() > deadline:
                raise StallError(f"waited in vain for {what}")
            if self._count_exits() > exits + _TOLERATED_EXITS * len(self.workers):
                raise StallError(f"workers kept exiting during the wait for {what}")
            time.sleep(0.5)
        return found

    def catch_up(self, *, with_rematch: bool = False) -> None:
        def is_done() -> bool:
            try:
                with closing(Cluster(self.settings, create=False)) as cluster:
                    status = read_status(cluster)
            except ServiceError:  # the broker is starting
                return False
            if status.store is None or with_rematch and status.store.rematch_waiting:
                return False
            return not any(item.lag for item in status.inputs)

        self.feeder.confirmed()
        self.until("the workers to catch up", is_done)

    def _count_exits(self) -> int:
        return sum(len(worker.exits) for worker in self.workers)
