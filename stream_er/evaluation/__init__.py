"""Measuring quality, against known entities or from a sample of labels."""
