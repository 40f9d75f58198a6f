"""Streaming record deduplication."""
