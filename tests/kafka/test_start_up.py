"""The topics that get created, and the one line that says why a command cannot start."""

import socket

import msgspec
import pytest
from kafka.admin import ConfigResource

from stream_er.storage import Store
from stream_er_agents.cluster import Cluster
from stream_er_agents.errors import ServiceError
from stream_er_agents.messages.checkpoint import CHECKPOINT_KEY
from stream_er_agents.replica import Replica
from stream_er_agents.topics import specifications
from tests.kafka.harness import Command, environment


def only_line(command):
    assert command.wait() == 1
    [line] = command.output.splitlines()
    return line


@pytest.mark.parametrize("arguments", [["worker"], ["retrainer"], ["produce", "people.csv"]])
def test_unreachable_broker(tmp_path, arguments):
    (tmp_path / "people.csv").write_text("id,name\n1,Ada\n")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        env = environment(kafka__brokers=address, kafka__connect_seconds=0.5)
        assert f"cannot reach Kafka at {address}" in only_line(Command(arguments, env, tmp_path))


def test_locked_store(service):
    with Store(service.directory / "held"):
        assert "in use by another process" in only_line(service.start("worker", "--state", "held"))


def test_a_missing_file_sends_nothing(service):
    (service.directory / "people.csv").write_text("id,name\n1,Ada\n")
    assert "absent.csv" in only_line(service.start("produce", "people.csv", "absent.csv"))
    assert not any(service.end_offsets(service.topics.records).values())


def test_produce_fails_when_a_delivery_does(service):
    topic = service.topics.records
    service.admin.alter_configs([ConfigResource("topic", topic, {"max.message.bytes": "100"})])
    service.until(lambda: service.cluster.config(topic)["max.message.bytes"] == "100")
    (service.directory / "people.csv").write_text(f"id,name\n1,{'Ada ' * 100}\n")
    assert f"cannot send to {topic}" in only_line(service.start("produce", "people.csv"))


def test_a_store_from_elsewhere_is_left_alone(service):
    with Store(service.directory / "other") as store:
        store.staged[b"record"] = b"the only copy"
        store.commit()
    assert "is not a copy" in only_line(service.start("worker", "--state", "other"))
    with Store(service.directory / "other") as store:
        assert store.get(b"record") == b"the only copy"


@pytest.mark.parametrize("checkpoint", [{"version": 2}, {"store_format": 99}])
def test_a_newer_changelog_is_refused(service, checkpoint):
    service.send(service.topics.changelog, checkpoint, CHECKPOINT_KEY)
    assert "upgrade stream-er" in only_line(service.start("worker"))


def test_a_newer_log_is_refused(service):
    service.send(service.topics.log, b"a frame", {"version": 2})
    worker = service.start("worker")
    assert worker.wait() == 1
    assert "upgrade stream-er" in worker.output.splitlines()[-1]


def test_a_changelog_that_expires_is_refused(service):
    topic = service.topics.changelog
    service.admin.alter_configs([ConfigResource("topic", topic, {"cleanup.policy": "delete"})])
    service.until(lambda: service.cluster.config(topic)["cleanup.policy"] == "delete")
    with Store(service.directory) as store, pytest.raises(ServiceError, match="would lose state"):
        Replica(store, service.cluster)


def test_topics_are_created_as_documented(service):
    topics = service.topics
    partitions = {topic: len(service.cluster.streams(topic)) for topic in topics}
    assert partitions == dict.fromkeys(topics, 1) | {topics.records: 4}
    configs = {topic: service.cluster.config(topic) for topic in topics}
    compacted = {topic for topic in topics if configs[topic]["cleanup.policy"] == "compact"}
    assert compacted == {topics.review, topics.entities, topics.golden, topics.changelog}
    assert {configs[topic]["max.compaction.lag.ms"] for topic in compacted} == {"86400000"}
    assert {configs[topic]["retention.ms"] for topic in {*topics} - compacted} == {"604800000"}


@pytest.mark.parametrize(("count", "replication"), [(1, 1), (2, 2), (5, 3)])
def test_replication_follows_the_brokers(service, count, replication):
    topics = specifications(service.settings.kafka, count).values()
    assert {topic["replication_factor"] for topic in topics} == {replication}


def test_impossible_replication_is_named(service):
    settings = msgspec.structs.replace(service.settings.kafka, prefix="threefold", replication=3)
    with pytest.raises(ServiceError, match="cannot create the topic threefold.*replication"):
        Cluster(settings)
