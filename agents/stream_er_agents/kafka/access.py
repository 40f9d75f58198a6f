"""The ACLs that the service needs, and which one a refusal is about."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from stream_er.settings.kafka import KafkaSettings

# Kafka's error codes, which both clients keep.
TOPIC_DENIED, GROUP_DENIED, CLUSTER_DENIED, TRANSACTION_DENIED = 29, 30, 31, 53


class Grant(NamedTuple):
    """An ACL, in the words of kafka-acls.sh. Read and Write include Describe."""

    operations: tuple[str, ...]
    resource: str
    name: str
    is_prefix: bool = False


def grants(settings: KafkaSettings) -> list[Grant]:
    """All that any command needs, once the topics exist."""
    ours = f"{settings.prefix}."
    return [
        Grant(("Read", "Write", "DescribeConfigs"), "topic", ours, is_prefix=True),
        Grant(("Write",), "transactional-id", ours, is_prefix=True),
        Grant(("Read",), "group", workers_group(settings)),
        Grant(("Read",), "group", settings.prefix),
        *(Grant(("Read",), "topic", item.topic) for item in settings.inputs.values()),
    ]


def workers_group(settings: KafkaSettings) -> str:
    return f"{settings.prefix}.workers"


def lacking(right: str) -> str:
    return f"this user lacks the ACL for {right}: see `stream-er topics --acls USER`"


def missing_topic_rights(settings: KafkaSettings, described: Iterable[Mapping[str, Any]]) -> str:
    """The first topic's that lacks any. A broker says what is allowed along with a topic."""
    for topic in sorted(described, key=lambda topic: topic["name"]):
        name, allowed = topic["name"], topic.get("authorized_operations")
        if topic["error_code"] == TOPIC_DENIED:
            allowed = ()
        elif not allowed:  # the topic does not exist, or the broker is too old to say
            continue
        missing = [
            operation
            for grant in grants(settings)
            if grant.resource == "topic"
            if (name.startswith(grant.name) if grant.is_prefix else name == grant.name)
            for operation in grant.operations
            if operation.upper() not in {item.replace("_", "") for item in allowed}
        ]
        if missing:
            return f"{' and '.join(dict.fromkeys(missing))} on the topic {name}"
    return "Read or Write on a topic"
