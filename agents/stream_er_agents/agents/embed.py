"""The embed agent: turns records into words, weights and vectors, with the model's encoder."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from stream_er.matching.matcher import Matcher
from stream_er.records import Record
from stream_er_agents.agents.app import Channel
from stream_er_agents.agents.probe import EmbeddedBatch
from stream_er_agents.concurrency import WorkThread


class RecordBatch(NamedTuple):
    """Records to be matched, in the order of their rows."""

    matcher: Matcher  # during a rematch there are two, each with its own model and tables
    records: Sequence[Record]


async def embed(
    batches: AsyncIterator[RecordBatch], thread: WorkThread, to_probe: Channel[EmbeddedBatch]
) -> None:
    """It uses no table, so on a thread of its own it works ahead of the probe agent."""
    async for matcher, records in batches:
        embedded = await thread.run_stage("embed", matcher.embed, records)
        await to_probe.send(EmbeddedBatch(matcher, embedded))
