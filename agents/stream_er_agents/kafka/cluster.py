"""The synchronous connection to Kafka, through kafka-python.

It creates and describes the topics, and reads a partition up to its present end. Commands and
the retrainer need no more. A worker's streaming reads and writes are in `clients`.
"""

import copy
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, Self

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.consumer.fetcher import ConsumerRecord, Fetcher
from kafka.errors import (
    InvalidTransactionTimeoutError,
    KafkaError,
    NoError,
    RetriableError,
    TopicAlreadyExistsError,
    UnknownBrokerIdError,
    for_code,
)
from kafka.structs import OffsetAndMetadata

from stream_er.errors import SettingsError
from stream_er.settings.kafka import KafkaSettings
from stream_er_agents.errors import AccessError, ServiceError, explained
from stream_er_agents.kafka import access
from stream_er_agents.kafka.connection import client_options, why_unreachable
from stream_er_agents.kafka.topic_config import (
    MAX_MESSAGE_BYTES,
    specifications,
    unsafe_differences,
)
from stream_er_agents.messages.topics import Stream, Topics

logger = logging.getLogger(__name__)


# How long a running service waits for Kafka to come back before it gives up.
OUTAGE_SECONDS = 60
# The timeouts to ask for, until the brokers allow one. The first is their usual maximum, since the
# end of a large rematch is one transaction.
TRANSACTION_SECONDS = (900, 600, 300, 120, 60, 30, 10)
_SPREAD_SECONDS = 10  # for news of a topic to reach every broker
NO_TOPIC_ID = "0" * 12  # before Kafka 2.8
_RETRY_SECONDS = 0.2


def _contains_abort_marker(records: Any, batch: Any) -> bool:
    """Compaction may leave a transaction's marker empty (KAFKA-7467), as kafka-python forgets."""
    marker = next(batch, None) if batch.is_control_batch else None
    return marker is not None and bool(marker.abort)


Fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker


class Cluster:
    """A connection to the brokers, whose own topics exist once it is open."""

    def __init__(self, settings: KafkaSettings, *, create: bool = True) -> None:
        self.settings = settings
        self.topics = Topics.under(settings.prefix)
        # These are the user's: they are read, and never created, changed or written to.
        self.source_topics = tuple(item.topic for item in settings.inputs.values())
        self.record_topics = (self.topics.records, *self.source_topics)
        self.input_topics = (*self.topics.inputs, *self.source_topics)
        if ours := set(self.source_topics) & set(self.topics):
            raise SettingsError(f"kafka.inputs: the topic {ours.pop()} is the service's own")
        self.client_options = client_options(settings)
        self._has_warned_of_group = False
        self._patience_seconds: float = OUTAGE_SECONDS
        timeout_ms = round(settings.connect_seconds * 1000)
        try:
            self._admin = KafkaAdminClient(
                **self.client_options,
                bootstrap_timeout_ms=timeout_ms,
                request_timeout_ms=max(timeout_ms, 10_000),
                reconnect_backoff_max_ms=1000,  # or a broker that is back is shunned for 30 seconds
            )
        except (KafkaError, OSError, ValueError) as error:
            raise ServiceError(
                f"cannot reach Kafka at {settings.brokers}: {why_unreachable(settings)}"
            ) from error
        if create:
            with explained("create the topics"):
                self._prepare_topics()
        elif not self.streams(self.topics.changelog):
            self.close()
            raise ServiceError(
                f"no worker has run with the prefix {settings.prefix}: "
                "start one, or set kafka.prefix"
            )

    @cached_property
    def async_options(self) -> dict[str, Any]:
        """As `client_options`, for aiokafka."""
        return client_options(self.settings, is_async=True)

    def close(self) -> None:
        self._admin.close()

    def with_patience(self, seconds: float) -> Self:
        """The same connection, for a caller that must not wait as long for an answer."""
        other = copy.copy(self)
        other._patience_seconds = seconds
        return other

    def streams(self, *topics: str) -> list[Stream]:
        """The partitions that these topics have now."""
        with explained("describe the topics"):
            described = self._ask(self._admin.describe_topics, list(topics))
        if hidden := [item for item in described if item["error_code"] == access.TOPIC_DENIED]:
            raise AccessError(access.lacking(access.missing_topic_rights(self.settings, hidden)))
        return sorted(
            Stream(topic["name"], partition["partition_index"], _short_id(topic))
            for topic in described
            for partition in topic["partitions"]
        )

    def denial(self, error: Exception) -> str | None:
        """Names the missing ACL, if that is what an error of either client is about."""
        settings = self.settings
        match getattr(error, "errno", None):
            case access.TOPIC_DENIED:
                with explained("describe the topics"):
                    described = self._ask(
                        self._admin.describe_topics, [*self.topics, *self.source_topics]
                    )
                return access.lacking(access.missing_topic_rights(settings, described))
            case access.GROUP_DENIED:
                return access.lacking(f"Read on the group {access.workers_group(settings)}")
            case access.TRANSACTION_DENIED:
                return access.lacking(f"Write on the transactional ids {settings.prefix}.*")
            case access.CLUSTER_DENIED:  # it is not needed from Kafka 2.8 on, if a topic has Write
                return access.lacking("Write on its topics, or IdempotentWrite on the cluster")
        return None

    def stream(self, topic: str) -> Stream:
        """The first partition of a topic that must exist."""
        if streams := self.streams(topic):
            return streams[0]
        raise ServiceError(f"the topic {topic} has been deleted")

    def offsets(self, streams: Sequence[Stream], *, first: bool = False) -> dict[Stream, int]:
        """Where each stream's committed messages end now, or with `first` where it starts."""
        partitions = {TopicPartition(stream.topic, stream.partition): stream for stream in streams}
        wanted = dict.fromkeys(partitions, OffsetSpec.EARLIEST if first else OffsetSpec.LATEST)
        with explained("list the topics' offsets", self.denial):
            found = self._ask(self._admin.list_partition_offsets, wanted, "read_committed")
        return {partitions[partition]: item.offset for partition, item in found.items()}

    def lags(self, positions: Mapping[Stream, int]) -> dict[Stream, int]:
        """How many offsets that still exist follow each position."""
        firsts, ends = self.offsets([*positions], first=True), self.offsets([*positions])
        return {
            stream: max(0, ends[stream] - max(position, firsts[stream]))
            for stream, position in positions.items()
        }

    def config(self, topic: str) -> dict[str, str]:
        action, deadline = f"read the configuration of {topic}", time.monotonic() + _SPREAD_SECONDS
        with explained(action):
            # kafka-python drops the error, which is a refusal or that of a topic that is new.
            while not (config := self._configs(topic)[topic]):
                [described] = self._ask(self._admin.describe_topics, [topic])
                if "DESCRIBE_CONFIGS" not in (described.get("authorized_operations") or ()) and (
                    described["partitions"] or described["error_code"] == access.TOPIC_DENIED
                ):
                    reason = access.lacking(f"DescribeConfigs on the topic {topic}")
                    raise AccessError(f"cannot {action}: {reason}")
                if time.monotonic() > deadline:
                    raise ServiceError(f"cannot {action}: the brokers give none")
                time.sleep(_RETRY_SECONDS)
        return config

    def report_progress(self, positions: Mapping[Stream, int]) -> bool:
        """Show positions as a consumer group's offsets, for tools that watch lag. May fail."""
        offsets = {
            TopicPartition(stream.topic, stream.partition): OffsetAndMetadata(offset, "", -1)
            for stream, offset in positions.items()
        }
        try:
            results = self._admin.alter_group_offsets(self.settings.prefix, offsets)
        except KafkaError as error:
            results = {None: error}
        is_denied = any(getattr(r, "errno", None) == access.GROUP_DENIED for r in results.values())
        if is_denied and not self._has_warned_of_group:
            self._has_warned_of_group = True
            reason = access.lacking(f"Read on the group {self.settings.prefix}")
            logger.warning("Tools that watch lag will see none, as %s", reason)
        if all(result is NoError for result in results.values()):
            return True
        # kafka-python would go on asking a broker that no longer holds the group.
        self._admin._manager.cluster._coordinators.clear()
        return False

    def producer(self, **options: Any) -> KafkaProducer:
        return KafkaProducer(
            **self.client_options,
            max_request_size=MAX_MESSAGE_BYTES,
            allow_auto_create_topics=False,
            **options,
        )

    def transactional_producer(self, name: str, **options: Any) -> KafkaProducer:
        """Ready to begin, with the longest transactions that the brokers allow."""
        for seconds in TRANSACTION_SECONDS:
            producer = self.producer(
                transactional_id=name, transaction_timeout_ms=seconds * 1000, **options
            )
            try:
                producer.init_transactions()
                return producer
            except KafkaError as error:
                producer.close(timeout=0)
                if InvalidTransactionTimeoutError.__name__ not in str(error):
                    raise
        raise ServiceError(f"the brokers' transaction.max.timeout.ms is under {seconds} seconds")

    def read(self, stream: Stream, start: int) -> Iterator[list[ConsumerRecord]]:
        """Committed messages from `start` to the present end, which never cuts a transaction."""
        partition = TopicPartition(stream.topic, stream.partition)
        with explained(f"read {stream.topic}", self.denial), closing(self._consumer()) as consumer:
            consumer.assign([partition])
            end = consumer.end_offsets([partition])[partition]
            position = max(start, consumer.beginning_offsets([partition])[partition])
            if position > end:
                raise ServiceError(f"{stream.topic} has lost messages: it ends before {position}")
            consumer.seek(partition, position)
            last_progress = time.monotonic()
            while position < end:
                messages = consumer.poll(timeout_ms=100).get(partition, [])
                if messages := [message for message in messages if message.offset < end]:
                    yield messages
                if (reached := consumer.position(partition)) > position:
                    position, last_progress = reached, time.monotonic()
                elif time.monotonic() - last_progress > OUTAGE_SECONDS:
                    raise ServiceError(f"cannot read {stream.topic}: Kafka does not answer")

    def follow(self, stream: Stream, start: int) -> Iterator[ConsumerRecord]:
        """Committed messages from `start` on, without end."""
        partition = TopicPartition(stream.topic, stream.partition)
        with explained(f"read {stream.topic}", self.denial), closing(self._consumer()) as consumer:
            consumer.assign([partition])
            consumer.seek(partition, start)
            while True:
                yield from consumer.poll(timeout_ms=500).get(partition, [])

    def _ask(self, request: Callable[..., Any], *arguments: Any) -> Any:
        """kafka-python's admin gives up at the first broker that is down, though others serve."""
        deadline = time.monotonic() + self._patience_seconds
        while True:
            try:
                return request(*arguments)
            except (RetriableError, UnknownBrokerIdError):  # the second, while there is no leader
                if time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_SECONDS)

    def _consumer(self) -> KafkaConsumer:
        return KafkaConsumer(
            **self.client_options,
            isolation_level="read_committed",
            auto_offset_reset="none",
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            max_poll_records=20_000,
            fetch_max_wait_ms=50,
        )

    def _prepare_topics(self) -> None:
        brokers = self._ask(self._admin.describe_cluster)["brokers"]
        wanted = specifications(self.settings, len(brokers))
        existing = set(self._ask(self._admin.list_topics))
        if found := {name: topic for name, topic in wanted.items() if name in existing}:
            self._name_unsafe_topics(found)
        if missing := {name: topic for name, topic in wanted.items() if name not in existing}:
            self._create_topics(missing)

    def _name_unsafe_topics(self, wanted: dict[str, dict[str, Any]]) -> None:
        """They are the operator's to change, and the difference may be meant."""
        configs = self._configs(*wanted)
        for topic in self._ask(self._admin.describe_topics, list(wanted)):
            name, partitions = topic["name"], topic["partitions"]
            if not partitions:  # another command has only just made it
                continue
            replicas = min(len(partition["replica_nodes"]) for partition in partitions)
            count = None if name == self.topics.records else len(partitions)
            for difference in unsafe_differences(wanted[name], configs[name], count, replicas):
                logger.warning(
                    "The topic %s is unsafe: %s", name, difference, extra={"topic": name}
                )

    def _configs(self, *topics: str) -> dict[str, dict[str, str]]:
        resources = [ConfigResource("topic", topic) for topic in topics]
        found = self._ask(self._admin.describe_configs, resources, False, "all")["topic"]
        return {
            topic: {name: entry["value"] for name, entry in found[topic].items()}
            for topic in topics
        }

    def _create_topics(self, missing: dict[str, dict[str, Any]]) -> None:
        for result in self._admin.create_topics(missing, raise_errors=False)["topics"]:
            # A worker and a retrainer that start together both try.
            if (code := result["error_code"]) and code != TopicAlreadyExistsError.errno:
                reason = result["error_message"] or for_code(code).__name__
                if code in (access.TOPIC_DENIED, access.CLUSTER_DENIED):
                    reason = (
                        "this user lacks the ACL for Create on it or, if it exists, for Describe: "
                        "give an administrator the output of `stream-er topics`"
                    )
                raise ServiceError(f"cannot create the topic {result['name']}: {reason}")
        self._admin.wait_for_topics(list(missing), timeout_ms=OUTAGE_SECONDS * 1000)


def _short_id(topic: Mapping[str, Any]) -> str:
    """Every log entry carries the id, and its last 48 random bits tell topics apart."""
    return str(topic.get("topic_id") or NO_TOPIC_ID)[-12:]
