"""Drives the real commands against a real broker, and reads their topics as a consumer would."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import pytest
from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import RetriableError

from stream_er.records import Record, RecordKey
from stream_er.settings import Settings
from stream_er.settings.kafka import KafkaSettings
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.publishing import publish_records

# Only ever reached by a failure. It allows for the engine's first compilation.
PATIENCE_SECONDS = 240
_PROGRAM = ("-m", "stream_er")
_T = TypeVar("_T")


def require(found: object, reason: str) -> None:
    """Without it the test is skipped, but in CI it fails."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def environment(**settings: object) -> dict[str, str]:
    """`kafka__prefix="a"` sets `kafka.prefix`. The user's own settings are left out."""
    inherited = {key: text for key, text in os.environ.items() if not key.startswith("STREAM_ER_")}
    return inherited | {f"STREAM_ER_{key.upper()}": str(value) for key, value in settings.items()}


class Command:
    """One `stream-er` process."""

    def __init__(
        self,
        arguments: Iterable[object],
        env: dict[str, str],
        directory: Path,
    ) -> None:
        self._log = directory / f"{uuid.uuid4().hex}.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, *_PROGRAM, *map(str, arguments)],
                env=env,
                cwd=directory,
                stdout=log,
                stderr=log,
            )

    @property
    def output(self) -> str:
        return self._log.read_text()

    @property
    def duties(self) -> list[str]:
        """A worker's latest, such as `["resolver", "shard 0"]`."""
        told = re.findall(r"Duties: ([a-z0-9, ]+)", self.output)
        return told[-1].split(", ") if told else []

    def wait(self) -> int:
        return self.process.wait(PATIENCE_SECONDS)

    def stop(self) -> None:
        self.process.terminate()
        assert self.wait() == 0, self.output

    def kill(self) -> None:
        self.process.kill()
        self.wait()


class Service:
    """One set of topics, and the processes started on it."""

    def __init__(self, brokers: str, directory: Path, prefix: str | None = None) -> None:
        kafka = KafkaSettings(brokers=brokers, prefix=prefix or f"test-{uuid.uuid4().hex[:8]}")
        self.settings = Settings(kafka=kafka)
        self.directory = directory
        self.cluster = Cluster(kafka)
        self.topics = self.cluster.topics
        self.admin = KafkaAdminClient(bootstrap_servers=brokers)
        self.producer = self.cluster.producer()
        self.commands: list[Command] = []
        self.latest_worker: Command | None = None
        self._read: dict[str, list[Any]] = {}

    def close(self) -> None:
        for command in self.commands:
            command.kill()
        for client in (self.producer, self.admin, self.cluster):
            client.close()

    def start(self, *arguments: object, **settings: object) -> Command:
        kafka = self.settings.kafka
        env = environment(kafka__brokers=kafka.brokers, kafka__prefix=kafka.prefix, **settings)
        self.commands.append(Command(arguments, env, self.directory))
        return self.commands[-1]

    def run(self, *arguments: object, **settings: object) -> str:
        command = self.start(*arguments, **settings)
        assert command.wait() == 0, command.output
        return command.output

    def worker(self, state: str = "worker", **settings: object) -> Command:
        settings = {"kafka__session_seconds": 6} | settings  # the least that a broker allows
        worker = self.latest_worker = self.start("worker", "--state", state, **settings)
        self.until(lambda: "Serving" in worker.output)
        return worker

    def until(self, condition: Callable[[], _T], pause: float = 0.1) -> _T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            worker = self.latest_worker
            assert worker is None or worker.process.poll() is None, worker.output
            assert time.monotonic() < deadline, [command.output for command in self.commands]
            time.sleep(pause)
        return result

    def create_topic(self, name: str) -> str:
        """A topic of the user's, with one partition."""
        topic = f"{name}-{self.settings.kafka.prefix}"
        self.admin.create_topics({topic: {"num_partitions": 1, "replication_factor": 1}})
        self.admin.wait_for_topics([topic])
        return topic

    def send_records(self, records: Iterable[Record]) -> None:
        publish_records(self.cluster, self.settings, records)

    def send(self, topic: str, value: Any, key: Any = None, **options: Any) -> int:
        """Bytes go as they are, and anything else as JSON. Gives the offset."""
        value, key = (
            part if part is None or isinstance(part, bytes) else json.dumps(part).encode()
            for part in (value, key)
        )
        return self.producer.send(topic, value, key, **options).get().offset

    def delete(self, key: RecordKey) -> None:
        spelled = json.dumps({"source": key.source, "id": key.id}, separators=(",", ":"))
        self.send(self.topics.records, None, spelled.encode())

    def label(self, left: RecordKey, right: RecordKey, label: str | None) -> int:
        left_json, right_json = ({"source": key.source, "id": key.id} for key in (left, right))
        return self.send(
            self.topics.labels, {"left": left_json, "right": right_json, "label": label}
        )

    def end_offsets(self, *topics: str) -> dict[TopicPartition, int]:
        latest = {
            TopicPartition(stream.topic, stream.partition): -1
            for stream in self.cluster.streams(*topics)
        }
        found = self.admin.list_partition_offsets(latest)
        return {partition: end.offset for partition, end in found.items()}

    def settle(self, *source_topics: str) -> None:
        """Wait until the worker's reported offsets have reached the end of every input."""
        ends = self.end_offsets(*self.topics.inputs, *source_topics)
        group = self.settings.kafka.prefix

        def caught_up() -> bool:
            try:
                reported = self.admin.list_group_offsets(group)[group]
            except RetriableError:  # a new broker makes its offsets topic on first use
                return False
            return all(key in reported and reported[key].offset >= ends[key] for key in ends)

        self.until(caught_up)

    def messages(self, topic: str) -> list[Any]:
        known = self._read.setdefault(topic, [])
        start = known[-1].offset + 1 if known else 0
        for messages in self.cluster.read(self.cluster.stream(topic), start):
            known += messages
        return known

    def values(self, topic: str) -> list[dict[str, Any]]:
        return [json.loads(message.value) for message in self.messages(topic) if message.value]

    def entities(self) -> dict[RecordKey, str]:
        latest = {message.key: message.value for message in self.messages(self.topics.entities)}
        return {
            RecordKey(**json.loads(key)): json.loads(value)["entity_id"]
            for key, value in latest.items()
            if value is not None
        }

    def golden(self) -> dict[str, dict[str, Any]]:
        latest = {message.key: message.value for message in self.messages(self.topics.golden)}
        return {key.decode(): json.loads(value) for key, value in latest.items() if value}

    def entities_from_events(self) -> dict[RecordKey, str]:
        """The membership rebuilt from the events, each of which must follow from the last."""
        members: dict[RecordKey, str] = {}
        events = self.values(self.topics.events)
        ids = [event["event_id"] for event in events if not event.get("more")]
        assert ids == sorted(set(ids)), "an event was repeated or is out of order"
        for event in events:
            for key in (RecordKey(**record) for record in event.get("records", [])):
                assert members.pop(key, None) == event["previous_id"]
                if event["entity_id"] is not None:
                    members[key] = event["entity_id"]
        return members

    def switched_models(self) -> list[str]:
        events = self.values(self.topics.events)
        return [event["model"] for event in events if event["event"] == "model"]


def copy_of(record: Record, record_id: str, source: str | None = None) -> Record:
    return Record(RecordKey(source or record.key.source, record_id), record.values)
