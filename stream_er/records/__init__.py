"""Records, and how they are read from messages, files and data frames."""

from stream_er.records.parsing import parse_json, to_record
from stream_er.records.record import Judgement, Label, Record, RecordKey, Rules

__all__ = ["Judgement", "Label", "Record", "RecordKey", "Rules", "parse_json", "to_record"]
