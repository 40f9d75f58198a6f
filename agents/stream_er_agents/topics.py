"""The topics' names, and how each is configured when it is created."""

from typing import Any, NamedTuple, Self

from stream_er.settings.kafka import KafkaSettings

# Room for the largest value of a store, with its key.
MAX_MESSAGE_BYTES = 2 << 20
# How long the changelog keeps a deletion. A store that is further behind is rebuilt.
TOMBSTONE_SECONDS = 7 * 86400

_DAY_MS = 86_400_000
_HOUR_MS = 3_600_000


class Topics(NamedTuple):
    records: str
    labels: str
    models: str
    matches: str
    review: str
    entities: str
    golden: str
    events: str
    dead_letters: str
    log: str
    changelog: str
    from_resolver: str
    to_resolver: str

    @classmethod
    def under(cls, prefix: str) -> Self:
        return cls(*(f"{prefix}.{name.replace('_', '-')}" for name in cls._fields))

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.records, self.labels, self.models

    @property
    def compacted(self) -> tuple[str, ...]:
        return self.review, self.entities, self.golden, self.changelog


def specifications(settings: KafkaSettings, brokers: int) -> dict[str, dict[str, Any]]:
    """What to create, in the form that kafka-python takes."""
    topics = Topics.under(settings.prefix)
    replication = settings.replication or min(3, brokers)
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
    # Letters between workers are of no use once they are read.
    passing = expiring | {"retention.bytes": 1 << 30, "segment.bytes": 128 << 20}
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
