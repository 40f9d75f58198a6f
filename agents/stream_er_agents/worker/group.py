"""Membership of the workers' consumer group, which decides who is alive and who does what."""

import asyncio
import hashlib
import logging
import socket
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec
from aiokafka import AIOKafkaConsumer
from aiokafka.coordinator.protocol import (
    ConsumerProtocolMemberAssignment,
    ConsumerProtocolMemberMetadata,
)
from aiokafka.errors import InconsistentGroupProtocolError, InvalidSessionTimeoutError, KafkaError

from stream_er import metrics
from stream_er.errors import SettingsError
from stream_er_agents.cluster import OUTAGE_SECONDS, Cluster
from stream_er_agents.messages.duties import Duties, share_out
from stream_er_agents.messages.wire import decode_versioned
from stream_er_agents.worker.tasks import SupersededError

logger = logging.getLogger(__name__)

_HEARTBEAT_MS = 1000
_LEAVE_SECONDS = 2


def worker_name(directory: Path) -> str:
    """The same after a restart, so the worker has its duties back with no wait for a timeout."""
    place = hashlib.sha256(bytes(directory.resolve())).hexdigest()[:12]
    return f"{socket.gethostname()}-{place}"


class Group:
    """It is its consumer's assignor, and assigns duties in place of partitions."""

    def __init__(self, cluster: Cluster, worker: str) -> None:
        self.duties = Duties(worker)
        # The broker admits only members that agree on this.
        self.name = f"stream-er-with-{cluster.settings.shards}-shards"
        self._cluster = cluster
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[Duties], object]) -> None:
        while not condition(self.duties):
            await self._changed.wait()

    async def attend(self) -> None:
        """Be a member until cancelled."""
        try:
            async with self._member() as consumer:
                while True:  # it fetches nothing, but raises what the group's own task has met
                    await consumer.getmany(timeout_ms=1000)
        except InconsistentGroupProtocolError as error:
            raise SettingsError(
                f"kafka.shards is {self._cluster.settings.shards}, and other workers have another "
                "count: stop them all to change it, and allow kafka.session_seconds after a crash"
            ) from error
        except InvalidSessionTimeoutError as error:
            raise SettingsError(
                "kafka.session_seconds is outside what the brokers allow, "
                "which by default is 6 to 1800"
            ) from error

    def metadata(self, topics: Iterable[str]) -> ConsumerProtocolMemberMetadata:
        return ConsumerProtocolMemberMetadata(0, list(topics), msgspec.json.encode(self.duties))

    def assign(
        self, topics: object, members: Mapping[str, ConsumerProtocolMemberMetadata]
    ) -> dict[str, ConsumerProtocolMemberAssignment]:
        claims = {member: _duties(said.user_data) for member, said in members.items()}
        return {
            member: ConsumerProtocolMemberAssignment(0, [], msgspec.json.encode(duties))
            for member, duties in share_out(claims, self._cluster.settings.shards).items()
        }

    def on_assignment(self, assignment: ConsumerProtocolMemberAssignment) -> None:
        before, self.duties = self.duties, _duties(assignment.user_data)
        if str(self.duties) != str(before):
            logger.info("Duties: %s", self.duties)
        metrics.RESOLVER.set(self.duties.resolves)
        self._changed.set()
        self._changed.clear()

    @asynccontextmanager
    async def _member(self) -> AsyncIterator[AIOKafkaConsumer]:
        settings = self._cluster.settings
        session_ms = round(settings.session_seconds * 1000)
        consumer = AIOKafkaConsumer(
            self._cluster.topics.log,
            **self._cluster.client_options,
            group_id=f"{settings.prefix}.workers",
            group_instance_id=self.duties.worker,
            partition_assignment_strategy=[self],
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(_HEARTBEAT_MS, session_ms // 3),
            request_timeout_ms=session_ms + OUTAGE_SECONDS * 1000,
            enable_auto_commit=False,
        )
        try:
            await consumer.start()
            yield consumer
        finally:
            if consumer._coordinator is not None:
                # aiokafka keeps a named member's place when it stops, and the others would wait.
                consumer._coordinator._group_instance_id = None
            with suppress(TimeoutError, KafkaError):
                await asyncio.wait_for(consumer.stop(), _LEAVE_SECONDS)


async def while_resolving(group: Group) -> None:
    await group.until(lambda duties: not duties.resolves)
    raise SupersededError("another worker has been given the resolver")


def _duties(data: bytes) -> Duties:
    return decode_versioned(data, Duties, "another worker's message")
