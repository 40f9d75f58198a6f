"""What travels on each topic. docs/topics.md is the reference; nothing here talks to Kafka."""
