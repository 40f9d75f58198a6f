"""The shards that this worker has been given."""

import asyncio
from concurrent.futures import Executor

from stream_er import metrics
from stream_er.engine.sharding.protocol import Reply, Request
from stream_er.engine.sharding.shard import Shard
from stream_er_agents.kafka.group import Group
from stream_er_agents.kafka.rpc import Outbox, shard_address

REPLIES = "resolver"  # their address, whichever worker that is


class ShardHost:
    def __init__(self, group: Group, outbox: Outbox, thread: Executor) -> None:
        self.shards: dict[str, Shard] = {}  # by address
        self._group, self._outbox, self._thread = group, outbox, thread

    async def follow_assignment(self) -> None:
        """A new shard is empty, and says so. The resolver then fills it."""
        held: tuple[int, ...] = ()
        while True:
            self._show()
            await self._group.until(lambda assignment: assignment.shards != held)  # noqa: B023
            before, held = held, self._group.assignment.shards
            self.shards = {
                address: self.shards[address] if number in before else Shard(number)
                for number, address in zip(held, map(shard_address, held), strict=True)
            }
            for number in sorted(set(held) - set(before)):
                await self._outbox.post([REPLIES], Reply(number))

    async def answer(self, addresses: list[str], request: Request) -> None:
        loop = asyncio.get_running_loop()
        for shard in [self.shards[address] for address in addresses if address in self.shards]:
            if reply := await loop.run_in_executor(self._thread, _answer, shard, request):
                await self._outbox.post([REPLIES], reply)
        self._show()

    def _show(self) -> None:
        metrics.SHARD_RECORDS.clear()
        for shard in self.shards.values():
            metrics.SHARD_RECORDS.labels(shard.number).set(shard.record_count)


def _answer(shard: Shard, request: Request) -> Reply | None:
    with metrics.stage("shards"):
        return shard.answer(request)
