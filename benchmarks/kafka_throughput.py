"""Kafka in to Kafka out: records per CPU-second of the worker, and latency at a steady rate.

Run it on Linux, from the repository's root: python -m benchmarks.kafka_throughput
"""

import argparse
import asyncio
import tempfile
import time
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
from aiokafka import AIOKafkaProducer, TopicPartition

from benchmarks.measuring import cpu_seconds
from scripts import broker
from stream_er.records import Record, RecordKey
from stream_er.synthetic import people
from stream_er_agents.kafka import clients
from stream_er_agents.sources.records import RecordMessages
from tests.kafka.harness import Service

ADAPTATION_RECORDS = 10_000


def adapt(service: Service, **settings: object) -> bool:
    """Run the retrainer once, and wait until the worker uses any model that it publishes."""
    if published := "Published" in service.run("retrainer", "--once", **settings):
        service.until(service.switched_models)
    return published


async def send(service: Service, records: list[Record], times: list[float] | None = None) -> None:
    """One message a record: at the given times, or as fast as possible."""
    encode = RecordMessages(service.settings).encode
    partitions, deliveries = service.settings.kafka.partitions, []
    options = {"linger_ms": 0 if times else 20, "max_batch_size": 256 << 10}
    async with AIOKafkaProducer(**service.cluster.client_options, **options) as producer:
        for number, record in enumerate(records):
            if times:
                await asyncio.sleep(times[number] - time.monotonic())
            key, value = encode(record)
            deliveries.append(
                await producer.send(service.topics.records, value, key, number % partitions)
            )
        await asyncio.gather(*deliveries)


async def alert_latencies(service: Service, records: list[Record], rate: int) -> list[float]:
    """From a record's planned send, so that stalls count, until its entity id can be read.

    Its matches commit in the same transaction. They are not timed themselves, because a match
    between two old records may be the work of a third, much later one.
    """
    partition = TopicPartition(service.topics.entities, 0)
    latencies: dict[RecordKey, float] = {}
    async with clients.consumer(service.cluster) as consumer:
        clients.assign(consumer, {partition: service.end_offsets(partition.topic)[partition]})
        consumer.resume(partition)
        start = time.monotonic() + 1
        planned = {record.key: start + number / rate for number, record in enumerate(records)}

        async def send_and_settle() -> None:
            await send(service, records, list(planned.values()))
            await asyncio.to_thread(service.settle)

        sending = asyncio.create_task(send_and_settle())
        while (fetched := await consumer.getmany(timeout_ms=500)) or not sending.done():
            now = time.monotonic()
            for message in fetched.get(partition, ()):
                key = msgspec.json.decode(message.key, type=RecordKey)
                if key in planned:
                    latencies.setdefault(key, now - planned[key])
        await sending
    return list(latencies.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000, help="in the throughput run")
    parser.add_argument("--rate", type=int, default=1000, help="records a second, for latency")
    parser.add_argument("--seconds", type=int, default=20, help="length of the latency run")
    parser.add_argument("--starter", action="store_true", help="do not adapt the model first")
    parser.add_argument("--golden", action="store_true", help="keep the golden topic too")
    options = parser.parse_args()
    bulk_end = ADAPTATION_RECORDS + options.records
    records = [record for record, _ in people(bulk_end + options.rate * options.seconds, 1)]

    with (
        broker.temporary() as brokers,
        tempfile.TemporaryDirectory() as directory,
        closing(Service(brokers, Path(directory))) as service,
    ):
        pid = service.worker(web__port=0, kafka__golden=str(options.golden).lower()).process.pid
        asyncio.run(send(service, records[:ADAPTATION_RECORDS]))
        service.settle()
        print("model:", "adapted" if not options.starter and adapt(service) else "starter")

        cpu, started = cpu_seconds(pid), time.monotonic()
        asyncio.run(send(service, records[ADAPTATION_RECORDS:bulk_end]))
        service.settle()
        cpu, wall = cpu_seconds(pid) - cpu, time.monotonic() - started
        print(
            f"throughput: {options.records / cpu:,.0f} records per CPU-second of the worker "
            f"({options.records:,} records, {cpu:.1f} CPU-s, {wall:.1f} s)"
        )

        cpu = cpu_seconds(pid)
        latencies = asyncio.run(alert_latencies(service, records[bulk_end:], options.rate))
        median, p99, worst = np.percentile(latencies, [50, 99, 100]) * 1000
        print(
            f"latency at {options.rate:,}/s: median {median:.0f} ms, p99 {p99:.0f} ms, "
            f"worst {worst:.0f} ms ({len(latencies):,} records, {cpu_seconds(pid) - cpu:.1f} CPU-s)"
        )


if __name__ == "__main__":
    main()
