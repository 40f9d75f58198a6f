"""The review console and the HTTP API, over a local store or the Kafka worker."""
