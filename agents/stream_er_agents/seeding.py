"""`stream-er seed`: makes a store the state of an empty prefix, for a worker to go on from.

It writes what a worker would have: the changelog, the compacted topics, and an event for each
entity. That goes in many transactions, and each ends with a checkpoint that counts them. So a
second run goes on where the first stopped, and until the last one no worker starts.
"""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AsyncExitStack
from itertools import islice

from aiokafka.errors import KafkaError

from stream_er.engine.restating import restate
from stream_er.library import Deduplicator
from stream_er.storage import Store, state
from stream_er.web.alert_queue import QUEUE_PREFIX
from stream_er_agents.errors import ServiceError
from stream_er_agents.golden import SWEEP_KEY, GoldenPublisher
from stream_er_agents.kafka import clients
from stream_er_agents.kafka.changelog import BOOKMARK_KEY
from stream_er_agents.kafka.cluster import NO_TOPIC_ID, Cluster
from stream_er_agents.kafka.status import last_checkpoint
from stream_er_agents.messages.checkpoint import CHECKPOINT_KEY, Checkpoint, Seed, Summary
from stream_er_agents.messages.outputs import Outputs
from stream_er_agents.messages.wire import KeyValue

_PART_BYTES = 4 << 20
# All else is copied, whatever it means. These describe one copy of the store or its old topics,
# or are old alerts.
_LEFT_BEHIND = (b"\x00", BOOKMARK_KEY, CHECKPOINT_KEY, SWEEP_KEY, QUEUE_PREFIX)

_Part = dict[str, list[KeyValue]]  # by topic


def seed(source: Deduplicator, cluster: Cluster, on_part: Callable[[], object]) -> bool:
    """False if the prefix has been seeded with this store already."""
    source.scoring()  # or the worker would finish the matching, and raise alerts on old records
    if not len(source):
        raise ServiceError(f"the store {source.directory} has no records to seed")
    try:
        return asyncio.run(_Seeder(source, cluster).run(on_part))
    except KafkaError as error:
        reason = cluster.denial(error) or " ".join(str(error).split())
        raise ServiceError(f"Kafka failed: {reason}. Run the command again to go on") from error
    finally:
        source.view.store.staged.clear()


class _Seeder:
    """It uses the store's staged writes as a scratch pad, and commits none of them."""

    def __init__(self, source: Deduplicator, cluster: Cluster) -> None:
        self._engine, self._view, self._settings = source.engine, source.view, source.settings
        self._store, self._cluster, self._topics = source.view.store, cluster, cluster.topics
        header = state.read_header(self._store)
        assert header is not None
        self._header = header
        golden = self._settings.golden, self._settings.kafka.rematch_step
        digest = hashlib.sha256(state.encode(golden if self._settings.kafka.golden else None))
        for item in _kept_items(self._store):
            digest.update(state.encode(item))
        self._digest = digest.hexdigest()

    async def run(self, on_part: Callable[[], object]) -> bool:
        # Asked before the resolver's transactional id is taken, which would stop a running one.
        if self._progress().is_done:
            return False
        async with AsyncExitStack() as stack:
            sender = await clients.transactional(stack, self._cluster, self._topics.log)
            if (progress := self._progress()).is_done:  # now that no transaction is open
                return False
            checkpoint = Checkpoint(seed=progress)

            async def commit(part: _Part) -> None:
                changelog = part.setdefault(self._topics.changelog, [])
                changelog.append((CHECKPOINT_KEY, checkpoint.encode()))
                await clients.transact(sender, part)
                on_part()

            for part in islice(self._parts(), progress.parts, None):
                progress.parts += 1
                await commit(part)
            await commit(self._last_part(checkpoint))
        return True

    def _progress(self) -> Seed:
        found, prefix = last_checkpoint(self._cluster), self._cluster.settings.prefix
        if found.seed and found.seed.digest == self._digest:
            return found.seed
        advice = "Give kafka.prefix another name, or delete the topics under it"
        if found.seed and not found.term:
            raise ServiceError(
                f"the prefix {prefix} was seeded from another store, or this one or its golden "
                f"settings have changed since. {advice}"
            )
        if found != Checkpoint() or self._has_outputs():
            raise ServiceError(f"a worker has run with the prefix {prefix}. {advice}")
        return Seed(self._digest)

    def _has_outputs(self) -> bool:
        """Left when only the changelog was deleted. Their ids would name other entities."""
        cluster, topics = self._cluster, self._topics
        streams = cluster.streams(topics.log, topics.matches, topics.events, *topics.compacted)
        return any(any(cluster.read(stream, 0)) for stream in streams)

    def _parts(self) -> Iterator[_Part]:
        part: _Part = {}
        size = 0
        for topic, (key, value) in self._messages():
            part.setdefault(topic, []).append((key, value))
            size += len(key or b"") + len(value or b"")
            if size >= _PART_BYTES:
                yield part
                part, size = {}, 0
        yield part

    def _messages(self) -> Iterator[tuple[str, KeyValue]]:
        topics, store = self._topics, self._store
        yield from _to(topics.changelog, _kept_items(store))
        for event in restate(self._engine, self._header.last_event + 1):
            self._header.last_event = event.event_id
            (outputs := Outputs(topics)).add_event(event)
            for topic, messages in outputs.by_topic.items():
                yield from _to(topic, messages)
        store.staged[SWEEP_KEY] = None
        stream = str(self._cluster.stream(topics.golden))
        golden = GoldenPublisher(self._view, store, self._settings, stream)
        while golden.is_sweeping:
            yield from _to(topics.golden, golden.messages([]))

    def _last_part(self, checkpoint: Checkpoint) -> _Part:
        """The header and the checkpoint, as they must be for the new topics."""
        view, header = self._view, self._header
        # A worker's store has positions in its inputs, which may be these very topics.
        # Without a topic id, a name could mean a topic of another cluster.
        inputs = self._cluster.streams(*self._cluster.input_topics)
        same = {str(stream) for stream in inputs if stream.topic_id != NO_TOPIC_ID}
        read = Checkpoint.load(self._store).positions
        checkpoint.positions = {name: read[name] for name in same & read.keys()}
        header.positions = {name: header.positions[name] for name in same & header.positions.keys()}
        state.write_header(self._store, header)
        checkpoint.seed = Seed(self._digest, is_done=True)
        checkpoint.summary = Summary(len(view), view.model.version, 0, time.time())
        checkpoint.keeps_rules = True
        return {self._topics.changelog: list(self._store.staged.items())}


def _kept_items(store: Store) -> Iterator[KeyValue]:
    return (item for item in store.scan(b"") if not item[0].startswith(_LEFT_BEHIND))


def _to(topic: str, messages: Iterable[KeyValue]) -> Iterator[tuple[str, KeyValue]]:
    return ((topic, message) for message in messages)
