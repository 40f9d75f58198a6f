"""The labels topic: what people say. That is a judgement of a pair, a split, a join or an undo."""

from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

from stream_er.engine.log import Decision, Join, Judge, Seen, Split, Undo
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


class _Head(msgspec.Struct):
    label: msgspec.Raw = msgspec.Raw()
    action: msgspec.Raw = msgspec.Raw()
    by: str = ""


# Other fields are ignored, so a review item with a `label` added is a valid answer.
class _LabelMessage(msgspec.Struct):
    left: _Side
    right: _Side
    label: Label | None
    if_unchanged: Seen | None = None


class _ActionMessage(msgspec.Struct):
    action: Literal["split", "join", "undo"]
    records: list[_Side] | UnsetType = UNSET
    left: _Side | UnsetType = UNSET
    right: _Side | UnsetType = UNSET
    number: int | UnsetType = UNSET
    note: str = ""


def decode_label(message: Received, stream: str | None = None) -> Judge | Decision:
    head = decode_versioned(message.value, _Head, "the label")
    if len(head.by) > MAX_KEY_LENGTH:
        raise InputError(f"the label's 'by' is longer than {MAX_KEY_LENGTH} characters")
    origin = (stream, message.offset) if stream else None
    if head.action and not head.label:
        entry = _decision(decode_versioned(message.value, _ActionMessage, "the action"))
        return msgspec.structs.replace(entry, by=head.by, at=sent_at(message), origin=origin)
    label = decode_versioned(message.value, _LabelMessage, "the label")
    left, right, seen = label.left.key(), label.right.key(), label.if_unchanged
    if right < left:
        left, right, seen = right, left, seen and seen.reversed()
    judgement = Judgement(left, right, label.label, head.by, sent_at(message))
    return Judge(judgement, seen, origin=origin)


def encode_label(entry: Judge | Decision) -> bytes:
    if isinstance(entry, Judge):
        condition = {"if_unchanged": entry.if_unchanged} if entry.if_unchanged else {}
        return msgspec.json.encode(msgspec.structs.asdict(entry.judgement) | condition)
    fields = msgspec.to_builtins(entry)
    return msgspec.json.encode({"action": fields.pop("type"), **fields})


def _decision(message: _ActionMessage) -> Decision:
    match message:
        case _ActionMessage("split", records=list(records)):
            return Split([side.key() for side in records], note=message.note)
        case _ActionMessage("join", left=_Side() as left, right=_Side() as right):
            return Join(left.key(), right.key(), note=message.note)
        case _ActionMessage("undo", number=int(number)) if 0 < number < 2**63:
            return Undo(number, note=message.note)
    raise InputError("a split needs `records`, a join `left` and `right`, and an undo its `number`")
