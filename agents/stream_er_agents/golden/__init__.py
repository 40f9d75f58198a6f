"""The golden topic: each entity's current golden record."""

from stream_er_agents.golden.publisher import GoldenPublisher

__all__ = ["GoldenPublisher"]
