"""The retrainer: trains on its own copy of the store, so the worker never waits for it."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from stream_er.errors import InputError, ModelError
from stream_er.matching import Model
from stream_er.records import Judgement
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.storage.state import read_judgements
from stream_er.training import check_requirements, is_due, retrain
from stream_er_agents.kafka.changelog import Replica
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.publishing import publish_bundle
from stream_er_agents.messages.chunks import Assembler
from stream_er_agents.messages.labels import decode_label
from stream_er_agents.messages.wire import Received

logger = logging.getLogger(__name__)

_MAX_PAUSE_SECONDS = 6 * 3600


def run_retrainer(settings: Settings, directory: Path, *, once: bool) -> None:
    check_requirements(settings)
    with Store(directory) as store, closing(Cluster(settings.kafka)) as cluster:
        retrainer = Retrainer(settings, cluster, Replica(store, cluster))
        last_outcome = None
        while True:
            if (outcome := retrainer.check()) != last_outcome:
                logger.info("%s", last_outcome := outcome)
            if once:
                return
            time.sleep(settings.kafka.retrain_seconds)


class Retrainer:
    def __init__(self, settings: Settings, cluster: Cluster, replica: Replica) -> None:
        self._settings = settings
        self._cluster = cluster
        self._replica = replica
        self._models_read: dict[str, int] = {}
        self._published: Model | None = None  # the worker may not have switched to it yet
        self._assembler = Assembler("the model", lambda offset, error: None)
        # What the last proposal that was not promoted had to learn from, and when to try again.
        self._declined: tuple[list[Judgement], dict[str, int]] | None = None
        self._pause = settings.kafka.retrain_seconds
        self._retry_at = 0.0

    def check(self) -> str:
        """Catch up, then train and publish if that is due. Says what came of it."""
        self._read_models()
        positions = self._replica.catch_up().positions
        if self._replica.purge_is_due():
            self._replica.purge()
        records = tuple(f"{topic}/" for topic in self._cluster.record_topics)
        progress = {name: end for name, end in positions.items() if name.startswith(records)}
        if not progress:
            return "The worker has stored no records yet"
        store, judgements = self._replica.store, self._judgements(positions)
        if self._is_paused(judgements, progress):
            return "Waiting for more labels or records"
        if not is_due(store, self._settings, judgements, self._published):
            return "No retraining is due"
        logger.info("Training with %d labels", len(judgements))
        proposal = retrain(store, self._settings, judgements, self._published)
        if not proposal.promoted:
            self._declined = judgements, progress
            self._pause = min(2 * self._pause, _MAX_PAUSE_SECONDS)
            self._retry_at = time.monotonic() + self._pause
            return f"Kept the present model: {proposal.reason}"
        publish_bundle(self._cluster, proposal.model.to_bytes())
        self._published = proposal.model
        self._declined, self._pause = None, self._settings.kafka.retrain_seconds
        return f"Published model {proposal.model.version}: {proposal.reason}"

    def _is_paused(self, judgements: list[Judgement], progress: dict[str, int]) -> bool:
        """The same data would give the same answer. New records alone get ever rarer tries."""
        if self._declined is None or self._declined[0] != judgements:
            return False
        return self._declined[1] == progress or time.monotonic() < self._retry_at

    def _judgements(self, applied: dict[str, int]) -> list[Judgement]:
        """Those in force, with the labels that the worker has yet to reach.

        Earlier labels are not read again, as the worker may have refused them.
        """
        stored = read_judgements(self._replica.store)
        by_pair = {frozenset((item.left, item.right)): item for item in stored}
        for message in self._unread(self._cluster.topics.labels, dict(applied)):
            with suppress(InputError):
                item = decode_label(message)
                by_pair[frozenset((item.left, item.right))] = item
        in_force = (item for item in by_pair.values() if item.label is not None)
        return sorted(in_force, key=lambda item: (item.left, item.right))

    def _read_models(self) -> None:
        for message in self._unread(self._cluster.topics.models, self._models_read):
            if (bundle := self._assembler.add(message)) is not None:
                with suppress(ModelError):
                    self._published = Model.from_bytes(bundle)

    def _unread(self, topic: str, positions: dict[str, int]) -> Iterator[Received]:
        """Moves `positions` on. Unusable messages are the worker's to dead-letter."""
        for stream in self._cluster.streams(topic):
            for messages in self._cluster.read(stream, positions.get(str(stream), 0)):
                yield from messages
                positions[str(stream)] = messages[-1].offset + 1
