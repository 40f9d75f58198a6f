"""A deleted record's values leave every topic, the broker's files, the stores and the bundles."""

import base64
from contextlib import closing

import msgspec
import numpy as np
from kafka import KafkaConsumer
from kafka.admin import ConfigResource

from stream_er.encoding.words import split_words
from stream_er.matching.kept import read_model
from stream_er.records import Record, RecordKey
from stream_er.storage.state import read_header
from stream_er.storage.store import FrozenStore
from stream_er_agents.kafka.topic_config import specifications
from tests.kafka.test_console import client_of

FORMER, LATEST, REFUSED = WORDS = "xylographer", "quidditative", "zugzwanged"
SECONDS = 1 / 86400
# The documented days and hours, as seconds.
SHORT = {"retention_days": 3 * SECONDS, "compaction_days": 2 * SECONDS, "purge_hours": 1 / 3600}


def spellings(word):
    """Dead letters hold Base64, in which a word has a spelling for each place that it starts at."""
    shifted = (base64.b64encode(b"." * shift + word.encode()) for shift in range(3))
    return [word.encode(), *(text[4:-4] for text in shifted)]


def is_telling(data):
    return any(spelling in data for word in WORDS for spelling in spellings(word))


def telling_topics(service, topics):
    """It reads aborted transactions too."""
    found, ends = set(), service.end_offsets(*topics)
    options = service.cluster.client_options | {"fetch_max_wait_ms": 20}
    with closing(KafkaConsumer(**options, auto_offset_reset="earliest")) as consumer:
        consumer.assign(list(ends))
        while any(consumer.position(partition) < end for partition, end in ends.items()):
            for partition, messages in consumer.poll(100).items():
                if is_telling(b"".join((m.key or b"") + (m.value or b"") for m in messages)):
                    found.add(partition.topic)
    return found


def telling_files(directory, pattern="**/*"):
    found = set()
    for path in directory.glob(pattern):
        try:
            if path.is_file() and is_telling(path.read_bytes()):
                found.add(path)
        except FileNotFoundError:  # its contents may have moved to a file that was not listed
            found.add(path)
    return found


def kept_models(directory):
    with FrozenStore(directory) as store:
        return [read_model(store, version) for version in read_header(store).versions]


def knows(model, record):
    """Whether the bundle has a count or a vector under the hash of any of the record's words."""
    encoder = model.encoder
    hashes = split_words([record], encoder.schema).words["hash"]
    assert len(hashes)
    return np.isin(hashes, np.append(encoder.statistics.hashes, encoder.embedding.hashes)).any()


def test_a_deleted_record_leaves_no_value_behind(service, records, broker_directory):
    prefix, column = service.settings.kafka.prefix, "surname"
    short = {f"kafka__{key}": value for key, value in SHORT.items()}
    twin = next(record for record in records if column in record.values)
    key = RecordKey(twin.key.source, "secret")
    worker = service.worker(kafka__golden="true", kafka__shards=2, **short)
    service.send_records([*records[:250], Record(key, twin.values | {column: FORMER})])
    service.settle()
    # With less in common, it is unsure of some of these, and asks for their review.
    halves = [dict([*item.values.items()][::2]) for item in records[:60]]
    others = [Record(RecordKey(key.source, f"half {n}"), half) for n, half in enumerate(halves)]
    service.send_records(others)
    service.settle()
    asked = next(item for item in service.values(service.topics.review) if not item["retracted"])
    erased = [key, RecordKey(**asked["left"])]
    service.send_records([Record(erased[1], asked["left_values"] | {"note": LATEST})])
    service.send(service.topics.records, {"source": key.source, column: REFUSED})
    service.label(key, twin.key, "match")
    service.settle()
    service.run("retrainer", "--once", **short)
    service.until(service.switched_models)

    topics = [name for name in service.admin.list_topics() if name.startswith(f"{prefix}.")]
    on_broker = f"data/{prefix}.*/*"
    holders = {name.removeprefix(f"{prefix}.") for name in telling_topics(service, topics)}
    assert holders >= {"records", "log", "dead-letters", "from-resolver"}
    assert holders >= {"changelog", "review", "golden"}
    assert telling_files(broker_directory, on_broker)

    api = client_of(worker)
    assert api.find(FORMER) == [key.id]
    for item in erased:
        service.delete(item)
    service.settle()  # nothing is sent after this, so the topics are idle
    # Only now, so that no input can expire unread on a busy machine.
    wanted = specifications(msgspec.structs.replace(service.settings.kafka, **SHORT), 1)
    service.admin.alter_configs(
        [
            ConfigResource("topic", name, wanted[name]["configs"] | {"file.delete.delay.ms": "0"})
            for name in topics
        ]
    )
    service.until(lambda: not telling_files(broker_directory, on_broker))
    assert telling_topics(service, topics) == set()
    assert api.find(FORMER) == [] and api.find(twin.values[column])
    service.until(lambda: not telling_files(service.directory / "worker"))
    service.run("retrainer", "--once", model__pinned="true", **short)
    worker.stop()
    assert telling_files(service.directory) == set()  # the stores, and every command's log

    models = kept_models(service.directory / "worker")
    assert knows(models[-1], twin), "the newest model learned from these records"
    for model in models:
        assert not is_telling(model.to_bytes())
        assert not knows(model, Record(key, {column: " ".join(WORDS)}))
