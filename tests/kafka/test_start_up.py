"""The topics that get created, and the one line that says why a command cannot start."""

import socket

import msgspec
import pytest
from kafka.admin import ConfigResource

from stream_er.storage import Store
from stream_er_agents.errors import ServiceError
from stream_er_agents.kafka.changelog import Replica
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.topic_config import specifications
from stream_er_agents.messages.checkpoint import CHECKPOINT_KEY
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
    produce = service.start("produce", "people.csv")
    assert produce.wait() == 1
    warning, error = produce.output.splitlines()
    assert f"The topic {topic} is unsafe: its max.message.bytes is 100" in warning
    assert f"cannot send to {topic}" in error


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
    retention = {topic: configs[topic]["retention.ms"] for topic in {*topics} - compacted}
    assert retention.pop(topics.from_resolver) == retention.pop(topics.to_resolver) == "3600000"
    assert set(retention.values()) == {"604800000"}


@pytest.mark.parametrize(("count", "replication"), [(1, 1), (2, 2), (5, 3)])
def test_replication_follows_the_brokers(service, count, replication):
    topics = specifications(service.settings.kafka, count).values()
    assert {topic["replication_factor"] for topic in topics} == {replication}


def test_impossible_replication_is_named(service):
    settings = msgspec.structs.replace(service.settings.kafka, prefix="threefold", replication=3)
    with pytest.raises(ServiceError, match="cannot create the topic threefold.*replication"):
        Cluster(settings)


def warnings_at_start(service, caplog, **changes):
    caplog.clear()
    Cluster(msgspec.structs.replace(service.settings.kafka, **changes)).close()
    return [item.getMessage() for item in caplog.records if item.name == Cluster.__module__]


def test_every_topic_with_the_wrong_policy_is_named(service, caplog):
    assert warnings_at_start(service, caplog) == []
    wanted, opposite = specifications(service.settings.kafka, 1), {"delete": "compact"}
    for topic, specification in wanted.items():
        policy = opposite.get(specification["configs"]["cleanup.policy"], "compact,delete")
        service.admin.alter_configs([ConfigResource("topic", topic, {"cleanup.policy": policy})])
    service.until(lambda: service.cluster.config(topic)["cleanup.policy"] == policy)
    said = warnings_at_start(service, caplog)
    assert all("its cleanup.policy is compact" in line for line in said)
    assert sorted(line.split()[2] for line in said) == sorted(wanted)


@pytest.mark.parametrize(
    ("name", "key", "value", "harm"),
    [
        ("records", "retention.ms", "-1", "deleted values stay longer"),
        ("records", "retention.ms", "60000", "removed before they are read"),
        ("log", "retention.bytes", "1000000", "removed before they are read"),
        ("changelog", "max.compaction.lag.ms", "999999999999", "deleted values stay longer"),
        ("changelog", "unclean.leader.election.enable", "true", "can lose committed messages"),
        ("models", "compression.type", "zstd", "may not work as documented"),
        ("changelog", "max.compaction.lag.ms", "7200000", None),
        ("events", "max.message.bytes", "9000000", None),
    ],
)
def test_a_setting_is_named_only_if_it_can_do_harm(service, caplog, name, key, value, harm):
    topic = getattr(service.topics, name)
    service.admin.alter_configs([ConfigResource("topic", topic, {key: value})])
    service.until(lambda: service.cluster.config(topic)[key] == value)
    said = warnings_at_start(service, caplog)
    assert len(said) == bool(harm)
    assert all(f"{topic} is unsafe: its {key} is {value}" in line and harm in line for line in said)


def test_too_many_partitions_and_too_few_replicas_are_named(service, caplog):
    topics = service.topics
    service.admin.create_partitions({topics.records: 9, topics.log: 2})
    service.until(lambda: len(service.cluster.streams(topics.records, topics.log)) == 11)
    [line] = warnings_at_start(service, caplog)
    assert f"{topics.log} is unsafe: it has 2 partitions, not 1" in line
    said = "\n".join(warnings_at_start(service, caplog, replication=3))
    assert f"{topics.changelog} is unsafe: it has 1 replicas, not 3" in said
    assert f"{topics.changelog} is unsafe: its min.insync.replicas is 1, not 2" in said
