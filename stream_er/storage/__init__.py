"""Durable state."""

from stream_er.storage.store import Store

__all__ = ["Store"]
