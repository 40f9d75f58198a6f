"""Users' own topics, each a source: JSON, Avro and Debezium. See docs/guides/sources.md."""
