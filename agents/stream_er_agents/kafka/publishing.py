"""Sends records and models to their topics with kafka-python, and checks every delivery."""

from collections import deque
from collections.abc import Iterable
from contextlib import closing

from kafka.producer.future import FutureRecordMetadata

from stream_er.errors import InputError
from stream_er.records import Record
from stream_er.settings import Settings
from stream_er_agents.errors import explained
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.messages import chunks
from stream_er_agents.sources.records import RecordMessages

# kafka-python queues without limit, so this is what bounds memory.
_MAX_UNCONFIRMED_BYTES = 4 << 20


def publish_records(cluster: Cluster, settings: Settings, records: Iterable[Record]) -> int:
    """How many were sent. If reading `records` fails, those before it are still delivered."""
    topic, encode = cluster.topics.records, RecordMessages(settings).encode
    unconfirmed: deque[tuple[FutureRecordMetadata, int]] = deque()
    count = queued = 0
    with (
        explained(f"send to {topic}", cluster.denial),
        closing(cluster.producer(linger_ms=20, batch_size=256 << 10)) as producer,
    ):
        try:
            for record in records:
                key, value = encode(record)
                size = len(value or b"")
                unconfirmed.append((producer.send(topic, value, key), size))
                count, queued = count + 1, queued + size
                while queued > _MAX_UNCONFIRMED_BYTES:
                    delivery, size = unconfirmed.popleft()
                    delivery.get()
                    queued -= size
        except InputError as error:
            raise InputError(f"{error} (the {count:,} records before it were sent)") from error
        finally:
            for delivery, _ in unconfirmed:
                delivery.get()
    return count


def publish_bundle(cluster: Cluster, bundle: bytes) -> None:
    """In one transaction, so that readers see all of the chunks together or none."""
    topic = cluster.topics.models
    with (
        explained(f"publish the model to {topic}", cluster.denial),
        closing(cluster.transactional_producer(topic)) as producer,
    ):
        producer.begin_transaction()
        for key, value in chunks.split(bundle):
            producer.send(topic, value, key, partition=0).get()
        producer.commit_transaction()
