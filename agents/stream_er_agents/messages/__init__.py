"""What travels on each topic (docs/reference/topics.md). Nothing here talks to Kafka."""
