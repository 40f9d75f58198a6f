"""Matching with the tables divided among shards. docs/guides/scaling.md gives the design."""

from stream_er.engine.sharding.shards import Link, Shards

__all__ = ["Link", "Shards"]
