"""How each topic is configured when it is created, and which differences from that are unsafe."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import Any

from stream_er.settings.kafka import KafkaSettings
from stream_er_agents.messages.topics import Topics

# Room for the largest value of a store, with its key.
MAX_MESSAGE_BYTES = 2 << 20
# How long the changelog keeps a deletion. A store that is further behind is rebuilt.
TOMBSTONE_SECONDS = 7 * 86400
USUAL_REPLICATION = 3

_DAY_MS = 86_400_000
_HOUR_MS = 3_600_000

_LINGERS = "deleted values stay longer than documented"
_CAN_BE_LOST = "a broker's failure can lose committed messages"
_EXPIRES = "messages may be removed before they are read"

# What comes of a value below the specified one, and of one above it. None does no harm.
_BOUNDS: dict[str, tuple[str | None, str | None]] = {
    "retention.ms": (_EXPIRES, _LINGERS),
    "segment.ms": (None, _LINGERS),
    "max.compaction.lag.ms": (None, _LINGERS),
    "min.compaction.lag.ms": ("a reader may miss values that it still needs", None),
    "delete.retention.ms": ("a slow reader may miss deletions", None),
    "max.message.bytes": ("a large message stops its writer", None),
    "min.insync.replicas": (_CAN_BE_LOST, None),
}
# What comes of any other value, by the setting and its safe value.
_EXACT = {
    ("cleanup.policy", "compact"): "current state would expire",
    ("cleanup.policy", "delete"): "messages may be dropped, refused or kept for ever",
    ("unclean.leader.election.enable", "false"): _CAN_BE_LOST,
    ("retention.bytes", "-1"): _EXPIRES,
}


def specifications(settings: KafkaSettings, brokers: int) -> dict[str, dict[str, Any]]:
    """What to create, in the form that kafka-python takes."""
    topics = Topics.under(settings.prefix)
    replication = settings.replication or min(USUAL_REPLICATION, brokers)
    retention_ms = max(1, round(settings.retention_days * _DAY_MS))
    compaction_ms = max(1, round(settings.compaction_days * _DAY_MS))
    expiring = {
        "cleanup.policy": "delete",
        "retention.ms": retention_ms,
        # Only whole segments expire, so a long one would keep values past their retention.
        "segment.ms": min(retention_ms, _DAY_MS),
    }
    compacted = {
        "cleanup.policy": "compact",
        "max.compaction.lag.ms": compaction_ms,
        # A replica reads up to a fixed offset, and needs the values that were current there.
        "min.compaction.lag.ms": min(compaction_ms // 2, _HOUR_MS),
        "delete.retention.ms": TOMBSTONE_SECONDS * 1000,
    }
    # The broker recompresses these, so the retrainer needs no codec that a producer chose.
    plain = {"compression.type": "uncompressed"}
    # Messages between workers are of no use once they are read, and hold what is searched for.
    passing = expiring | {"retention.bytes": 1 << 30, "segment.bytes": 128 << 20}
    passing |= dict.fromkeys(("retention.ms", "segment.ms"), min(retention_ms, _HOUR_MS))
    policies: dict[str, dict[str, Any]] = {
        **dict.fromkeys(topics, expiring),
        topics.labels: expiring | plain,
        topics.models: expiring | plain,
        topics.from_resolver: passing,
        topics.to_resolver: passing,
        **dict.fromkeys(topics.compacted, compacted),
    }
    shared = {
        "max.message.bytes": MAX_MESSAGE_BYTES,
        "min.insync.replicas": 2 if replication >= 3 else 1,
    }
    return {
        name: {
            "num_partitions": settings.partitions if name == topics.records else 1,
            "replication_factor": replication,
            "configs": {key: str(value) for key, value in (shared | policy).items()},
        }
        for name, policy in policies.items()
    }


def unsafe_differences(
    wanted: Mapping[str, Any], config: Mapping[str, str], partitions: int | None, replicas: int
) -> Iterator[str]:
    """`wanted` is one of `specifications`. `partitions` is None if any number will do."""
    if partitions not in (None, wanted["num_partitions"]):
        yield f"it has {partitions} partitions, not {wanted['num_partitions']}, so order is lost"
    if replicas < wanted["replication_factor"]:
        yield f"it has {replicas} replicas, not {wanted['replication_factor']}, so {_CAN_BE_LOST}"
    # Topics are created with the broker's defaults for these, which are normally safe.
    assumed = {"unclean.leader.election.enable": "false"}
    if wanted["configs"].get("cleanup.policy") == "delete":
        assumed["retention.bytes"] = "-1"
    for key, safe in (assumed | wanted["configs"]).items():
        found = config.get(key, safe)  # a hosted Kafka may not have every setting
        if found != safe and (harm := _harm(key, found, safe)):
            yield f"its {key} is {found}, not {safe}, so {harm}"


def _harm(key: str, found: str, safe: str) -> str | None:
    if key in _BOUNDS:
        return _BOUNDS[key][_amount(found) > _amount(safe)]
    return _EXACT.get((key, safe), "it may not work as documented")


def _amount(text: str) -> float:
    return inf if text == "-1" else int(text)
