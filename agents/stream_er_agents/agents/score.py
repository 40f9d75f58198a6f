"""The score agent: compares each candidate pair, and has the classifier score it."""

from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from stream_er.kernels import Array
from stream_er.matching.matcher import Matcher
from stream_er_agents.concurrency import WorkThread


class CandidateBatch(NamedTuple):
    """Pairs of rows that the probe agent has found."""

    matcher: Matcher
    rows: Array
    partners: Array


async def score(
    batches: AsyncIterator[CandidateBatch], thread: WorkThread, to_engine: Callable[[Array], None]
) -> None:
    """`thread` is the probe agent's, because comparing reads the arrays that probing extends."""
    async for matcher, rows, partners in batches:
        to_engine(await thread.run_stage("score", matcher.score_candidates, rows, partners))
