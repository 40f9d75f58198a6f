"""Tasks that stand or fall together."""

import asyncio
from collections.abc import Coroutine
from typing import Any

CLOSE_SECONDS = 2  # stopping at any point is safe, so no wait needs to be long


class SupersededError(Exception):
    """What the worker holds in memory is out of date, so it must join the group afresh."""


async def until_first_ends(*work: Coroutine[Any, Any, object]) -> None:
    """Then cancel the others, and raise the error that ended it."""
    tasks = [asyncio.create_task(item) for item in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
            task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        await asyncio.wait(tasks, timeout=2 * CLOSE_SECONDS)
    for task in tasks:
        if task in done:
            task.result()
