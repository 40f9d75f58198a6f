"""The workers' consumer group, which decides which of them are alive and what each runs.

The group assigns no partitions. Its assignor hands out the resolver, the standby and the shards.
"""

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
from stream_er_agents.errors import SupersededError
from stream_er_agents.kafka.access import workers_group
from stream_er_agents.kafka.cluster import OUTAGE_SECONDS, Cluster
from stream_er_agents.messages.wire import VERSION, decode_versioned

logger = logging.getLogger(__name__)


class Assignment(msgspec.Struct, frozen=True):
    """What one worker runs. It brings this to the next rebalance, as its claim to keep it."""

    worker: str
    version: int = VERSION
    round: int = 0  # rises with each rebalance, so that a claim from before a hang is void
    resolver: str = ""  # the worker that runs it
    standby: str = ""  # the worker that keeps its store ready to take over
    shards: tuple[int, ...] = ()

    @property
    def resolves(self) -> bool:
        return self.worker == self.resolver

    @property
    def stands_by(self) -> bool:
        return self.worker == self.standby

    def __str__(self) -> str:
        roles = ["resolver"] * self.resolves + ["standby"] * self.stands_by
        return ", ".join([*roles, *(f"shard {number}" for number in self.shards)]) or "none"


def assign_workers(claims: Mapping[str, Assignment], shard_count: int) -> dict[str, Assignment]:
    """By member of the group. As little moves as an even share allows, since moves cost refills."""
    latest = max(claims.values(), key=lambda claim: claim.round)
    workers = sorted(claim.worker for claim in claims.values())
    by_rank = sorted(workers, key=lambda name: (name != latest.resolver, name != latest.standby))
    resolver, standby = [*by_rank, ""][:2]

    held = {c.worker: list(c.shards if c.round == latest.round else ()) for c in claims.values()}
    # The only shard is part of the resolver. Of several, its worker takes the fewest.
    numbers = range(shard_count if shard_count > 1 else 0)
    least, spare = divmod(len(numbers), len(workers))
    by_share = sorted(workers, key=lambda name: (name == resolver, -len(held[name])))
    shares = {name: least + (rank < spare) for rank, name in enumerate(by_share)}
    held = {name: held[name][:share] for name, share in shares.items()}
    free = sorted(set(numbers).difference(*held.values()))
    for name, share in shares.items():
        held[name] += [free.pop(0) for _ in range(share - len(held[name]))]
    return {
        member: Assignment(
            claim.worker,
            round=latest.round + 1,
            resolver=resolver,
            standby=standby,
            shards=tuple(sorted(held[claim.worker])),
        )
        for member, claim in claims.items()
    }


_HEARTBEAT_MS = 1000
_LEAVE_SECONDS = 2


def worker_name(directory: Path) -> str:
    """The same after a restart, so the worker has its assignment back without a timeout."""
    place = hashlib.sha256(bytes(directory.resolve())).hexdigest()[:12]
    return f"{socket.gethostname()}-{place}"


class Group:
    """This worker's membership. It also serves as its consumer's partition assignor."""

    def __init__(self, cluster: Cluster, worker: str) -> None:
        self.assignment = Assignment(worker)
        # The broker admits only members that agree on this.
        self.name = f"stream-er-with-{cluster.settings.shards}-shards"
        self._cluster = cluster
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[Assignment], object]) -> None:
        while not condition(self.assignment):
            await self._changed.wait()

    async def stay_joined(self) -> None:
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
        return ConsumerProtocolMemberMetadata(0, list(topics), msgspec.json.encode(self.assignment))

    def assign(
        self, topics: object, members: Mapping[str, ConsumerProtocolMemberMetadata]
    ) -> dict[str, ConsumerProtocolMemberAssignment]:
        claims = {member: _decode(said.user_data) for member, said in members.items()}
        return {
            member: ConsumerProtocolMemberAssignment(0, [], msgspec.json.encode(assignment))
            for member, assignment in assign_workers(claims, self._cluster.settings.shards).items()
        }

    def on_assignment(self, assignment: ConsumerProtocolMemberAssignment) -> None:
        before, self.assignment = self.assignment, _decode(assignment.user_data)
        if str(self.assignment) != str(before):
            logger.info("Duties: %s", self.assignment)
        metrics.RESOLVER.set(self.assignment.resolves)
        self._changed.set()
        self._changed.clear()

    @asynccontextmanager
    async def _member(self) -> AsyncIterator[AIOKafkaConsumer]:
        settings = self._cluster.settings
        session_ms = round(settings.session_seconds * 1000)
        consumer = AIOKafkaConsumer(
            self._cluster.topics.log,
            **self._cluster.async_options,
            group_id=workers_group(settings),
            group_instance_id=self.assignment.worker,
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
    await group.until(lambda assignment: not assignment.resolves)
    raise SupersededError("another worker has been given the resolver")


def _decode(data: bytes) -> Assignment:
    return decode_versioned(data, Assignment, "another worker's message")
