"""Crashes, lost disks and lost topics cost no record and repeat no event."""

import asyncio
import shutil
from collections import Counter
from contextlib import AsyncExitStack, aclosing

import pytest
from kafka import TopicPartition
from kafka.admin import ConfigResource

from stream_er.engine.log import Switch
from stream_er.errors import StoreError
from stream_er.queries.consistency import check
from stream_er.records import Record, RecordKey
from stream_er.storage import Store
from stream_er_agents.errors import SupersededError
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.changelog import Replica
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.log import Log
from stream_er_agents.kafka.status import last_checkpoint
from stream_er_agents.messages import chunks
from stream_er_agents.messages.frames import Frame, Rejection, Span, encode_frame
from stream_er_agents.sources.records import RecordMessages
from tests.kafka.harness import copy_of

GOLDEN = {"kafka__golden": "true"}


def assert_holds_exactly(service, records):
    service.settle()
    entities = service.entities()
    assert set(entities) == {record.key for record in records}
    assert entities == service.entities_from_events()


def contents(directory):
    with Store(directory) as store:
        return {key: value for key, value in store.scan(b"") if key != b"\x01bookmark"}


def set_config(service, topic, name, value):
    service.admin.alter_configs([ConfigResource("topic", topic, {name: value})])
    service.until(lambda: service.cluster.config(topic)[name] == value)


def test_kill_stale_disk_and_wiped_disk(service, records):
    state, backup = service.directory / "worker", service.directory / "backup"
    worker = service.worker(**GOLDEN)
    service.send(service.topics.records, b"not JSON")
    service.send_records(records[:1000])
    service.until(service.entities)
    worker.kill()
    shutil.copytree(state, backup)

    worker = service.worker(**GOLDEN)
    service.send_records(records[1000:])
    worker.kill()  # with some of them in the log or in an open transaction
    shutil.rmtree(state)
    backup.rename(state)  # as if the store had missed what Kafka committed
    worker = service.worker(**GOLDEN)
    assert_holds_exactly(service, records)
    before = service.entities()
    worker.kill()

    worker = service.worker("empty", **GOLDEN)
    copy = copy_of(records[0], "copy")
    service.send_records([copy])
    assert_holds_exactly(service, [*records, copy])
    assert service.entities() == before | {copy.key: before[records[0].key]}
    assert len(service.values(service.topics.dead_letters)) == 1
    sizes = {entity: golden["size"] for entity, golden in service.golden().items()}
    assert sizes == Counter(service.entities().values())
    worker.stop()

    with Store(state) as store:
        Replica(store, service.cluster).catch_up()
    assert contents(state) == contents(service.directory / "empty")


def test_a_failed_send_commits_nothing(service, records):
    """aiokafka would commit the rest of the transaction, and Faust would go on."""
    worker = service.worker()
    set_config(service, service.topics.entities, "max.message.bytes", "100")
    service.send_records(records[:100])
    assert worker.wait() == 1
    assert "MessageSizeTooLarge" in worker.output.splitlines()[-1]
    assert service.entities_from_events() == {}

    service.latest_worker = None
    set_config(service, service.topics.entities, "max.message.bytes", "2000000")
    service.worker()
    assert_holds_exactly(service, records[:100])


def test_a_dead_letter_is_not_applied_when_a_restart_brings_other_settings(service):
    """The last worker logged a rejection, and died before it was committed."""
    topics = service.topics
    service.worker().stop()
    service.send(topics.records, {"number": "1", "name": "Ada Byron"}, partition=0)
    span = Span(str(service.cluster.stream(topics.records)), 0, 1, [], [Rejection(0, "no id")])
    frame = Frame("earlier", [span], term=last_checkpoint(service.cluster).term)
    [(key, value)] = chunks.split(encode_frame(frame))
    service.send(topics.log, value, key)
    service.send(topics.records, {"number": "2", "name": "Grace Hopper"}, partition=0)

    service.worker(input__id_column="number")
    service.settle()
    assert [letter["offset"] for letter in service.values(topics.dead_letters)] == [0]
    assert set(service.entities()) == {RecordKey("default", "2")}


def test_a_frame_that_another_writer_breaks_into_is_missed_at_once(service, monkeypatch):
    """No later frame need come to show the gap. Whole, it may have more chunks than an input."""
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 100)
    deliver, stale = clients.deliver, chunks.split(encode_frame(Frame("stale")))

    async def interrupted(sender, topic, messages):
        return await deliver(sender, topic, [messages[0], *stale, *messages[1:]])

    async def write_and_apply(log, batches):
        end = await log.append_controls([Switch(bytes(100 * chunks.MAX_CHUNKS))])
        while (batch := await anext(batches)).end < end:
            pass
        log.mark_applied(batch.end)

    async def run():
        async with AsyncExitStack() as stack:
            sender = await clients.started(stack, clients.producer(service.cluster))
            log = Log(service.cluster, sender, term=1)
            batches = await stack.enter_async_context(aclosing(log.batches(0)))
            await write_and_apply(log, batches)
            monkeypatch.setattr(clients, "deliver", interrupted)
            with pytest.raises(SupersededError):
                await write_and_apply(log, batches)

    asyncio.run(run())


def test_a_copy_that_is_catching_up_is_not_called_damaged(service, records, monkeypatch):
    service.send_records(records[:50])
    service.worker()
    service.settle()
    directory, messages = service.directory / "copy", service.messages(service.topics.changelog)

    def one_at_a_time(stream, start):
        for message in messages:
            yield [message]
            with pytest.raises(StoreError, match="is catching up"):
                check(directory)

    monkeypatch.setattr(service.cluster, "read", one_at_a_time)
    with Store(directory) as store:
        Replica(store, service.cluster).catch_up()
    assert check(directory) == []


def test_aborted_input_is_not_read(service, records):
    producer = service.cluster.producer(transactional_id=service.topics.records)
    producer.init_transactions()
    endings = [producer.abort_transaction, producer.commit_transaction]
    for record, end in zip(records[:2], endings, strict=True):
        key, value = RecordMessages(service.settings).encode(record)
        producer.begin_transaction()
        producer.send(service.topics.records, value, key).get()
        end()
    producer.close()
    service.worker()
    assert_holds_exactly(service, records[1:2])


def test_a_trimmed_log_is_refilled_and_trimmed_input_is_reported(service, records):
    topics, messages = service.topics, RecordMessages(service.settings)
    service.worker().stop()
    for record in records[:6]:
        key, value = messages.encode(record)
        service.send(topics.records, value, key, partition=0)
    # As if retention had taken the frame of the first five, and left the frame of the sixth.
    stream = service.cluster.stream(topics.records)
    last = messages.decode(service.messages(topics.records)[5], str(stream))
    frame = Frame(
        "earlier", [Span(str(stream), 5, 6, [last])], term=last_checkpoint(service.cluster).term
    )
    [(key, value)] = chunks.split(encode_frame(frame))
    service.send(topics.log, b"trimmed", b"")
    kept = service.send(topics.log, value, key)
    service.admin.delete_records(
        {TopicPartition(topics.log, 0): kept, TopicPartition(topics.records, 0): 2}
    )

    worker = service.worker()
    assert_holds_exactly(service, records[2:6])
    assert "The log lacks offset" in worker.output
    [letter] = service.values(topics.dead_letters)
    assert (letter["partition"], letter["offset"]) == (0, 1)
    assert "removed from the topic before they were read" in letter["reason"]


def test_a_remade_or_widened_input_topic_is_read_from_its_start(service, records):
    topic = service.topics.records
    service.worker()
    service.send_records(records[:400])
    service.settle()

    service.admin.delete_topics([topic])
    service.until(lambda: topic not in service.admin.list_topics())
    Cluster(service.settings.kafka).close()
    service.send_records(records[400:420])  # at offsets that the old topic had too
    service.until(lambda: len(service.entities()) == 420)

    service.admin.create_partitions({topic: 6})
    service.until(lambda: len(service.cluster.streams(topic)) == 6)
    service.send_records(records[420:500])
    assert_holds_exactly(service, records[:500])


def test_a_store_that_may_have_missed_deletions_is_rebuilt(service):
    changelog = service.topics.changelog
    service.send(changelog, b"1", b"kept")
    with Store(service.directory / "copy") as store:
        Replica(store, service.cluster).catch_up()
        # As if this key's tombstone had been written and compacted away in the meantime.
        store.staged[b"deleted"] = b"2"
        store.commit()
        set_config(service, changelog, "delete.retention.ms", "0")
        service.send(changelog, b"3", b"later")
        Replica(store, service.cluster).catch_up()
    assert contents(service.directory / "copy") == {
        b"\x00format": b"1",
        b"kept": b"1",
        b"later": b"3",
    }


def test_a_deleted_record_is_compacted_away_and_the_rest_restores(service, records):
    topics = [service.topics.changelog, service.topics.review, service.topics.golden]
    secret = Record(RecordKey("crm", "secret"), records[0].values | {"note": "xylographer"})
    worker = service.worker(kafka__compaction_days=2 / 86400, **GOLDEN)
    service.send_records([secret, *records[:200]])
    service.settle()

    def is_readable():
        streams = service.cluster.streams(*topics)
        batches = (batch for stream in streams for batch in service.cluster.read(stream, 0))
        return any(b"xylographer" in (item.value or b"") for batch in batches for item in batch)

    assert is_readable()
    assert "xylographer" in str(service.golden())
    service.delete(secret.key)
    service.settle()  # nothing is sent after this, so the topics are idle
    for topic in topics:
        set_config(service, topic, "min.compaction.lag.ms", "0")
        set_config(service, topic, "max.compaction.lag.ms", "100")
        set_config(service, topic, "delete.retention.ms", "100")
    service.until(lambda: not is_readable())
    worker.stop()

    with Store(service.directory / "empty") as store:
        Replica(store, service.cluster).catch_up()
    assert contents(service.directory / "empty") == contents(service.directory / "worker")
    service.worker("empty")
    copy = copy_of(records[1], "copy")
    service.send_records([copy])
    assert_holds_exactly(service, [*records[:200], copy])
    assert service.entities()[copy.key] == service.entities()[records[1].key]
