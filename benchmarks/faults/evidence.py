"""The topics, read as docs/reference/topics.md has them. Nothing here comes from stream-er."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import msgspec
from kafka import KafkaConsumer, TopicPartition

INPUTS = ("records", "labels", "models")
_READ = (*INPUTS, "log", "matches", "review", "events", "entities", "golden", "dead-letters")


class Place(NamedTuple):
    topic: str  # without the prefix
    partition: int
    offset: int


class Message(NamedTuple):
    place: Place
    key: bytes | None
    value: bytes | None


Topics = dict[str, list[Message]]


def read_topics(address: str, prefix: str) -> Topics:
    """Every committed message, in order within each partition."""
    topics: Topics = defaultdict(list)
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    with closing(KafkaConsumer(bootstrap_servers=address.split(","), **options)) as consumer:
        partitions = [
            TopicPartition(f"{prefix}.{name}", number)
            for name in (*_READ, "changelog")
            for number in consumer.partitions_for_topic(f"{prefix}.{name}")
        ]
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        while any(consumer.position(partition) < ends[partition] for partition in partitions):
            for partition, messages in consumer.poll(200, max_records=20_000).items():
                name = partition.topic.removeprefix(f"{prefix}.")
                topics[name] += (
                    Message(Place(name, item.partition, item.offset), item.key, item.value)
                    for item in messages
                )
    return topics


def latest(messages: list[Message]) -> dict[bytes, bytes]:
    """What compaction would leave."""
    last = {message.key: message.value for message in messages}
    return {key: value for key, value in last.items() if value is not None}


def joined(messages: list[Message]) -> Iterator[tuple[list[Place], bytes | None]]:
    """Each run of chunks, and its payload if that is whole."""
    runs: list[list[Message]] = []
    for message in messages:
        if not runs or json.loads(message.key)["index"] != len(runs[-1]):
            runs.append([])
        runs[-1].append(message)
    for run in runs:
        payload = b"".join(message.value for message in run)
        is_whole = hashlib.sha256(payload).hexdigest() == json.loads(run[0].key)["sha256"]
        yield [message.place for message in run], payload if is_whole else None


def place_of(origin: list[Any]) -> Place:
    topic, partition, _ = origin[0].split("/")
    return Place(topic.partition(".")[2], int(partition), origin[1])


def log_entries(topics: Topics) -> list[dict[str, Any]]:
    """The log, with each input at its first place that leaves no earlier input out."""
    entries, reached, term = [], defaultdict(int), 0
    for _, payload in joined(topics["log"]):
        if payload is None or (frame := msgspec.msgpack.decode(payload))["term"] < term:
            continue
        term = frame["term"]
        entries += frame["controls"]
        for span in frame["spans"]:
            position = reached[span["stream"]]
            if span["start"] <= position:
                entries += (entry for entry in span["entries"] if entry["origin"][1] >= position)
                reached[span["stream"]] = max(position, span["end"])
    return entries
