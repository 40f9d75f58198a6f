"""The `[kafka]` section."""

from typing import Annotated, Literal

import msgspec

from stream_er.settings.security import SecuritySettings, repr_hiding

_Positive = Annotated[float, msgspec.Meta(gt=0)]
_Count = Annotated[int, msgspec.Meta(ge=1)]
_ColumnType = Literal[
    "plain", "date", "timestamp_ms", "timestamp_us", "timestamp_ns", "time_ms", "time_us", "time_ns"
]
_Format = Literal[
    "json",
    "avro",
    "protobuf",
    "json_schema",
    "debezium",
    "debezium_avro",
    "debezium_protobuf",
    "debezium_json_schema",
]


class InputTopic(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`[kafka.inputs.NAME]`: a topic of yours, whose records have the source NAME."""

    topic: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,249}\Z")]
    format: _Format = "json"
    key_format: Literal["integer", "binary"] | None = None  # unset is text, JSON or the format's
    # Unset is the key for Debezium without an `id_field`, and otherwise the field.
    id_from: Literal["key", "field"] | None = None
    id_field: str | None = None  # unset is `input.id_column`
    # What the numbers in these columns count, where no schema says.
    types: dict[str, _ColumnType] = {}

    @property
    def schema_kind(self) -> str | None:
        """What the Schema Registry holds for it, if it needs one."""
        kind = self.format.removeprefix("debezium_")
        return None if kind in ("json", "debezium") else kind

    @property
    def is_debezium(self) -> bool:
        return self.format.startswith("debezium")

    @property
    def ids_from_key(self) -> bool:
        return self.id_from == "key" if self.id_from else self.is_debezium and not self.id_field


class KafkaSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    brokers: Annotated[str, msgspec.Meta(min_length=1)] = "127.0.0.1:9092"  # comma-separated
    # Starts every topic's name. Independent data sets take different prefixes.
    prefix: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,200}\Z")] = "stream-er"
    # The source of a record whose message names none.
    default_source: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=1024)] = "default"
    connect_seconds: _Positive = 10.0
    security: SecuritySettings = SecuritySettings()

    shards: Annotated[int, msgspec.Meta(ge=1, le=256)] = 1  # the same for every worker
    session_seconds: _Positive = 15.0  # a worker that is silent this long loses its duties

    inputs: dict[str, InputTopic] = {}  # by source; read beside the records topic
    schema_registry: Annotated[str, msgspec.Meta(pattern=r"^https?://[^/\s]")] | None = None
    golden: bool = False  # keep the golden topic
    log_format: Literal["json", "text"] = "json"

    # These four apply when a topic is created. An existing topic is never changed.
    partitions: _Count = 4  # of the records topic
    replication: _Count | None = None  # unset is 3, or the number of brokers if that is fewer
    retention_days: _Positive = 7.0
    compaction_days: _Positive = 1.0  # how long a replaced value may wait for compaction

    purge_hours: _Positive = 24.0  # between rewrites of a store that drop deleted values
    rematch_step: _Count = 1000  # records rematched at a time; new records wait for one step
    retrain_seconds: _Positive = 30.0  # between the retrainer's checks

    def __repr__(self) -> str:
        return repr_hiding(self, "schema_registry")  # its address may hold a password

    def __post_init__(self) -> None:
        topics = [item.topic for item in self.inputs.values()]
        for name, item in self.inputs.items():
            if not name.strip():
                raise ValueError("an input needs a name, which is its records' source")
            if topics.count(item.topic) > 1:
                raise ValueError(f"two inputs read the topic {item.topic}")
            if item.schema_kind and not self.schema_registry:
                raise ValueError(f"the input {name} is {item.format}, so set kafka.schema_registry")
