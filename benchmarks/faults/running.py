"""One run: start the service, stream through the faults, stop it, and judge its topics."""

import logging
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.faults import checker, evidence, workload
from benchmarks.faults.brokers import Brokers
from benchmarks.faults.feeder import Feeder
from benchmarks.faults.fleet import Member, supervised
from benchmarks.faults.injecting import FAULTS
from benchmarks.faults.replay import replay
from benchmarks.faults.scene import Scene, StallError
from stream_er.engine.engine import load_kernels
from stream_er.queries.consistency import check
from stream_er.settings.kafka import KafkaSettings
from stream_er_agents.kafka.cluster import Cluster

logger = logging.getLogger(__name__)

_PREFIX = "faults"
_SLICE_SECONDS = 1.5
_OVERLAP_SHARE = 0.3  # of the faults, which strike before the last one's backlog is cleared


@dataclass(frozen=True)
class Plan:
    operations: int = 100_000
    faults: int = 40
    workers: int = 3
    shards: int = 4
    brokers: int = 1
    seed: int = 1
    session_seconds: float = 6
    patience_seconds: float = 600  # for each recovery
    kinds: tuple[str, ...] = tuple(FAULTS)
    without: tuple[str, ...] = ()  # the safeguards to remove

    def schedule(self) -> list[str]:
        """Every kind equally often, in a seeded order. Only three brokers can lose one."""
        possible = [kind for kind in self.kinds if kind != "broker-loss" or self.brokers >= 3]
        kinds = [possible[number % len(possible)] for number in range(self.faults)]
        return random.Random(self.seed).sample(kinds, len(kinds))


@dataclass
class Outcome:
    topics: evidence.Topics
    sent: list[tuple[str, int, int]]
    replayed: checker.Replayed
    findings: dict[str, list[Any]]
    exits: Counter[str]  # why processes ended by themselves


def run(plan: Plan, directory: Path) -> Outcome:
    load_kernels()  # compiled once here, and not by each worker
    with ExitStack() as stack:
        scene = _start(plan, directory, stack)
        try:
            _stream(plan, scene)
            seen = _finish(scene)
        except StallError as error:  # the topics may show why
            seen = {"stalls": [str(error)]}
        sent = scene.feeder.confirmed()
        topics = evidence.read_topics(scene.brokers.address, _PREFIX)
    entries = evidence.log_entries(topics)
    logger.info("Replaying %d entries", len(entries))
    replayed = replay(entries, plan.shards, directory / "replay")
    findings = checker.findings(topics, sent, entries, replayed)
    findings |= {name: cases for name, cases in seen.items() if cases}
    lines = (line for member in (*scene.workers, scene.retrainer) for line in member.exits)
    return Outcome(topics, sent, replayed, findings, Counter(map(_without_time, lines)))


def _start(plan: Plan, directory: Path, stack: ExitStack) -> Scene:
    brokers = stack.enter_context(closing(Brokers(directory, plan.brokers)))
    brokers.make_whole(plan.patience_seconds)  # or the topics would get fewer replicas
    kafka = KafkaSettings(brokers.address, _PREFIX, session_seconds=plan.session_seconds)
    cluster = stack.enter_context(closing(Cluster(kafka)))
    operations = workload.operations(plan.operations, plan.seed)
    feeder = stack.enter_context(closing(Feeder(cluster, operations)))
    settings = {
        "kafka__brokers": brokers.address,
        "kafka__prefix": _PREFIX,
        "kafka__shards": plan.shards,
        "kafka__session_seconds": plan.session_seconds,
        "kafka__golden": "true",
        "kafka__log_format": "text",
        # Each new label makes retraining due, and each new model rematches the store.
        "kafka__retrain_seconds": max(5, plan.operations / 1000),
        "web__port": 0,
    }
    workers = [
        Member("worker", directory / f"worker-{number}", settings, plan.without)
        for number in range(plan.workers)
    ]
    retrainer = Member("retrainer", directory / "retrainer", settings, ())
    stack.enter_context(supervised([*workers, retrainer]))
    dice = random.Random(plan.seed)
    return Scene(dice, kafka, brokers, workers, retrainer, feeder, plan.patience_seconds)


def _stream(plan: Plan, scene: Scene) -> None:
    """Each fault strikes while a slice of the operations is being sent."""
    size = plan.operations // (plan.faults + 2)
    scene.feeder.feed(size)
    with ThreadPoolExecutor(1) as thread:
        for number, kind in enumerate(plan.schedule()):
            if scene.dice.random() >= _OVERLAP_SHARE or not number:
                scene.catch_up()
            feeding = thread.submit(scene.feeder.feed, size, _SLICE_SECONDS)
            time.sleep(scene.dice.uniform(0.1, 0.9) * _SLICE_SECONDS)
            logger.info("Fault %d of %d: %s", number + 1, plan.faults, kind)
            FAULTS[kind](scene)
            feeding.result()
    scene.feeder.feed(None)


def _finish(scene: Scene) -> dict[str, list[str]]:
    """Stops the service once it is idle. Gives what is wrong that no topic shows."""
    scene.catch_up()
    scene.retrainer.retire().kill()
    scene.retrainer.process.wait()
    scene.catch_up(with_rematch=True)
    damage = check(scene.resolver().state)  # another worker's copy may be catching up
    scene.until("the workers to serve", lambda: all(w.is_serving for w in scene.workers))
    for worker in scene.workers:
        worker.retire().terminate()
    unclean = [w.state.name for w in scene.workers if w.process.wait(scene.patience_seconds)]
    return {"problems in the resolver's store": damage, "unclean stops": unclean}


def _without_time(line: str) -> str:
    return line.partition(" ")[2][:160]
