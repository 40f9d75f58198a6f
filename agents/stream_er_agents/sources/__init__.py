"""Input messages as log entries: JSON, Avro, Protobuf and Debezium. See docs/guides/sources.md."""
