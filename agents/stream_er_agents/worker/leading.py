"""The resolver's duty: take over the log, recover, and serve."""

import asyncio
import gc
import logging
import time
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from stream_er import metrics
from stream_er.engine import Engine
from stream_er.engine.sharding import Shards
from stream_er.engine.sharding.protocol import Reply
from stream_er_agents.golden import GoldenPublisher
from stream_er_agents.messages.letters import Question
from stream_er_agents.worker import clients
from stream_er_agents.worker.agents import feed
from stream_er_agents.worker.hosting import REPLIES
from stream_er_agents.worker.inputs import Fetched, Inputs
from stream_er_agents.worker.intake import Intake
from stream_er_agents.worker.link import KafkaLink
from stream_er_agents.worker.log import Log
from stream_er_agents.worker.mail import Outbox, inbox
from stream_er_agents.worker.parts import Parts
from stream_er_agents.worker.resolver import Resolver
from stream_er_agents.worker.tasks import SupersededError, until_first_ends
from stream_er_agents.worker.upkeep import Upkeep
from stream_er_agents.worker.watching import watch

if TYPE_CHECKING:
    from stream_er_agents.serving.front import Front

logger = logging.getLogger(__name__)

_FINISH_SECONDS = 10


class Leader:
    def __init__(self, parts: Parts, front: "Front") -> None:
        self._parts, self._front = parts, front
        self._outbox = Outbox(parts.sender, parts.cluster.topics.from_resolver, parts.name)
        self._link = KafkaLink(self._outbox)
        self._resolver: Resolver | None = None
        self._term: int | None = None

    async def lead(self) -> None:
        cluster, addresses = self._parts.cluster, (REPLIES, self._parts.name)
        async with inbox(cluster, cluster.topics.to_resolver, addresses.__contains__) as letters:

            async def read_letters() -> None:
                async for _, letter in letters:
                    if isinstance(letter, Reply):
                        self._take_reply(letter)
                    elif isinstance(letter, Question):
                        self._front.answer(letter, self._outbox)

            try:
                await until_first_ends(self._resolve(), read_letters(), self._link.post_requests())
            finally:
                self._link.close()
                metrics.forget_engine()

    async def finish(self) -> None:
        """Give the batch in hand time to commit, and start no other."""
        if self._resolver is not None:
            await asyncio.wait(
                [asyncio.create_task(self._resolver.halt())], timeout=_FINISH_SECONDS
            )

    def _take_reply(self, reply: Reply) -> None:
        # That shard now ignores this term, so the engine would wait for it for ever.
        if self._term is not None and reply.term > self._term:
            raise SupersededError("a later resolver has called the shards")
        self._link.deliver(reply)

    async def _resolve(self) -> None:
        parts = self._parts
        settings, cluster, replica = parts.settings, parts.cluster, parts.replica
        async with AsyncExitStack() as stack:
            # Taking the log's transactional id fences any other resolver and ends its open
            # transaction. Only after that is the changelog's end final.
            committer = await clients.started(stack, clients.producer(cluster, cluster.topics.log))
            checkpoint = await parts.with_store(replica.catch_up)
            # From the clock too, so that it rises even if the changelog is made again.
            term = self._term = max(checkpoint.term + 1, round(time.time() * 1000))
            intake = Intake(settings, checkpoint.positions)
            engine = await parts.with_store(lambda: self._load(term))

            log = Log(cluster, await clients.started(stack, clients.producer(cluster)), term)
            upkeep = Upkeep(engine, log, settings)
            golden = GoldenPublisher(engine, settings, str(cluster.stream(cluster.topics.golden)))
            resolver = self._resolver = Resolver(engine, log, upkeep, golden, committer, parts)
            # Before any shard or the log hears of the term, so the next resolver's is higher.
            await resolver.begin_term()
            await parts.with_store(engine.warm_up)
            await upkeep.log_rules()
            inputs = Inputs(cluster, checkpoint.positions, intake.decoders)
            await self._front.open_console(stack, inputs, log, resolver)

            async def take_in(batch: list[Fetched]) -> None:
                await log.append_spans(intake.spans(batch))

            # A batch makes many short-lived objects, and each full collection would stall it.
            gc.freeze()
            stack.callback(gc.unfreeze)
            logger.info("Serving %d records with model %s", len(engine), engine.model.version)
            log_batches = log.batches(checkpoint.positions.get(str(log.stream), 0))
            await until_first_ends(
                feed(parts.agents.resolver, log_batches, resolver.handle),
                feed(parts.agents.intake, inputs.batches(), take_in),
                watch(cluster, inputs, resolver, [log.stream, replica.stream]),
            )

    def _load(self, term: int) -> Engine:
        settings, count = self._parts.settings, self._parts.settings.kafka.shards
        shards = Shards(count, self._link, term) if count > 1 else None
        return Engine(self._parts.replica.store, settings, shards)
