"""Keeping a service's saved tables near its store, so that a start or a takeover is short.

Another process does the work, from the last saved tables and a snapshot of the store. So the stream
never waits for it, and a standby needs no engine of its own.
"""

import asyncio
import logging
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from stream_er.engine.engine import Engine
from stream_er.engine.saved import drafting, prepare_saving
from stream_er.errors import StoreError
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.storage.store import FrozenStore

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 10
# It rests for so many times as long as saving took, which leaves it a tenth of a core.
_REST, _LONGEST_REST_SECONDS = 10, 600

# Runs a function where the store is used, while nothing is being committed.
StoreCall = Callable[[Callable[[], bool]], Awaitable[bool]]


async def keep_tables(store: Store, settings: Settings, call: StoreCall) -> None:
    """Until it is cancelled. No failure of it stops the service."""
    while True:
        started = time.monotonic()
        try:
            if await call(lambda: prepare_saving(store, settings, with_matcher=True)):
                started = time.monotonic()
                await _save_elsewhere(store.directory)
                logger.info("Saved the tables in %.1f s", time.monotonic() - started)
        except (OSError, StoreError) as error:
            logger.warning("Could not save the tables, so the next start is slower: %s", error)
        rest = min((time.monotonic() - started) * _REST, _LONGEST_REST_SECONDS)
        await asyncio.sleep(max(_CHECK_SECONDS, rest))


async def _save_elsewhere(directory: Path) -> None:
    # -P keeps modules in the working directory from being imported.
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__, directory),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,  # a traceback may quote a record
    )
    try:
        said, _ = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        raise StoreError(said.decode().strip() or f"it ended with status {child.returncode}")


def save_snapshot(directory: Path) -> None:
    """After `prepare_saving`. The store's writer may go on meanwhile."""
    with drafting(directory) as file, FrozenStore(directory) as store:
        Engine(store, Settings()).save_tables(file, with_matcher=True)


if __name__ == "__main__":
    try:
        save_snapshot(Path(sys.argv[1]))
    except (OSError, StoreError) as failure:
        print(failure)
        sys.exit(1)
