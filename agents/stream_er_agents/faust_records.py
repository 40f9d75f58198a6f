"""The public topics' messages as Faust records, for your own Faust apps.

docs/reference/topics.md describes every field. Fields that a later release adds are tolerated.
"""

from typing import NamedTuple

import faust
from faust.types import TopicT

from stream_er_agents.messages.topics import Topics
from stream_er_agents.messages.wire import VERSION


class _Plain(faust.Record, abstract=True, serializer="json", include_metadata=False):
    """Plain JSON, without Faust's own `__faust` field."""


class RecordRef(_Plain):
    source: str
    id: str


class _PairMessage(_Plain):
    event_id: int
    left: RecordRef
    right: RecordRef
    score: float
    model: str
    retracted: bool


class MatchMessage(_PairMessage):
    """An alert. Those of release 0.1.0 have no cause, entity id, fields or reason."""

    cause: str | None = None
    entity_id: str | None = None
    agreeing_fields: list[str] | None = None
    reason: str | None = None


class ReviewMessage(_PairMessage):
    left_values: dict[str, str] | None = None
    right_values: dict[str, str] | None = None
    reason: str | None = None


class MembershipMessage(_Plain):
    """A record's entity, on the `entities` topic."""

    event_id: int
    source: str
    id: str
    entity_id: str
    model: str


class GoldenMessage(_Plain):
    entity_id: str
    size: int
    values: dict[str, str] | None = None


class EventMessage(_Plain):
    """A move of records if `event` is "entity", and the end of a rematch if it is "model"."""

    event: str
    event_id: int
    model: str
    change: str | None = None
    records: list[RecordRef] | None = None
    previous_id: str | None = None
    entity_id: str | None = None
    more: bool = False


class DeadLetterMessage(_Plain):
    reason: str
    topic: str | None = None
    partition: int | None = None
    offset: int | None = None
    key: str | None = None  # Base64, as is the value
    value: str | None = None


class LabelMessage(_Plain):
    """A judgement to send. The label `None` undoes an earlier one."""

    left: RecordRef
    right: RecordRef
    label: str | None
    by: str = ""
    version: int = VERSION


class PublicTopics(NamedTuple):
    matches: TopicT
    review: TopicT
    entities: TopicT
    golden: TopicT
    events: TopicT
    dead_letters: TopicT
    labels: TopicT


_TYPES = {
    "matches": MatchMessage,
    "review": ReviewMessage,
    "entities": MembershipMessage,
    "golden": GoldenMessage,
    "events": EventMessage,
    "dead_letters": DeadLetterMessage,
    "labels": LabelMessage,
}


def public_topics(app: faust.App, prefix: str = "stream-er") -> PublicTopics:
    """Keys are bytes, and a tombstone's value is `None`.

    The app needs `processing_guarantee="exactly_once"`: only then does Faust leave out aborted
    transactions, whose alerts never took effect.
    """
    if app.conf.processing_guarantee is not faust.types.ProcessingGuarantee.EXACTLY_ONCE:
        raise ValueError('give the app processing_guarantee="exactly_once"')
    names = Topics.under(prefix)._asdict()
    return PublicTopics(
        **{
            name: app.topic(names[name], key_type=bytes, value_type=kind, allow_empty=True)
            for name, kind in _TYPES.items()
        }
    )
