"""What values mean: kinds of field, and one spelling for each value."""

from stream_er.values.field import Field
from stream_er.values.inference import infer_schema
from stream_er.values.kinds import KINDS_BY_NAME, Kind, parse_kind
from stream_er.values.names import nickname_pairs
from stream_er.values.normalising import normalise
from stream_er.values.schema import Schema

__all__ = [
    "KINDS_BY_NAME",
    "Field",
    "Kind",
    "Schema",
    "infer_schema",
    "nickname_pairs",
    "normalise",
    "parse_kind",
]
