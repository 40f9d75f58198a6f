"""The `[kafka]` section."""

from typing import Annotated

import msgspec

_Positive = Annotated[float, msgspec.Meta(gt=0)]
_Count = Annotated[int, msgspec.Meta(ge=1)]


class KafkaSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    brokers: Annotated[str, msgspec.Meta(min_length=1)] = "127.0.0.1:9092"  # comma-separated
    # Starts every topic's name. Independent data sets take different prefixes.
    prefix: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,200}\Z")] = "stream-er"
    # The source of a record whose message names none.
    default_source: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=1024)] = "default"
    connect_seconds: _Positive = 10.0

    # These four apply when a topic is created. An existing topic is never changed.
    partitions: _Count = 4  # of the records topic
    replication: _Count | None = None  # unset is 3, or the number of brokers if that is fewer
    retention_days: _Positive = 7.0
    compaction_days: _Positive = 1.0  # how long a replaced value may wait for compaction

    purge_hours: _Positive = 24.0  # between rewrites of a store that drop deleted values
    rematch_step: _Count = 1000  # records rematched at a time; new records wait for one step
    retrain_seconds: _Positive = 30.0  # between the retrainer's checks
