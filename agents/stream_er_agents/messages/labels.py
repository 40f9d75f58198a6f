"""The labels topic: a person's judgement of a pair."""

import msgspec

from stream_er.errors import InputError
from stream_er.records import Judgement, Label, RecordKey
from stream_er.records.record import MAX_KEY_LENGTH
from stream_er.records.scalars import key_text
from stream_er_agents.messages.wire import Received, decode_versioned, sent_at


class _Side(msgspec.Struct):
    source: str | int
    id: str | int

    def key(self) -> RecordKey:
        return RecordKey(key_text(self.source, "source"), key_text(self.id, "id"))


# Other fields are ignored, so a review item with a `label` added is a valid answer.
class _LabelMessage(msgspec.Struct):
    left: _Side
    right: _Side
    label: Label | None
    by: str = ""


def decode_label(message: Received) -> Judgement:
    label = decode_versioned(message.value, _LabelMessage, "the label")
    if len(label.by) > MAX_KEY_LENGTH:
        raise InputError(f"the label's 'by' is longer than {MAX_KEY_LENGTH} characters")
    left, right = sorted([label.left.key(), label.right.key()])
    return Judgement(left, right, label.label, label.by, sent_at(message))
