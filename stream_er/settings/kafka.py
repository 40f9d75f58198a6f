"""The `[kafka]` section."""

import msgspec


class KafkaSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    brokers: str = "127.0.0.1:9092"
