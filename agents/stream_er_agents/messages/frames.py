"""The log topic: frames of entries, as MessagePack."""

import msgspec

from stream_er.engine.log import Entry
from stream_er_agents.messages.rows import RowChange


class Rejection(msgspec.Struct):
    """An input message that gave no entry, on its way to the dead-letter topic."""

    offset: int
    reason: str
    key: bytes | None = None
    value: bytes | None = None


class Span(msgspec.Struct):
    """All that came of one input stream's offsets from `start` up to, but without, `end`."""

    stream: str
    start: int
    end: int
    entries: list[Entry | RowChange] = []
    rejections: list[Rejection] = []
    skipped: list[int] = []  # the offsets of messages about no record, such as heartbeats

    def starting_at(self, position: int) -> "Span":
        """Without the offsets before `position`, whose first outcome in the log stands.

        After a restart the same offsets may be in the log twice, and under other settings a
        message that was rejected the first time may have given an entry the second.
        """
        if position <= self.start:
            return self
        return Span(
            self.stream,
            position,
            max(position, self.end),
            [entry for entry in self.entries if entry.origin and entry.origin[1] >= position],
            [rejection for rejection in self.rejections if rejection.offset >= position],
            [offset for offset in self.skipped if offset >= position],
        )


class Frame(msgspec.Struct):
    """What a worker appends to the log in one go. It is applied whole or not at all."""

    writer: str  # one run of one worker
    spans: list[Span] = []
    controls: list[Entry] = []  # the worker's own entries: rules, rematch steps and expiry
    # Rises with each resolver. A frame that follows one of a later term is stale, and ignored.
    term: int = 0


encode_frame = msgspec.msgpack.Encoder().encode
decode_frame = msgspec.msgpack.Decoder(Frame).decode
