"""The probe agent: finds each record's candidates in the LSH tables, and files the record there."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from stream_er.matching.matcher import Embedded, Matcher
from stream_er_agents.agents.app import Channel
from stream_er_agents.agents.score import CandidateBatch
from stream_er_agents.concurrency import WorkThread


class EmbeddedBatch(NamedTuple):
    """Records as the embed agent has encoded them."""

    matcher: Matcher
    embedded: Embedded


async def probe(
    batches: AsyncIterator[EmbeddedBatch], thread: WorkThread, to_score: Channel[CandidateBatch]
) -> None:
    """A record meets only those before it, so the result does not depend on the batches' sizes."""
    async for matcher, embedded in batches:
        rows, partners = await thread.run_stage("probe", matcher.probe, embedded)
        await to_score.send(CandidateBatch(matcher, rows, partners))
