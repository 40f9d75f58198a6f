"""What the engine reports. Event ids count up from 1, in one sequence for a store."""

from typing import Literal

import msgspec

from stream_er.records import RecordKey
from stream_er.records.causes import Cause

# Why a match is retracted. Records that are `still_together` are linked through others.
Retraction = Literal["deleted", "judged_distinct", "separated", "still_together"]


class _Event(msgspec.Struct, frozen=True, gc=False, tag_field="event"):
    event_id: int


class EntityEvent(_Event, frozen=True, tag="entity"):
    """`records` moved from the entity `previous_id` to `entity_id`.

    Applying every move in order rebuilds the exact membership. Only the undo of a join brings
    a retired id back, as a `split`.

    | change  | previous_id             | entity_id                  |
    |---------|-------------------------|----------------------------|
    | created | none                    | new                        |
    | changed | none (records joined)   | existing                   |
    | changed | existing                | none (records deleted)     |
    | merged  | retired from now on     | its successor              |
    | split   | what the records left   | new or existing            |
    | deleted | retired, with no member | none                       |
    """

    change: Literal["created", "changed", "merged", "split", "deleted"]
    records: list[RecordKey]
    previous_id: str | None
    entity_id: str | None
    model: str


class MatchEvent(_Event, frozen=True, tag="match"):
    """Two records are a confident pair in one entity or, if `retracted`, no longer are."""

    left: RecordKey  # the smaller key, so that a pair always has one spelling
    right: RecordKey
    score: float
    model: str
    retracted: bool
    cause: Cause | None = None  # release 0.1.0 wrote neither this nor what follows
    entity_id: str | None = None  # that holds both records after the change, if one does
    agreeing_fields: tuple[str, ...] = ()  # none in a retraction
    reason: Retraction | None = None  # only in a retraction


class ReviewEvent(_Event, frozen=True, tag="review"):
    """A pair needs a person's judgement or, if `retracted`, no longer does."""

    left: RecordKey
    right: RecordKey
    score: float
    model: str
    retracted: bool
    left_values: dict[str, str] | None = None  # left out of a retraction
    right_values: dict[str, str] | None = None
    reason: str | msgspec.UnsetType = msgspec.UNSET  # only where two of the user's rules clash


class ModelEvent(_Event, frozen=True, tag="model"):
    """A rematch has ended, and this model makes every decision from here on."""

    model: str


class RefusalEvent(_Event, frozen=True, tag="refusal"):
    """An entry changed nothing: a bad bundle, or a judgement or a decision that cannot hold."""

    reason: str
    origin: tuple[str, int] | None


Event = EntityEvent | MatchEvent | ReviewEvent | ModelEvent | RefusalEvent
