"""The Kafka service: Faust agents and plumbing around the engine."""
