"""The alerts that wait for the webhook.

They are in the store, in the same commit as the change that raised them, so no crash loses one.
In the Kafka service they so reach the changelog too, and the next resolver goes on with them.
"""

import logging
import time
from collections.abc import Iterable
from itertools import islice

import msgspec

from stream_er.engine.events import Event, MatchEvent
from stream_er.storage import Store, state

logger = logging.getLogger(__name__)

QUEUE_PREFIX = b"\x01alert"  # followed by the event id


class QueuedAlert(msgspec.Struct, array_like=True):
    event_id: int
    at: float
    json: bytes


class AlertQueue:
    """The caller commits what this stages."""

    def __init__(self, store: Store, *, is_used: bool) -> None:
        self._store, self._is_used = store, is_used

    def stage(self, events: Iterable[Event]) -> None:
        now = time.time()
        for event in events if self._is_used else ():
            if isinstance(event, MatchEvent):
                alert = QueuedAlert(event.event_id, now, msgspec.json.encode(event))
                self._store.staged[_key(event.event_id)] = state.encode(alert)

    def stage_removal(self, event_ids: Iterable[int]) -> None:
        self._store.staged.update(dict.fromkeys(map(_key, event_ids)))

    def stage_cleanup(self) -> None:
        """With the webhook turned off, nothing would ever remove what was waiting for it."""
        if not self._is_used and (left := [key for key, _ in self._store.scan(QUEUE_PREFIX)]):
            logger.warning("Dropped %d alerts, as there is no webhook any more", len(left))
            self._store.staged.update(dict.fromkeys(left))

    def after(self, event_id: int, limit: int) -> list[QueuedAlert]:
        """Committed ones, oldest first. Any thread may call it."""
        items = self._store.scan(QUEUE_PREFIX, state.numbered(b"", event_id + 1))
        return [msgspec.msgpack.decode(data, type=QueuedAlert) for _, data in islice(items, limit)]


def _key(event_id: int) -> bytes:
    return state.numbered(QUEUE_PREFIX, event_id)
