"""Joins the engine to the embed, probe and score agents.

The engine decides which records are to be matched, and waits on its thread for their scored pairs.
So the agents see records in the log's order, and their work is part of the batch that commits.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from stream_er.entities.resolver import NO_PAIRS
from stream_er.kernels import Array
from stream_er.matching.matcher import Matcher
from stream_er.records import Record
from stream_er_agents.agents.app import AgentApp
from stream_er_agents.agents.embed import RecordBatch, embed
from stream_er_agents.agents.probe import probe
from stream_er_agents.agents.score import score
from stream_er_agents.concurrency import ThreadBridge, WorkThread

# Updates and deletes cut a batch's new records into runs. A trip through the agents has a fixed
# cost of several changes of thread, so after a batch's first run only long ones take it.
_MIN_LATER_RUN = 200


class AgentPipeline:
    """The engine's `Pipeline` in a worker."""

    def __init__(self, app: AgentApp, embed_thread: WorkThread, tables_thread: WorkThread) -> None:
        self._bridge: ThreadBridge[RecordBatch, Array] = ThreadBridge()
        self._is_first_run = True
        to_score = app.agent(score, tables_thread, self._bridge.reply)
        to_probe = app.agent(probe, tables_thread, to_score)
        self._to_embed = app.agent(embed, embed_thread, to_probe)

    def begin_batch(self) -> None:
        self._is_first_run = True

    def __call__(self, matcher: Matcher, parts: Iterable[Sequence[Record]]) -> Array:
        """Called on the engine's thread."""
        parts = list(parts)
        if not self._is_first_run and sum(map(len, parts)) < _MIN_LATER_RUN:
            return matcher.add(parts)
        self._is_first_run = False
        for records in parts:
            self._bridge.request(RecordBatch(matcher, records))
        return np.concatenate([NO_PAIRS, *(self._bridge.next_reply() for _ in parts)])

    async def forward_records(self) -> None:
        while True:
            await self._to_embed.send(await self._bridge.next_request())

    def close(self) -> None:
        """Release the engine's thread, if it is waiting for scores that will not come."""
        self._bridge.close()
