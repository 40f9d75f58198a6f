"""What a running worker does with each kind of input."""

import asyncio
import base64
import json
import time
from contextlib import closing, suppress

from aiokafka import AIOKafkaProducer
from kafka.admin import ConfigResource

from stream_er.records import RecordKey
from stream_er_agents.kafka.publishing import publish_bundle
from stream_er_agents.messages import chunks
from tests.kafka.harness import copy_of


def test_bad_messages_become_dead_letters_and_the_stream_goes_on(service, records):
    topic = service.topics.records
    bad = [
        (b'{"name": "Zebulon Quist"', None, "not valid JSON"),
        (b"\xff\xfe\xfd", None, "not valid JSON"),
        (b"", None, "not valid JSON"),
        (["Zebulon Quist"], None, "not an object"),
        ({"name": "Zebulon Quist"}, b"emea", "no id"),
        ({"id": "big", "name": "Zebulon " * 150_000}, None, "larger than the limit"),
        (None, b'{"region": "emea"}', "tombstone needs a key"),
    ]
    offsets = [service.send(topic, value, key, partition=2) for value, key, _ in bad]
    service.send(topic, {"id": "good", "name": "Ada Byron"}, partition=2)
    service.send(service.topics.labels, {"version": 2, "left": "Zebulon Quist"})
    service.send_records(records[:50])
    worker = service.worker()
    service.settle()

    *letters, label = sorted(service.values(service.topics.dead_letters), key=_not_of(topic))
    assert [(item["topic"], item["partition"], item["offset"]) for item in letters] == [
        (topic, 2, offset) for offset in offsets
    ]
    for letter, (_, _, reason) in zip(letters, bad, strict=True):
        assert reason in letter["reason"]
    assert base64.b64decode(letters[0]["value"]) == bad[0][0]
    assert "version 2" in label["reason"]
    keys = {record.key for record in records[:50]} | {RecordKey("default", "good")}
    assert set(service.entities()) == keys

    worker.stop()
    assert "Dead letters" in worker.output
    assert "Zebulon" not in worker.output
    assert "Traceback" not in worker.output


def _not_of(topic):
    return lambda letter: letter["topic"] != topic


def test_labels_and_tombstones_change_entities_and_retract_matches(service, records):
    original, stranger = records[0], copy_of(records[1], "stranger")
    copy = copy_of(original, "copy")
    service.worker()
    service.send_records([original, copy, stranger])
    service.settle()
    entities = service.entities()
    assert entities[original.key] == entities[copy.key] != entities[stranger.key]
    assert [match["retracted"] for match in service.values(service.topics.matches)] == [False]

    service.label(copy.key, stranger.key, "match")
    service.label(original.key, copy.key, "match")
    contradiction = service.label(original.key, stranger.key, "distinct")
    service.settle()
    assert len(set(service.entities().values())) == 1
    [letter] = service.values(service.topics.dead_letters)
    assert (letter["topic"], letter["offset"]) == (service.topics.labels, contradiction)

    service.delete(copy.key)
    service.delete(copy.key)
    service.settle()
    entities = service.entities()
    assert set(entities) == {original.key, stranger.key}
    assert entities == service.entities_from_events()
    latest = {item.key: json.loads(item.value) for item in service.messages(service.topics.matches)}
    assert all(match["retracted"] for key, match in latest.items() if b'"copy"' in key)
    assert len(service.values(service.topics.dead_letters)) == 1


def test_unusable_models_are_refused_and_the_old_one_serves(service, records):
    worker = service.worker()
    service.send_records(records[:1])
    payload = bytes(range(256)) * 8000
    first, second, third = chunks.split(payload)
    for key, value in [first, second, first, second, (third[0], b"damaged")]:
        service.send(service.topics.models, value, key)
    publish_bundle(service.cluster, payload)  # arrives whole, but is no model
    service.settle()
    service.send_records([copy_of(records[0], "copy")])
    service.settle()

    incomplete, corrupt, _ = letters = service.values(service.topics.dead_letters)
    assert "incomplete" in incomplete["reason"]
    assert "checksum" in corrupt["reason"]
    assert {letter["topic"] for letter in letters} == {service.topics.models}
    assert worker.output.count("Refused a model") == 3
    [match] = service.values(service.topics.matches)
    assert f"with model {match['model']}" in worker.output


def test_every_compression_codec_is_read(service):
    codecs = ["gzip", "snappy", "lz4", "zstd"]

    async def send(codec):
        options = service.cluster.client_options | {"compression_type": codec}
        async with AIOKafkaProducer(**options) as producer:
            value = json.dumps({"id": codec, "name": codec * 100}).encode()
            await producer.send_and_wait(service.topics.records, value)

    for codec in codecs:
        asyncio.run(send(codec))
    service.worker()
    service.settle()
    assert {key.id for key in service.entities()} == set(codecs)


def has_empty_marker(folder):
    """Whether a partition's files hold a control batch with no record."""
    with suppress(FileNotFoundError):  # the cleaner is replacing them
        for segment in folder.glob("*.log"):
            data, at = segment.read_bytes(), 0
            while at + 61 <= len(data):
                if data[at + 22] & 0x20 and data[at + 57 : at + 61] == bytes(4):
                    return True
                at += 12 + int.from_bytes(data[at + 8 : at + 12])
    return False


def test_a_transaction_marker_that_compaction_has_emptied_is_passed(service, broker_directory):
    topic = service.create_topic("people")
    eager = {"segment.ms": "100", "delete.retention.ms": "0", "min.cleanable.dirty.ratio": "0"}
    service.admin.alter_configs(
        [ConfigResource("topic", topic, eager | {"cleanup.policy": "compact"})]
    )
    with closing(service.cluster.transactional_producer(topic)) as producer:
        producer.begin_transaction()
        producer.send(topic, b'{"id": 1, "name": "Aborted"}', b"1").get()
        # As when Connect restarts. The broker keeps the batch of the marker that ends the epoch.
        service.cluster.transactional_producer(topic).close()

    def is_emptied():
        service.send(topic, {"id": 1, "name": "Ada"}, 1)  # only a write closes a segment
        return has_empty_marker(broker_directory / "data" / f"{topic}-0")

    service.until(is_emptied)
    service.send(topic, {"id": 2, "name": "Grace"}, 2)
    service.worker(kafka__inputs=json.dumps({"crm": {"topic": topic}}))
    service.settle(topic)
    assert {key.id for key in service.entities()} == {"1", "2"}
    assert {item["name"] for item in service.values(topic)} == {"Ada", "Grace"}  # as a replay reads


def test_changed_rules_rematch_the_store(service, records):
    pair = [records[0], copy_of(records[0], "copy")]
    service.send_records([*pair, *records[1:300]])
    worker = service.worker()
    service.settle()
    assert len({service.entities()[record.key] for record in pair}) == 1
    worker.stop()

    service.worker(rules__link_only="true", kafka__rematch_step=50)
    service.until(service.switched_models)
    assert len({service.entities()[record.key] for record in pair}) == 2


def test_old_records_expire_and_the_store_is_purged(service):
    two_days_ago = round((time.time() - 2 * 86400) * 1000)
    service.send(service.topics.records, {"id": "old", "name": "Ada"}, timestamp_ms=two_days_ago)
    service.send(service.topics.records, {"id": "new", "name": "Grace Hopper"})
    worker = service.worker()
    service.settle()
    assert len(service.entities()) == 2
    worker.stop()

    worker = service.worker(store__retention_days=1, kafka__purge_hours=1e-6)
    service.until(lambda: set(service.entities()) == {RecordKey("default", "new")})
    service.until(lambda: "Purged" in worker.output)
