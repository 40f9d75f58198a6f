"""Several workers beside one, on Apache Kafka: CPU by stage and worker, memory, latency and F1.

Run it on Linux, from the repository's root:

    python -m benchmarks.sharding costs
    python -m benchmarks.sharding accuracy DATA/historical-50k DATA/musicbrainz-20k
"""

import argparse
import asyncio
import json
import random
import re
import tempfile
import time
import tracemalloc
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.request import urlopen

import msgspec
import numpy as np

from benchmarks.kafka_throughput import alert_latencies, cpu_seconds, send
from scripts import broker
from stream_er import Deduplicator
from stream_er.engine import Engine
from stream_er.engine.log import Put, Switch
from stream_er.engine.sharding import Shards
from stream_er.engine.sharding.shards import LocalLink
from stream_er.evaluation.labelled import read_labelled_set
from stream_er.evaluation.pairwise import pairwise_quality
from stream_er.records import Record, Rules
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.synthetic import people
from stream_er_agents.sources.records import RecordMessages
from tests.kafka.harness import Command, Service

ADAPTATION_RECORDS = 10_000
STANDBY_SECONDS = 7  # for it to copy the last changes, which is part of its cost
PAGE = 4096
STAGES = ("intake", "embed", "probe", "score", "resolver", "shards")


def adapted_bundle(records: Sequence[Record], rules: Rules, path: Path) -> Path:
    """One model for every layout, so that only the layout differs."""
    with tempfile.TemporaryDirectory() as folder, Deduplicator(folder, Settings()) as store:
        store.add(records, rules=rules)
        path.write_bytes(store.engine.model.to_bytes())
    return path


@contextmanager
def running(
    brokers: str, count: int, shards: int, bundle: Path, rules: Rules
) -> Iterator[tuple[Service, list[Command]]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Service(brokers, Path(folder))) as service,
    ):
        file = Path(folder, "settings.toml")
        lines = (f"{key} = {json.dumps(item)}" for key, item in msgspec.to_builtins(rules).items())
        file.write_text("\n".join(["[rules]", *lines]))
        settings = {"kafka__shards": shards, "model__starter": bundle, "web__port": 0}
        settings |= {"kafka__session_seconds": 60}  # so that a busy machine moves no shard
        workers = [
            service.start("worker", "--state", number, "--settings", file, **settings)
            for number in range(count)
        ]
        service.until(lambda: all("Serving" in worker.output for worker in workers))
        service.until(lambda: all(worker.duties not in ([], ["none"]) for worker in workers))
        yield service, sorted(workers, key=lambda worker: "resolver" not in worker.duties)


def readings(worker: Command) -> np.ndarray:
    """CPU seconds in all and in each stage, and resident bytes."""
    with urlopen(re.findall(r"http://[\d.:]+", worker.output)[-1] + "/metrics") as response:
        page = dict(line.rsplit(" ", 1) for line in response.read().decode().splitlines())
    stages = (page.get(f'stream_er_stage_cpu_seconds_total{{stage="{s}"}}', 0) for s in STAGES)
    resident = page["process_resident_memory_bytes"]
    return np.array([cpu_seconds(worker.process.pid), *stages, resident], float)


@contextmanager
def measuring(service: Service, workers: list[Command], what: str, count: int) -> Iterator[None]:
    before, started = list(map(readings, workers)), time.monotonic()
    yield
    service.settle()
    print(f"  {count:,} {what} in {time.monotonic() - started:.1f} s; for each, by worker:")
    time.sleep(STANDBY_SECONDS if len(workers) > 1 else 0)
    for worker, first in zip(workers, before, strict=True):
        *seconds, resident = (readings(worker) - first) / count
        total, *stages = (f"{item * 1e6:.1f}" for item in seconds)
        parts = ", ".join(map(" ".join, zip(STAGES, stages, strict=True)))
        duties = ", ".join(worker.duties)
        print(f"    {total} CPU-µs ({parts}), {resident:,.0f} resident bytes: {duties}", flush=True)


def delete(service: Service, records: list[Record]) -> None:
    for key, _ in map(RecordMessages(service.settings).encode, records):
        service.producer.send(service.topics.records, None, key)
    service.producer.flush()


def array_bytes(item: object, seen: set[int]) -> int:
    """Of every array that `item` leads to. Pages of zeros are room to grow, and take no memory."""
    if id(item) in seen:
        return 0
    seen.add(id(item))
    if isinstance(item, np.ndarray):
        data = np.ascontiguousarray(item).reshape(-1).view(np.uint8)
        return PAGE * int(data[: len(data) // PAGE * PAGE].reshape(-1, PAGE).any(axis=1).sum())
    if isinstance(item, dict):
        return sum(array_bytes(part, seen) for part in item.values())
    if isinstance(item, tuple | list):
        return sum(array_bytes(part, seen) for part in item)
    return array_bytes(vars(item), seen) if hasattr(item, "__dict__") else 0


def show_state(records: list[Record], shards: int, bundle: Path) -> None:
    """What each record adds, and costs a restart. The shards run here, to be looked into."""
    link, count = LocalLink(shards), len(records)
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        engine = Engine(store, Settings(), Shards(shards, link) if shards > 1 else None)
        engine.apply([Switch(bundle.read_bytes())])
        engine.warm_up()
        store.commit()
        holders = link.shards if shards > 1 else [engine.active.matcher]
        empty, blank = [array_bytes(holder, set()) for holder in holders], opened_bytes(store)
        engine.apply(map(Put, records))
        tables = max(array_bytes(item, set()) - n for item, n in zip(holders, empty, strict=True))
        stored = sum(len(key) + len(value or b"") for key, value in store.staged.items())
        store.commit()
        print(
            f"  bytes a record: {tables / count:,.0f} in the largest matcher, "
            f"{(opened_bytes(store) - blank) / count:,.0f} in the resolver, "
            f"{stored / count:,.0f} stored"
        )
        times = [time.process_time()]
        engine = Engine(store, Settings(), Shards.local(shards) if shards > 1 else None)
        times.append(time.process_time())
        engine.warm_up()
        opening, filling = np.diff([*times, time.process_time()]) / count * 1e6
        print(
            f"  CPU-µs a record to restart: {opening:.1f} to open, {filling:.1f} to fill the tables"
        )


def opened_bytes(store: Store) -> int:
    """The memory of an engine that has not filled its tables."""
    tracemalloc.start()
    engine = Engine(store, Settings())
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del engine
    return size


def costs(brokers: str, folder: Path, options: argparse.Namespace) -> None:
    count, changes = options.records, options.changes
    records = [record for record, _ in people(count + options.rate * options.seconds + 1, 1)]
    bundle = adapted_bundle(records[:ADAPTATION_RECORDS], Rules(), folder / "model")
    first, bulk, paced = records[:1], records[1 : count + 1], records[count + 1 :]
    chosen = random.Random(0).sample(bulk, 2 * changes)
    updated = [Record(r.key, dict([*r.values.items()][:-1])) for r in chosen[:changes]]
    for shards in options.shards:
        print(f"{shards} shards on {shards} workers")
        show_state(bulk, shards, bundle)
        with running(brokers, shards, shards, bundle, Rules()) as (service, workers):
            service.send_records(first)  # every shard then has its model
            service.settle()
            with measuring(service, workers, "new records", count):
                asyncio.run(send(service, bulk))
            with measuring(service, workers, "updates", changes):
                asyncio.run(send(service, updated))
            with measuring(service, workers, "deletes", changes):
                delete(service, chosen[changes:])
            latencies = asyncio.run(alert_latencies(service, paced, options.rate))
            median, p99 = np.percentile(latencies, [50, 99]) * 1000
            print(f"  latency at {options.rate:,}/s: median {median:.0f} ms, p99 {p99:.0f} ms")


def accuracy(brokers: str, folder: Path, options: argparse.Namespace) -> None:
    for target in map(read_labelled_set, options.sets):
        bundle = adapted_bundle(target.records, target.rules, folder / "model")
        for seed in range(options.seeds):
            records = random.Random(seed).sample(target.records, len(target.records))
            f1s = []
            for count, shards in ((1, 1), (3, 4)):
                with running(brokers, count, shards, bundle, target.rules) as (service, _):
                    # On one partition, so that both see the same order, which moves F1 by itself.
                    encode = RecordMessages(service.settings).encode
                    for key, value in map(encode, records):
                        service.producer.send(service.topics.records, value, key, partition=0)
                    service.producer.flush()
                    service.settle()
                    found = service.entities()
                f1s.append(pairwise_quality(target, [found[r.key] for r in target.records]).f1)
            print(
                f"{target.name}, order {seed}: F1 {f1s[0]:.4f} with one worker, {f1s[1]:.4f} with "
                f"three on four shards ({f1s[1] - f1s[0]:+.4f})",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("costs", help="on generated people, with a worker for each shard")
    command.set_defaults(measure=costs)
    command.add_argument("--shards", type=int, nargs="+", default=[1, 2, 4])
    command.add_argument("--records", type=int, default=100_000)
    command.add_argument("--changes", type=int, default=2000, help="updates, and as many deletes")
    command.add_argument("--rate", type=int, default=1000, help="records a second, for latency")
    command.add_argument("--seconds", type=int, default=10, help="length of the latency run")
    command = commands.add_parser("accuracy", help="three workers on four shards, beside one")
    command.set_defaults(measure=accuracy)
    command.add_argument("sets", type=Path, nargs="+", help="folders of labelled sets")
    command.add_argument("--seeds", type=int, default=1, help="how many arrival orders")
    options = parser.parse_args()
    with broker.temporary() as brokers, tempfile.TemporaryDirectory() as folder:
        options.measure(brokers, Path(folder), options)


if __name__ == "__main__":
    main()
