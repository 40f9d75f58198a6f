"""What a worker does with its store while another runs the resolver."""

import asyncio
import logging

from stream_er_agents.errors import ServiceError
from stream_er_agents.replica import Replica
from stream_er_agents.worker.parts import Parts

logger = logging.getLogger(__name__)

_INTERVAL_SECONDS = 5


async def follow_changelog(parts: Parts) -> None:
    """The standby keeps up so as to take over quickly, and any other copy so as to erase."""
    while True:
        if parts.group.duties.stands_by or not parts.replica.is_empty:
            try:
                await parts.with_store(lambda: _refresh(parts.replica))
            except ServiceError as error:  # its shards can serve without it
                logger.warning("The store is falling behind: %s", error)
        await asyncio.sleep(_INTERVAL_SECONDS)


def _refresh(replica: Replica) -> None:
    replica.catch_up()
    if replica.purge_is_due():
        replica.purge()
