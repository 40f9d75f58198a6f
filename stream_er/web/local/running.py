"""A local server's life."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.web.local.backend import LocalBackend
from stream_er.web.server import serving


async def serve_store(store: Store, settings: Settings, on_ready: Callable[[str], None]) -> None:
    """Serve until cancelled. `on_ready` is told the URL."""
    with ThreadPoolExecutor(1, "engine") as thread:
        backend = LocalBackend(store, settings, thread)
        await backend.start()
        async with serving(backend) as url:
            on_ready(url)
            try:
                await backend.run()
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
