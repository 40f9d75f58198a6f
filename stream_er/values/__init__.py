"""What values mean: kinds of field, and one spelling for each value."""

from stream_er.values.kinds import Kind
from stream_er.values.normalising import normalise
from stream_er.values.schema import Field, Schema, infer_schema

__all__ = ["Field", "Kind", "Schema", "infer_schema", "normalise"]
