"""Reads dead letters, and sends their messages in again once the cause has been put right.

A replay reads the original, since a letter keeps only its start. It goes to the service's own
topics, never to a user's. It must not undo what was said later, least of all a delete.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

import msgspec

from stream_er.engine.log import Delete, Judge, Put
from stream_er.errors import InputError
from stream_er.records import RecordKey
from stream_er.settings import Settings
from stream_er_agents.errors import explained
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.messages.labels import decode_label
from stream_er_agents.messages.rows import RowChange, values_of
from stream_er_agents.messages.topics import Stream
from stream_er_agents.messages.wire import KeyValue, Received, decode_versioned
from stream_er_agents.sources.decoders import Decoders
from stream_er_agents.sources.records import RecordMessages

_OVERTAKEN = "a later message, or an earlier replay, has taken its place"


class DeadLetter(msgspec.Struct):
    """A message of the dead-letter topic: an input that could not be used, and why."""

    topic: str | None
    partition: int | None
    offset: int | None
    reason: str
    key: bytes | None = None
    value: bytes | None = None
    number: int = 0  # its own offset in the dead-letter topic


class _Resend(NamedTuple):
    subject: Hashable  # the record, or the pair, that the message is about
    content: KeyValue | Put | Delete | RowChange  # a label goes as it is
    timestamp: int


def read_letters(cluster: Cluster) -> Iterator[DeadLetter]:
    for messages in cluster.read(cluster.stream(cluster.topics.dead_letters), 0):
        for message in messages:
            letter = decode_versioned(message.value, DeadLetter, "a dead letter")
            letter.number = message.offset
            yield letter


class Replay:
    """Planned when it is made. `refusals` says, by letter, why the others are left."""

    def __init__(self, cluster: Cluster, settings: Settings, letters: Sequence[DeadLetter]) -> None:
        self._cluster, self._decoders = cluster, Decoders(settings)
        self._encode = RecordMessages(settings).encode_entry
        self._keys: dict[tuple[str, str], RecordKey] = {}  # by source and primary key
        self.refusals = {
            letter.number: "its message is in no topic of records or labels" for letter in letters
        }
        self._planned: dict[Hashable, tuple[int, Stream, _Resend]] = {}
        wanted: dict[tuple[str | None, int | None], dict[int, int]] = defaultdict(dict)
        for letter in letters:
            wanted[letter.topic, letter.partition][letter.offset or 0] = letter.number
        for stream in cluster.streams(*cluster.record_topics, cluster.topics.labels):
            if numbers := wanted.get((stream.topic, stream.partition)):
                self._plan(stream, numbers)
        for stream in cluster.streams(*cluster.record_topics, cluster.topics.labels):
            if any(origin != stream for _, origin, _ in self._planned.values()):
                self._drop_overtaken(stream)

    def __len__(self) -> int:
        return len(self._planned)

    def send(self) -> None:
        with (
            explained("replay the messages", self._cluster.denial),
            closing(self._cluster.producer()) as producer,
        ):
            deliveries, topics = [], self._cluster.topics
            for _, _, (_, content, _) in self._planned.values():
                if isinstance(content, tuple):
                    deliveries.append(producer.send(topics.labels, content[1], content[0]))
                else:
                    (key, value), headers = self._encode(content)
                    deliveries.append(producer.send(topics.records, value, key, headers))
            for delivery in deliveries:
                delivery.get()

    def _plan(self, stream: Stream, numbers: dict[int, int]) -> None:
        """Within a partition, the offsets say which message came later."""
        for message in self._messages(stream, min(numbers)):
            number = numbers.get(message.offset)
            try:
                resend = self._follow_row(self._resend(stream, message))
            except InputError as error:
                if number is not None:
                    self.refusals[number] = f"it still cannot be used: {error}"
                continue
            number, resend = self._with_kept_values(number, resend, stream)
            self._drop_if_older(resend, stream, in_order=True)
            if number is not None and resend.subject in self._planned:
                self.refusals[number] = _OVERTAKEN
            elif number is not None:
                self.refusals.pop(number, None)
                self._planned[resend.subject] = number, stream, resend

    def _with_kept_values(
        self, number: int | None, resend: _Resend, stream: Stream
    ) -> tuple[int | None, _Resend]:
        """A later update does not take the place of the values that it leaves out."""
        change = resend.content
        if not isinstance(change, RowChange) or resend.subject not in self._planned:
            return number, resend
        earlier_number, origin, (_, earlier, _) = self._planned[resend.subject]
        if origin != stream or not change.kept or not isinstance(earlier, RowChange):
            return number, resend
        merged = msgspec.structs.replace(
            change,
            values=(change.values or {}) | values_of(change.kept, earlier.values or {}),
            kept=tuple(column for column in change.kept if column in earlier.kept),
            move=change.move or earlier.move,
        )
        return earlier_number if number is None else number, resend._replace(content=merged)

    def _drop_overtaken(self, stream: Stream) -> None:
        """Between partitions, only the timestamps can say. An earlier replay counts too."""
        for message in self._messages(stream, 0):
            with suppress(InputError):
                self._drop_if_older(self._resend(stream, message), stream, in_order=False)

    def _drop_if_older(self, other: _Resend, stream: Stream, *, in_order: bool) -> None:
        if other.subject in self._planned:
            number, origin, planned = self._planned[other.subject]
            if in_order if origin == stream else other.timestamp >= planned.timestamp:
                del self._planned[other.subject]
                self.refusals[number] = _OVERTAKEN

    def _messages(self, stream: Stream, start: int) -> Iterator[Received]:
        end = self._cluster.offsets([stream])[stream]  # a topic made again may be shorter
        for messages in self._cluster.read(stream, min(start, end)):
            self._decoders.fetch_schemas(self._decoders.missing_schemas(stream.topic, messages))
            yield from messages

    def _resend(self, stream: Stream, message: Received) -> _Resend:
        at = message.timestamp
        if stream.topic == self._cluster.topics.labels:
            subject: Hashable = message.value  # a split, a join or an undo
            if isinstance(said := decode_label(message), Judge):
                subject = said.judgement.left, said.judgement.right
            return _Resend(subject, (message.key, message.value), at)
        entry = self._decoders.by_topic[stream.topic].decode(message, str(stream))
        if entry is None:
            raise InputError("it is about no record")
        return _Resend(entry.record.key if isinstance(entry, Put) else entry.key, entry, at)

    def _follow_row(self, resend: _Resend) -> _Resend:
        """If the id is not the primary key, a later message may lack the id, or have another."""
        change = resend.content
        if not isinstance(change, RowChange) or not change.primary_key:
            return resend
        row = change.key.source, change.primary_key
        former = self._keys.get(row, change.key)
        key = self._keys[row] = change.key if change.key.id else former
        if not key.id:
            raise InputError("the delete does not say its id")
        if former != key and not change.former_id and former in self._planned:
            self.refusals[self._planned.pop(former)[0]] = _OVERTAKEN
        return _Resend(key, msgspec.structs.replace(change, key=key), resend.timestamp)
