"""Input messages as log entries: JSON, Avro and Debezium. See docs/guides/sources.md."""
