"""The shard agent: with `kafka.shards` above 1, it matches records against this worker's shards.

A shard embeds, probes and scores each request in one call, since its records and their removals
interleave. `stream_er.engine.sharding` has the shard itself.
"""

from collections.abc import AsyncIterator
from typing import NamedTuple

from stream_er import metrics
from stream_er.engine.sharding.protocol import Reply, Request
from stream_er.engine.sharding.shard import Shard
from stream_er_agents.concurrency import WorkThread
from stream_er_agents.kafka.group import Group
from stream_er_agents.kafka.rpc import REPLIES, Outbox, shard_address


class ShardBatch(NamedTuple):
    """The resolver's request, and the addresses of the shards here that it went to."""

    addresses: list[str]
    request: Request


async def shard(
    batches: AsyncIterator[ShardBatch], host: "ShardHost", thread: WorkThread, outbox: Outbox
) -> None:
    async for addresses, request in batches:
        for held in [host.shards[address] for address in addresses if address in host.shards]:
            if reply := await thread.run_stage("shards", held.answer, request):
                await outbox.post([REPLIES], reply)
        host.update_metrics()


class ShardHost:
    """The shards that the group has assigned to this worker."""

    def __init__(self, group: Group, outbox: Outbox) -> None:
        self.shards: dict[str, Shard] = {}  # by address
        self._group, self._outbox = group, outbox

    async def follow_assignment(self) -> None:
        """A new shard is empty, and says so. The resolver then fills it."""
        held: tuple[int, ...] = ()
        while True:
            self.update_metrics()
            await self._group.until(lambda assignment: assignment.shards != held)  # noqa: B023
            before, held = held, self._group.assignment.shards
            self.shards = {
                address: self.shards[address] if number in before else Shard(number)
                for number, address in zip(held, map(shard_address, held), strict=True)
            }
            for number in sorted(set(held) - set(before)):
                await self._outbox.post([REPLIES], Reply(number))

    def update_metrics(self) -> None:
        metrics.SHARD_RECORDS.clear()
        for held in self.shards.values():
            metrics.SHARD_RECORDS.labels(held.number).set(held.record_count)
