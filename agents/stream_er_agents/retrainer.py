"""The retrainer: trains on its own copy of the store, so the worker never waits for it."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from stream_er.engine.driver import RetrainingSchedule
from stream_er.engine.log import Judge
from stream_er.errors import InputError, ModelError
from stream_er.matching import Model
from stream_er.matching.kept import UnusableModel, read_model
from stream_er.records import Judgement
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.storage.state import read_header, read_judgements
from stream_er.training import check_requirements, retrain
from stream_er.training.schedule import is_round_over
from stream_er_agents.errors import ServiceError
from stream_er_agents.kafka.changelog import Replica
from stream_er_agents.kafka.cluster import Cluster
from stream_er_agents.kafka.publishing import publish_bundle
from stream_er_agents.messages.chunks import Assembler
from stream_er_agents.messages.labels import decode_label
from stream_er_agents.messages.wire import Received

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 1  # between two looks for new labels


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
            retrainer.rest()


class Retrainer:
    """Reads the changelog, the labels and the models, and writes only to the models topic."""

    def __init__(self, settings: Settings, cluster: Cluster, replica: Replica) -> None:
        self._settings = settings
        self._cluster = cluster
        self._replica = replica
        self._models_read: dict[str, int] = {}
        self._published: Model | None = None  # the worker may not have switched to it yet
        self._assembler = Assembler("the model", lambda offset, error: None)
        self._schedule = RetrainingSchedule(replica.store, settings)
        self._label_offsets = 0  # their sum, at the last check

    def rest(self) -> None:
        """Until the next check, which a round of answers brings forward."""
        end = time.monotonic() + self._settings.kafka.retrain_seconds
        try:
            self._await_answers(end)
        except ServiceError:  # Kafka may be back by then
            time.sleep(max(0, end - time.monotonic()))

    def _await_answers(self, end: float) -> None:
        """A rematch under way ends first, or steady answers could keep any from ending."""
        answers, answered_at = 0, time.monotonic()
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _LOOK_SECONDS))
            if (count := self._label_ends() - self._label_offsets) != answers:
                answers, answered_at = count, time.monotonic()
            if is_round_over(answers, time.monotonic() - answered_at):
                self._replica.catch_up()
                if (header := read_header(self._replica.store)) and header.pending is None:
                    return

    def _label_ends(self) -> int:
        cluster = self._cluster
        return sum(cluster.offsets(cluster.streams(cluster.topics.labels)).values())

    def check(self) -> str:
        """Catch up, then train and publish if that is due. Says what came of it."""
        self._label_offsets = self._label_ends()
        self._read_models()
        checkpoint = self._replica.catch_up()
        positions = checkpoint.positions
        if self._replica.purge_is_due():
            self._replica.purge()
        records = tuple(f"{topic}/" for topic in self._cluster.record_topics)
        if not (checkpoint.seed or any(name.startswith(records) for name in positions)):
            return "The worker has stored no records yet"
        if self._awaits_upgraded_worker():
            return "Waiting for a worker of this release to replace the store's model"
        judgements = self._judgements(positions)
        if not self._schedule.is_due(self._published, judgements):
            return "No retraining is due"
        logger.info("Training with %d labels", len(judgements))
        proposal = retrain(self._replica.store, self._settings, judgements, self._published)
        self._schedule.note(proposal)
        if proposal.promoted or proposal.is_candidate:
            publish_bundle(self._cluster, proposal.model.to_bytes())
        if not proposal.promoted:
            return f"Kept the present model: {proposal.reason}"
        self._published = proposal.model
        return f"Published model {proposal.model.version}: {proposal.reason}"

    def _awaits_upgraded_worker(self) -> bool:
        """An earlier release's worker would refuse our model, and it is not sent twice."""
        store = self._replica.store
        if (header := read_header(store)) is None:
            return False
        return isinstance(read_model(store, (header.pending or header.active).model), UnusableModel)

    def _judgements(self, applied: dict[str, int]) -> list[Judgement]:
        """Those in force, with the labels that the worker has yet to reach.

        Earlier labels are not read again, as the worker may have refused them.
        """
        stored = read_judgements(self._replica.store)
        by_pair = {frozenset((item.left, item.right)): item for item in stored}
        for message in self._unread(self._cluster.topics.labels, dict(applied)):
            with suppress(InputError):
                # What comes of a split, or of an answer with a condition, only the worker knows.
                if isinstance(entry := decode_label(message), Judge) and not entry.if_unchanged:
                    item = entry.judgement
                    by_pair[frozenset((item.left, item.right))] = item
        in_force = (item for item in by_pair.values() if item.label is not None)
        return sorted(in_force, key=lambda item: (item.left, item.right))

    def _read_models(self) -> None:
        for message in self._unread(self._cluster.topics.models, self._models_read):
            if (bundle := self._assembler.add(message)) is not None:
                with suppress(ModelError):
                    model = Model.from_bytes(bundle)
                    # Only the store can tell whether a candidate has been approved.
                    self._published = None if model.provenance.objection else model

    def _unread(self, topic: str, positions: dict[str, int]) -> Iterator[Received]:
        """Moves `positions` on. Unusable messages are the worker's to dead-letter."""
        for stream in self._cluster.streams(topic):
            for messages in self._cluster.read(stream, positions.get(str(stream), 0)):
                yield from messages
                positions[str(stream)] = messages[-1].offset + 1
