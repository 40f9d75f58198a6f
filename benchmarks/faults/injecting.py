"""The faults. Each is done to real processes and files, from outside."""

import dataclasses
import logging
import resource
import signal
import time
from collections.abc import Callable
from contextlib import closing

from benchmarks.faults.scene import Scene
from benchmarks.faults.workload import poison
from stream_er.errors import StoreError
from stream_er.matching import Model
from stream_er.storage.backups import back_up, restore
from stream_er_agents.errors import ServiceError
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.publishing import publish_bundle

logger = logging.getLogger(__name__)


def kill_worker(scene: Scene) -> None:
    """It is back at once, or only after its duties have moved."""
    with scene.any_worker().ended():
        time.sleep(scene.dice.choice([0, 1.5]) * scene.settings.session_seconds)


def stop_worker(scene: Scene) -> None:
    with scene.any_worker().ended(signal.SIGTERM):
        pass


def kill_retrainer(scene: Scene) -> None:
    with scene.retrainer.ended():
        pass


def pause_worker(scene: Scene) -> None:
    """It wakes only once the others have done its work, and so with stale work in hand."""
    process = scene.any_worker().process
    process.send_signal(signal.SIGSTOP)
    time.sleep(1.5 * scene.settings.session_seconds)
    if len(scene.workers) > 1:
        scene.catch_up()
    process.send_signal(signal.SIGCONT)


def restart_broker(scene: Scene) -> None:
    scene.brokers.make_whole(scene.patience_seconds)
    scene.brokers.kill(scene.dice.choice(scene.brokers.nodes))
    scene.brokers.start()


def lose_broker(scene: Scene) -> None:
    """The leader of something that every commit needs. It is down until a broker's next fault."""
    scene.brokers.make_whole(scene.patience_seconds)
    ours = (f"{scene.settings.prefix}.{name}" for name in ("changelog", "log"))
    topics = ["__transaction_state", *ours, "__consumer_offsets"]
    topic = topics[scene.brokers_lost % len(topics)]
    scene.brokers_lost += 1
    leader = scene.until(f"a leader of {topic}", lambda: scene.brokers.leader_of(topic))
    logger.info("Killing broker %d, which leads %s", leader, topic)
    scene.feeder.feed(20)  # the wait may have outlasted the messages that were being sent
    scene.brokers.kill(leader)
    scene.feeder.feed(20)
    scene.catch_up()


def wipe_disk(scene: Scene) -> None:
    with (worker := scene.any_worker()).ended():
        worker.wipe()


def restore_backup(scene: Scene) -> None:
    """The backup is made while the worker runs, and is out of date when it is restored."""
    worker = scene.resolver()
    file = worker.state.with_suffix(".backup")

    def is_backed_up() -> bool:
        try:
            return bool(back_up(worker.state, file))
        except StoreError:  # it has just been wiped
            return False

    scene.until("a store to back up", is_backed_up)
    scene.feeder.feed(20)
    scene.catch_up()
    with worker.ended():
        worker.wipe()
        restore(file, worker.state)
    file.unlink()


def fail_disk_writes(scene: Scene) -> None:
    """With a file size limit of nothing, the kernel refuses the process's every write."""
    process = scene.resolver().process
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))

    def has_exited() -> bool:
        scene.feeder.feed(1)
        return process.poll() is not None

    scene.until("a worker that cannot write to exit", has_exited)


def switch_model(scene: Scene) -> None:
    """To the starter under a new number. The retrainer's own models cause more switches."""
    bundle = dataclasses.replace(Model.starter(), number=scene.dice.randrange(1000)).to_bytes()

    def is_published() -> bool:
        try:
            with closing(Cluster(scene.settings, create=False)) as cluster:
                publish_bundle(cluster, bundle)
        except ServiceError:  # the broker is starting, or the retrainer is publishing
            return False
        return True

    scene.until("a model to be published", is_published)


def send_poison(scene: Scene) -> None:
    scene.feeder.send(poison(scene.dice))


FAULTS: dict[str, Callable[[Scene], None]] = {
    "kill-worker": kill_worker,
    "stop-worker": stop_worker,
    "kill-retrainer": kill_retrainer,
    "pause": pause_worker,
    "broker-restart": restart_broker,
    "broker-loss": lose_broker,
    "wiped-disk": wipe_disk,
    "old-backup": restore_backup,
    "failed-write": fail_disk_writes,
    "model-switch": switch_model,
    "poison": send_poison,
}
