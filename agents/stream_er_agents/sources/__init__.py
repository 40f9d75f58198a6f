"""Users' own topics, each a source: JSON, Avro and Debezium. docs/sources.md is the reference."""
