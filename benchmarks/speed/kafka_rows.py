"""The rows that run on Apache Kafka. The second finds the store as the first left it."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import closing
from functools import cache
from itertools import islice
from typing import NamedTuple

from benchmarks.kafka_throughput import adapt, alert_latencies, send
from benchmarks.measuring import ROOT, Cost, measured, percentile
from benchmarks.speed.bench import Bench
from benchmarks.speed.report import rate, side
from scripts import broker
from stream_er.records import Record
from stream_er.records.files import read_records
from tests.kafka.harness import Service, copy_of

_RATE = 1000
_FOLLOW_SECONDS = 7  # for the standby to copy the last changes
# The forwarder has no state, so its cost per record does not depend on their number.
_FORWARDED, _FORWARDER_WARM_UP = 30_000, 1000


class _Stream(NamedTuple):
    service: Service
    pid: int  # the worker's
    bulk: list[Record]
    bulk_cost: Cost
    unsent: list[Record]


@cache
def _stream(bench: Bench) -> _Stream:
    """A worker whose model has adapted to the first records, and which has taken in the bulk."""
    first = bench.options.stream // 10
    bulk_end = first + bench.options.stream
    folder = bench.people(bulk_end + _RATE * bench.options.seconds)
    records = list(read_records(folder / "records.csv"))
    brokers = bench.enter_context(broker.temporary())
    service = bench.enter_context(closing(Service(brokers, bench.scratch)))
    settings = {"settings": path} if (path := os.environ.get("STREAM_ER_SETTINGS")) else {}
    pid = service.worker(web__port=0, **settings).process.pid
    asyncio.run(send(service, records[:first]))
    service.settle()
    if not adapt(service, **settings):
        print("  The model did not adapt: these figures are the starter's.")
    with measured(pid) as cost:
        asyncio.run(send(service, records[first:bulk_end]))
        service.settle()
    if (resolved := len(service.entities())) != bulk_end:
        raise RuntimeError(f"only {resolved:,} of {bulk_end:,} records got an entity id")
    return _Stream(service, pid, records[first:bulk_end], cost, records[bulk_end:])


def kafka(bench: Bench) -> None:
    """Kafka in to Kafka out: {stream:,} records, one a message"""
    stream = _stream(bench)
    side("stream-er", rate(len(stream.bulk), stream.bulk_cost), stream.bulk_cost)
    forwarded = stream.bulk[:_FORWARDED]
    cost = _forward(bench, stream.service.settings.kafka.brokers, forwarded)
    side("Faust", rate(len(forwarded), cost), cost)
    speed = len(stream.bulk) / stream.bulk_cost.cpu / (len(forwarded) / cost.cpu)
    bench.targets.at_least("kafka: speed, times the forwarder's", speed, 2, 4)


def latency(bench: Bench) -> None:
    """From the planned send to a committed, readable entity id, at 1,000 records a second"""
    stream = _stream(bench)
    with measured(stream.pid) as cost:
        seconds = asyncio.run(alert_latencies(stream.service, stream.unsent, _RATE))
    if len(seconds) != len(stream.unsent):
        raise RuntimeError(f"only {len(seconds):,} of {len(stream.unsent):,} records came out")
    median, p99, worst = (1000 * percentile(seconds, percent) for percent in (50, 99, 100))
    side("stream-er", f"median {median:.0f}, p99 {p99:.0f}, worst {worst:.0f} ms", cost)
    bench.targets.at_most("latency: milliseconds at p99", p99, 100)


def takeover(bench: Bench) -> None:
    """From a standby's getting the duty until it commits a new record, among {file:,}"""
    count = bench.options.file
    unsaved = islice(read_records(bench.people(count) / "records.csv"), count // 200)
    *copies, last = (copy_of(record, f"copy-{record.key.id}") for record in unsaved)
    with broker.temporary() as brokers, closing(Service(brokers, bench.scratch)) as service:
        service.run("seed", "--state", bench.resolved(count).state)
        settings = {"web__port": 0, "kafka__session_seconds": 60}
        resolver = service.worker("resolver", **settings)
        standby = service.latest_worker = service.start("worker", "--state", "standby", **settings)
        service.until((bench.scratch / "standby" / "tables" / "arrays").exists)
        asyncio.run(send(service, copies))
        service.settle()
        time.sleep(_FOLLOW_SECONDS)
        written = service.end_offsets(service.topics.entities)
        resolver.process.terminate()
        service.until(lambda: "resolver" in standby.duties, pause=0.01)
        with measured(standby.process.pid) as cost:
            service.send_records([last])
            service.until(lambda: service.end_offsets(service.topics.entities) != written, 0.02)
    side("stream-er", f"{cost.wall:.2f} s", cost)
    bench.targets.at_most("takeover: seconds until the first commit", cost.wall, 3)


def _forward(bench: Bench, brokers: str, records: list[Record]) -> Cost:
    """On topics of its own, which are made as ours are."""
    with closing(Service(brokers, bench.scratch)) as service:
        topics = service.topics.records, service.topics.entities
        command = [sys.executable, "-m", "benchmarks.speed.peers.forwarder", brokers, *topics]
        env = os.environ | {"FAUST_DATADIR": str(bench.scratch / "faust")}

        def has_forwarded(count: int) -> bool:
            if agent.poll() is not None:
                raise RuntimeError("the forwarder has stopped")
            return sum(service.end_offsets(topics[1]).values()) >= count

        with subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.DEVNULL) as agent:
            try:
                warm_up = records[:_FORWARDER_WARM_UP]
                asyncio.run(send(service, warm_up))
                service.until(lambda: has_forwarded(len(warm_up)))
                with measured(agent.pid) as cost:
                    asyncio.run(send(service, records))
                    service.until(lambda: has_forwarded(len(warm_up) + len(records)))
            finally:
                agent.kill()
    return cost
