"""Comparing two records: a similarity vector for each candidate pair."""

from stream_er.matching.comparison.comparer import Comparer

__all__ = ["Comparer"]
