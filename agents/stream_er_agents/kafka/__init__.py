"""Everything that talks to Kafka: clients, the consumer group, and each topic's reader."""
