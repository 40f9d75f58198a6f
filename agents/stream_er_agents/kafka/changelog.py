"""A local store as a replica of the changelog topic.

The changelog is a compacted topic with one message for each key of the store. It is the state of
record, so any local store can be deleted and built again from it.
"""

import logging
import time
from itertools import islice

import msgspec

from stream_er.errors import StoreError
from stream_er.storage import Store
from stream_er.storage.copies import remove_stale_copies
from stream_er.storage.store import CATCHING_UP_KEY
from stream_er_agents.errors import ServiceError
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.messages.checkpoint import Checkpoint

logger = logging.getLogger(__name__)


# Describes this copy, so it never goes to the changelog.
BOOKMARK_KEY = b"\x01bookmark"
_CLEARING_BATCH = 50_000
_USUAL_TOMBSTONE_MS = 86_400_000  # Kafka's default, for a hosted one that does not say


class _Bookmark(msgspec.Struct):
    stream: str
    offset: int  # the next to copy
    current_at: float  # every message not yet copied was written after this time
    purged_at: float
    purged_offset: int = 0


class Replica:
    """A store, and the offset up to which it has copied the changelog."""

    def __init__(self, store: Store, cluster: Cluster) -> None:
        self.store = store
        remove_stale_copies(store)
        self.stream = cluster.stream(cluster.topics.changelog)
        self._cluster = cluster
        config = cluster.config(self.stream.topic)
        if config["cleanup.policy"] != "compact":
            raise ServiceError(
                f"the topic {self.stream.topic} would lose state: set its cleanup.policy to compact"
            )
        self._tombstone_seconds = int(config.get("delete.retention.ms", _USUAL_TOMBSTONE_MS)) / 1000
        self._bookmark = self._load_bookmark()

    @property
    def is_empty(self) -> bool:
        return not self._bookmark.offset

    def catch_up(self) -> Checkpoint:
        """Copy what the changelog has and the store lacks."""
        if self._cluster.stream(self.stream.topic) != self.stream:
            raise ServiceError(f"the topic {self.stream.topic} has been deleted and made again")
        started = time.time()
        # Half the retention leaves time to finish, and room for clocks that differ.
        too_old = started - self._bookmark.current_at > self._tombstone_seconds / 2
        if too_old and self._bookmark.offset and self._is_behind():
            logger.warning("The store may have missed deletions: rebuilding it from the changelog")
            self._clear()
        if not self._bookmark.offset:
            self._bookmark.current_at = started
        for messages in self._cluster.read(self.stream, self._bookmark.offset):
            self.store.staged.update((message.key, message.value) for message in messages)
            self.store.staged[CATCHING_UP_KEY] = b""
            self.commit(messages[-1].offset + 1, self._bookmark.current_at)
        checkpoint = Checkpoint.load(self.store)
        checkpoint.refuse_half_seeded()
        self.store.staged[CATCHING_UP_KEY] = None
        self.commit(self._bookmark.offset, started)
        return checkpoint

    def commit(self, offset: int, current_at: float) -> None:
        """Write what is staged, which the changelog holds before `offset`."""
        self._bookmark.offset, self._bookmark.current_at = offset, current_at
        self._save()

    def purge_is_due(self) -> bool:
        waited = time.time() - self._bookmark.purged_at
        changed = self._bookmark.offset != self._bookmark.purged_offset
        return changed and waited >= self._cluster.settings.purge_hours * 3600

    def purge(self) -> None:
        self.store.purge()
        self._bookmark.purged_at, self._bookmark.purged_offset = time.time(), self._bookmark.offset
        self._save()
        logger.info("Purged deleted values from the store")

    def _save(self) -> None:
        self.store.staged[BOOKMARK_KEY] = msgspec.json.encode(self._bookmark)
        self.store.commit()

    def _load_bookmark(self) -> _Bookmark:
        saved = self.store.get(BOOKMARK_KEY)
        bookmark = msgspec.json.decode(saved, type=_Bookmark) if saved else None
        if bookmark and bookmark.stream == str(self.stream):
            return bookmark
        # It may be the only copy of something, so it is neither mixed with ours nor cleared.
        if self._some_keys():
            raise StoreError(
                f"the store {self.store.directory} is not a copy of this {self.stream.topic} "
                "topic: give --state an empty directory. To go on from this store, first run "
                "`stream-er seed` with an empty prefix"
            )
        return _Bookmark(str(self.stream), 0, time.time(), time.time())

    def _is_behind(self) -> bool:
        return any(self._cluster.read(self.stream, self._bookmark.offset))

    def _clear(self) -> None:
        # The old bookmark stays to the end, so a crash on the way starts this again.
        self.store.staged[CATCHING_UP_KEY] = b""
        while keys := self._some_keys():
            self.store.staged.update(dict.fromkeys(keys))
            self.store.commit()
        self.commit(0, time.time())

    def _some_keys(self) -> list[bytes]:
        keys = (key for key, _ in self.store.scan(b"", b"\x01") if key != BOOKMARK_KEY)
        return list(islice(keys, _CLEARING_BATCH))
