"""The output topics: the engine's events as JSON messages."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from stream_er.engine.events import EntityEvent, Event, MatchEvent, RefusalEvent, ReviewEvent
from stream_er.records import RecordKey
from stream_er_agents.messages.frames import Rejection
from stream_er_agents.messages.topics import Stream, Topics
from stream_er_agents.messages.wire import VERSION, KeyValue

# What a consumer with default settings can take.
MAX_VALUE_BYTES = 1_000_000

_encode = msgspec.json.Encoder().encode
_OPENING = b'{"version":%d,' % VERSION


class _Membership(msgspec.Struct, gc=False):
    event_id: int
    source: str
    id: str
    entity_id: str
    model: str


class Outputs:
    """The messages of one transaction, in order, by topic."""

    def __init__(self, topics: Topics) -> None:
        self.by_topic: dict[str, list[KeyValue]] = defaultdict(list)
        self._topics = topics

    def add_event(self, event: Event) -> None:
        if isinstance(event, EntityEvent):
            self._add_entity_event(event)
        elif isinstance(event, MatchEvent):
            key = _encode((event.left, event.right))
            self.by_topic[self._topics.matches].append((key, _versioned(event)))
        elif isinstance(event, ReviewEvent):
            self._add_review_event(event)
        elif isinstance(event, RefusalEvent):
            stream, offset = event.origin or (None, 0)
            self.add_rejection(stream, Rejection(offset, event.reason))
        else:
            self.by_topic[self._topics.events].append((None, _versioned(event)))

    def add_rejection(self, stream: str | None, rejection: Rejection) -> None:
        place = Stream.parse(stream) if stream else None
        letter = {
            "topic": place.topic if place else None,
            "partition": place.partition if place else None,
            "offset": rejection.offset if place else None,
            "reason": rejection.reason,
            "key": rejection.key,
            "value": rejection.value,
        }
        self.by_topic[self._topics.dead_letters].append((None, _versioned(letter)))

    def _add_entity_event(self, event: EntityEvent) -> None:
        self.by_topic[self._topics.events] += ((None, part) for part in _parts(event))
        self.by_topic[self._topics.entities] += (
            (_encode(key), _membership(event, key)) for key in event.records
        )

    def _add_review_event(self, event: ReviewEvent) -> None:
        key, value = _encode((event.left, event.right)), _versioned(event)
        if len(value) > MAX_VALUE_BYTES:
            value = _versioned(replace(event, left_values=None, right_values=None))
        self.by_topic[self._topics.review].append((key, value))
        if event.retracted:
            # Compaction then removes the pair altogether, and leaves the open queue.
            self.by_topic[self._topics.review].append((key, None))


def _versioned(message: Any) -> bytes:
    return _OPENING + _encode(message)[1:]


def _membership(event: EntityEvent, key: RecordKey) -> bytes | None:
    if event.entity_id is None:
        return None
    return _versioned(_Membership(event.event_id, key.source, key.id, event.entity_id, event.model))


def _parts(event: EntityEvent, more: bool = False) -> Iterator[bytes]:
    """One message, or several with one event id if the records would not fit."""
    value = _versioned(event)
    if len(value) <= MAX_VALUE_BYTES:
        yield value[:-1] + b',"more":true}' if more else value
    else:
        half = len(event.records) // 2
        yield from _parts(replace(event, records=event.records[:half]), more=True)
        yield from _parts(replace(event, records=event.records[half:]), more)
