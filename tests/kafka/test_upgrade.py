"""This release, which has other features, takes over the topics and stores that 0.1.0 wrote.

fixtures/make_topics.py says what they hold.
"""

import json
import tarfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest

from scripts import broker
from stream_er.engine.log import Switch
from stream_er.records import RecordKey
from stream_er.storage import Store, state
from stream_er_agents.kafka.status import last_checkpoint
from stream_er_agents.messages import chunks
from stream_er_agents.messages.frames import Frame, encode_frame
from stream_er_agents.messages.labels import decode_label
from stream_er_agents.sources.records import RecordMessages
from tests.kafka.harness import Service

HERE = Path(__file__).parent
SETTINGS = {"kafka__retention_days": 36_500, "kafka__golden": "true"}


@pytest.fixture
def service(brokers, tmp_path):  # `brokers` checks that one can run here
    with tarfile.open(HERE / "fixtures" / "topics-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with (
        broker.running(tmp_path / "broker") as address,
        closing(Service(address, tmp_path, "released")) as service,
    ):
        service.until(lambda: has_loaded_its_topics(service))
        yield service


def has_loaded_its_topics(service):
    described = service.admin.describe_topics(list(service.topics))
    return all(part["leader_id"] >= 0 for topic in described for part in topic["partitions"])


def sent_records(service):
    """What the records topic leaves, whether or not the old worker had read it."""
    records, decode = {}, RecordMessages(service.settings).decode
    for stream in service.cluster.streams(service.topics.records):
        for message in (item for part in service.cluster.read(stream, 0) for item in part):
            entry = decode(message, str(stream))
            if message.value:
                records[entry.record.key] = entry.record
            else:
                del records[entry.key]
    return records


def members_by_id(entities):
    members = defaultdict(set)
    for key, entity in entities.items():
        members[entity].add(key)
    return {entity: frozenset(keys) for entity, keys in members.items()}


def retrain(service, directory):
    return service.run("retrainer", "--once", "--state", directory, **SETTINGS)


def finish_upgrade(service, before, output, directory):
    """`output` is the retrainer's, and `before` the entities that the old release left."""
    records = sent_records(service)
    labels = [decode_label(sent).judgement for sent in service.messages(service.topics.labels)]
    assert (len(before), len(records), len(labels)) == (299, 319, 15)
    assert "Training with 15 labels" in output
    version = output.split("Published model ")[1].split(":")[0]
    service.until(lambda: version in service.switched_models())
    assert len(service.switched_models()) == 2, "the starter must not split and merge in between"

    entities = service.entities()
    assert entities.keys() == records.keys()
    assert entities == service.entities_from_events()
    for label in labels:
        assert (entities[label.left] == entities[label.right]) == (label.label == "match")
    old, new = members_by_id(before), members_by_id(entities)
    unchanged = {entity: keys for entity, keys in old.items() if keys in new.values()}
    assert len(unchanged) > len(old) * 0.7
    assert unchanged.items() <= new.items()
    sizes = {entity: len(keys) for entity, keys in new.items()}
    service.until(lambda: {e: item["size"] for e, item in service.golden().items()} == sizes)
    matches = service.values(service.topics.matches)
    late = records.keys() - before.keys()
    assert {
        match["model"]
        for match in matches
        if late & {RecordKey(**match["left"]), RecordKey(**match["right"])}
    } == {version}
    [letter] = service.values(service.topics.dead_letters)  # the old model that was still unread
    assert letter["topic"] == service.topics.models
    assert "feature version 1" in letter["reason"]

    service.latest_worker.stop()
    service.run("check", "--state", directory)
    with Store(service.directory / directory) as store:
        stored = [state.unpack_record(data) for _, data in store.scan(state.RECORDS)]
        assert {record.key: record for record in stored} == records
        assert set(state.read_judgements(store)) == set(labels)
        return state.read_header(store)


def test_old_disks_with_the_retrainer_first(service):
    before, models = service.entities(), len(service.messages(service.topics.models))
    assert "Waiting for a worker of this release" in retrain(service, "retrainer")
    assert len(service.messages(service.topics.models)) == models

    worker = service.worker("worker", **SETTINGS)
    service.settle()
    warnings = [json.loads(line)["message"] for line in worker.output.splitlines()]
    assert sum(message.startswith("Replacing model 1-") for message in warnings) == 1
    finish_upgrade(service, before, retrain(service, "retrainer"), "worker")


def test_empty_disks_with_shards_a_pin_and_a_crash(service):
    before = service.entities()
    worker = service.worker("lost", kafka__shards=2, **SETTINGS)
    service.settle()
    worker.kill()
    pin = Frame("console", controls=[Switch(pin=True)], term=last_checkpoint(service.cluster).term)
    [(key, value)] = chunks.split(encode_frame(pin))
    service.send(service.topics.log, value, key)

    service.worker("empty", kafka__shards=2, **SETTINGS)
    header = finish_upgrade(service, before, retrain(service, "empty-too"), "empty")
    assert header.pinned
