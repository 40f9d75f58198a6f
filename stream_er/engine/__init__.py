"""The one engine behind the library, the CLI and the Kafka service. It imports nothing of Kafka."""

from stream_er.engine.engine import Engine

__all__ = ["Engine"]
